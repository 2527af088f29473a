import asyncio
from contextlib import asynccontextmanager

import grpc
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse, HealthListRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from cauce.service.errors import StartupError
from cauce.service.lifecycle import Lifecycle
from cauce.service.rpc import Replicas, channel, grpc_server
from cauce.service.settings import ServiceSettings
from tests.support.local import free_port

Code = grpc.StatusCode
KINDS = ["unary_unary", "unary_stream", "stream_unary", "stream_stream"]
SERVING, NOT_SERVING = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING


async def echo(request, context):
    if request == b"refuse":
        await context.abort(Code.INVALID_ARGUMENT, "refused")
    return request + dict(context.invocation_metadata()).get("suffix", "").encode()


async def echo_as_stream(request, _context):
    yield request


async def echo_first(requests, _context):
    return await anext(aiter(requests))


async def echo_each(requests, _context):
    async for request in requests:
        yield request


def register(server):
    behaviours = zip(KINDS, [echo, echo_as_stream, echo_first, echo_each], strict=True)
    methods = {kind: getattr(grpc, f"{kind}_rpc_method_handler")(behaviour) for kind, behaviour in behaviours}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", methods)])


def serving(lifecycle=None, *, internal=True, **settings):
    return grpc_server(ServiceSettings(**settings), lifecycle or Lifecycle(), register, ["Echo"], internal=internal)


async def outcome(address, kind="unary_unary", *, writes=True, **settings):
    """The echo, or the status that refused it."""
    async with channel(ServiceSettings(**settings), address) as opened:
        stream = iter([b"hi"]) if writes else None
        call = getattr(opened, kind)(f"/Echo/{kind}")(stream if kind.startswith("stream") else b"hi")
        try:
            return await (call.read() if kind.endswith("stream") else call)
        except grpc.aio.AioRpcError as error:
            return error.code()


@pytest.mark.parametrize("kind", KINDS)
async def test_every_kind_of_call_needs_the_cluster_token(kind):
    async with serving(cluster_token="right") as address:
        assert await outcome(address, kind, cluster_token="right") == b"hi"
        for wrong in (None, "wrong", "righ", "right2"):
            # gRPC's client reports a write that crosses the refusal as INTERNAL, in place of the server's status.
            assert await outcome(address, kind, writes=False, cluster_token=wrong) == Code.UNAUTHENTICATED


async def test_the_token_can_be_replaced_while_services_run():
    async with serving(cluster_token="old, new\n") as address:
        assert await outcome(address, cluster_token="old") == b"hi"
        assert await outcome(address, cluster_token="new,unknown") == b"hi"
        assert await outcome(address, cluster_token="unknown,new") == Code.UNAUTHENTICATED


async def test_large_messages_and_a_callers_metadata_pass_with_the_token():
    payload = bytes(20 * 1024 * 1024)
    async with serving(cluster_token="t") as address, channel(ServiceSettings(cluster_token="t"), address) as opened:
        assert await opened.unary_unary("/Echo/unary_unary")(payload, metadata=[("suffix", "!")]) == payload + b"!"


async def test_health_follows_readiness_and_needs_no_token():
    lifecycle, warm = Lifecycle(), asyncio.Event()
    lifecycle.ready_when(warm.is_set)
    async with serving(lifecycle, cluster_token="t") as address, channel(ServiceSettings(), address) as opened:
        health = HealthStub(opened)
        watch = health.Watch(HealthCheckRequest(service="Echo"))
        assert (await watch.read()).status == NOT_SERVING
        warm.set()
        assert (await watch.read()).status == SERVING
        assert (await health.Check(HealthCheckRequest())).status == SERVING
        assert (await health.List(HealthListRequest())).statuses["Echo"].status == SERVING
        lifecycle.stopping.set()
        assert (await watch.read()).status == NOT_SERVING
        assert await watch.read() is grpc.aio.EOF


@pytest.mark.parametrize("listen", ["0.0.0.0:0", "[::]:0"])
async def test_serving_beyond_loopback_needs_auth(listen):
    with pytest.raises(StartupError, match="CAUCE_CLUSTER_TOKEN"):
        await serving(listen=listen).__aenter__()


async def test_a_second_server_does_not_share_the_port():
    async with serving() as address:
        with pytest.raises(StartupError, match=f"{address}.*CAUCE_LISTEN"):
            await serving(listen=address).__aenter__()


@pytest.fixture
def issue(tmp_path):
    """Makes the TLS settings of a service whose certificate comes from `signer` and which trusts `trusted`."""

    def settings(signer, trusted, name="127.0.0.1"):
        leaf = signer.issue_cert(name)
        pems = {"tls_cert": leaf.cert_chain_pems[0], "tls_key": leaf.private_key_pem, "tls_ca": trusted.cert_pem}
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        for setting, pem in pems.items():
            pem.write_to_path(folder / setting)
        return {setting: folder / setting for setting in pems}

    return settings


async def test_tls_clients_check_the_authority_and_the_name(issue):
    ours, theirs = trustme.CA(), trustme.CA()
    tls = issue(ours, ours, "cauce.test")
    async with serving(**tls) as address:
        assert await outcome(address, tls_ca=tls["tls_ca"], tls_server_name="cauce.test") == b"hi"
        assert await outcome(address, tls_ca=tls["tls_ca"]) == Code.UNAVAILABLE
        assert await outcome(address, **issue(ours, theirs), tls_server_name="cauce.test") == Code.UNAVAILABLE
        assert await outcome(address) == Code.UNAVAILABLE


async def test_mutual_tls_admits_only_certificates_of_the_authority(issue):
    ours, theirs = trustme.CA(), trustme.CA()
    tls = issue(ours, ours)
    async with serving(**tls, tls_mutual=True) as address:
        assert await outcome(address, **issue(ours, ours), tls_mutual=True) == b"hi"
        assert await outcome(address, **issue(theirs, ours), tls_mutual=True) == Code.UNAVAILABLE
        assert await outcome(address, tls_ca=tls["tls_ca"]) == Code.UNAVAILABLE


async def test_a_public_server_asks_for_neither_the_token_nor_a_certificate(issue):
    authority = trustme.CA()
    tls = issue(authority, authority)
    async with serving(**tls, tls_mutual=True, cluster_token="t", internal=False) as address:
        assert await outcome(address, tls_ca=tls["tls_ca"]) == b"hi"


@pytest.mark.parametrize("setting", ["tls_key", "tls_cert", "tls_ca"])
async def test_a_wrong_tls_file_is_named(issue, setting):
    authority = trustme.CA()
    tls = issue(authority, authority) | {setting: issue(authority, authority)["tls_key"]}
    with pytest.raises(StartupError, match=f"CAUCE_{setting.upper()}"):
        await serving(**tls, tls_mutual=True).__aenter__()


@asynccontextmanager
async def replicas_at(*addresses):
    """Gives a function that echoes through the replicas, and the list of those that it has tried."""
    tried = []

    def attempt(stub, request):
        tried.append(stub)
        return stub(request)

    async with Replicas(ServiceSettings(), ", ".join(addresses), lambda c: c.unary_unary("/Echo/unary_unary")) as pool:
        yield lambda request: pool.call(lambda stub: attempt(stub, request)), tried


async def test_calls_leave_a_dead_replica_and_stay_with_the_next():
    async with serving() as live, replicas_at(f"127.0.0.1:{free_port()}", live) as (call, tried):
        assert [await call(b"1"), await call(b"2")] == [b"1", b"2"]
        assert tried[0] is not tried[1]
        assert tried[1:] == [tried[1]] * 2


async def test_a_refusal_is_not_sent_to_another_replica():
    async with serving() as first, serving() as second, replicas_at(first, second) as (call, tried):
        with pytest.raises(grpc.aio.AioRpcError, match="refused"):
            await call(b"refuse")
        assert len(tried) == 1


async def test_when_all_replicas_are_dead_each_is_tried_once():
    async with replicas_at(*(f"127.0.0.1:{free_port()}" for _ in range(3))) as (call, tried):
        with pytest.raises(grpc.aio.AioRpcError, match="UNAVAILABLE"):
            await call(b"hi")
        assert len(tried) == len(set(tried)) == 3
