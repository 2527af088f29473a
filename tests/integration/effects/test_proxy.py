"""Calls through an outbound proxy. Every name and address here is loopback."""

import asyncio
import base64
import socket
import ssl
from contextlib import suppress

import pytest

from cauce.effects.network import Proxy
from tests.support.effects import open_nodes
from tests.support.local import free_port
from tests.support.mock_api import MockApi, reply


class Tunnels:
    """A proxy that notes what it is asked for, and always connects to 127.0.0.1."""

    def __init__(self):
        self.targets, self.logins, self.status = [], [], 200

    async def serve(self, reader, writer):
        first, *headers = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")
        method, target, _ = first.split()
        assert method == "CONNECT"
        self.targets.append(target.rpartition(":")[0])
        self.logins += [line.split()[-1] for line in headers if line.startswith("Proxy-Authorization")]
        for part in (f"HTTP/1.0 {self.status} Said\r\n", "Proxy-Agent: tests\r\n\r\n"):
            writer.write(part.encode())
            await asyncio.sleep(0.001)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target.rpartition(":")[2])
        with suppress(ConnectionError, asyncio.CancelledError):
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()


@pytest.fixture
async def proxy():
    tunnels = Tunnels()
    server = await asyncio.start_server(tunnels.serve, "127.0.0.1", 0)
    tunnels.url = f"http://ann:p%40ss@127.0.0.1:{server.sockets[0].getsockname()[1]}"
    yield tunnels
    server.close()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Stands in for DNS."""
    known = {"shop.test": ["127.0.0.1"], "mixed.test": ["127.0.0.2", "127.0.0.1"], "inner.test": ["127.0.0.2"]}
    real = socket.getaddrinfo

    def resolve(host, *rest, **options):
        if host.endswith(".test") and host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return [found for address in known.get(host, [host]) for found in real(address, *rest, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def guarded(url, bypass="", **options):
    return open_nodes(allow_private=False, allowed_networks=["127.0.0.1"], proxy=Proxy.parse(url, bypass, **options))


def at(host, api):
    return api.route("/").replace("127.0.0.1", host)


async def test_the_proxy_is_given_the_checked_address_and_the_server_its_name(proxy, authority, trusted, api):
    authority.issue_cert("shop.test").configure_cert(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    with MockApi(tls) as secure:
        async with guarded(proxy.url) as nodes:
            for server in (secure, secure, api):
                assert await nodes.output("http", url=at("shop.test", server)) == {"ok": True}
                assert server.requests[0].headers["Host"] == f"shop.test:{server.port}"
                assert "Proxy-Authorization" not in server.requests[0].headers
            wrong_name = await nodes.failure("http", url=at("mixed.test", secure))
    assert ("mismatch" in wrong_name.message, wrong_name.retryable) == (True, False)
    assert proxy.targets == ["127.0.0.1"] * 3
    assert set(proxy.logins) == {base64.b64encode(b"ann:p@ss").decode()}


@pytest.mark.parametrize("resolves", [False, True])
async def test_the_guard_holds_also_after_a_redirect(proxy, api, resolves):
    async with guarded(proxy.url, resolves=resolves) as nodes:
        redirect = api.route("/away", reply(b"", 302, {"Location": at("inner.test", api)}))
        for url in (at("127.0.0.2", api), at("inner.test", api), redirect):
            assert "CAUCE_ALLOWED_NETWORKS" in (await nodes.failure("http", url=url)).message
    assert (proxy.targets, len(api.requests)) == (["127.0.0.1"], 1)


async def test_a_name_is_handed_over_only_if_the_proxy_is_to_resolve(proxy, api):
    async with guarded(proxy.url) as nodes:
        assert "no such name" in (await nodes.failure("http", url=at("unknown.test", api))).message
    async with guarded(proxy.url, resolves=True) as nodes:
        for host in ("unknown.test", "shop.test"):
            await nodes.output("http", url=at(host, api))
        assert "not public" in (await nodes.failure("http", url=at("mixed.test", api))).message
    assert proxy.targets == ["unknown.test", "shop.test"]


async def test_what_bypasses_the_proxy_is_still_guarded(proxy, api):
    async with guarded(proxy.url, " .TEST, 127.0.0.0/24") as nodes:
        for host in ("shop.test", "127.0.0.1"):
            await nodes.output("http", url=at(host, api))
        assert "not public" in (await nodes.failure("http", url=at("inner.test", api))).message
    assert proxy.targets == []


async def test_a_proxy_that_refuses_or_is_down_is_named(proxy, api):
    proxy.status = 407
    for url, said in ((proxy.url, "the proxy answered 407"), (f"http://127.0.0.1:{free_port()}", "proxy cannot be")):
        async with guarded(url) as nodes:
            error = await nodes.failure("http", url=api.url)
        assert said in error.message and error.retryable and error.refused


@pytest.mark.parametrize("url", ["proxy:3128", "socks5://a:hush@proxy", "http://a:hush/x@proxy", "http://a:hush"])
def test_a_bad_proxy_address_is_refused_and_not_repeated(url):
    with pytest.raises(ValueError, match="expected http://") as caught:
        Proxy.parse(url)
    assert "hush" not in str(caught.value)
