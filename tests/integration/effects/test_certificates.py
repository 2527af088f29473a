"""A credential's own authority and client certificate."""

import shutil
import ssl

import pytest
import trustme

from cauce.dev.postgres_programs import unprivileged
from tests.support.keys import client_identity
from tests.support.local import open_directory
from tests.support.mailbox import Mailbox
from tests.support.mock_api import MockApi, reply
from tests.support.postgres import running_postgres


@pytest.fixture
def private(authority):
    return {"caCertificate": authority.cert_pem.bytes().decode()}


@pytest.fixture
def mutual_tls(server_tls, authority):
    authority.configure_trust(server_tls)
    server_tls.verify_mode = ssl.CERT_REQUIRED
    return server_tls


async def test_an_authority_is_trusted_for_its_credential_alone(nodes, server_tls, private):
    with MockApi(server_tls) as api:
        url = api.route("/")
        assert await nodes.output("http", url=url, credential=nodes.credential("own", type="certificate", **private))
        other = nodes.credential("other", type="certificate", caCertificate=trustme.CA().cert_pem.bytes().decode())
        for config in ({}, {"credential": other}):
            assert "CERTIFICATE_VERIFY_FAILED" in (await nodes.failure("http", url=url, **config)).message
        wrong_name = await nodes.failure("http", url=url.replace("127.0.0.1", "localhost"), credential="own")
    assert ("mismatch" in wrong_name.message, len(api.requests)) == (True, 1)


async def test_a_client_certificate_also_serves_the_token_request(nodes, mutual_tls, authority, private):
    with MockApi(mutual_tls) as api:
        fields = {"tokenUrl": api.route("/token", reply({"access_token": "t"})), "clientId": "a", "clientSecret": "b"}
        name = nodes.credential("bank", type="oauth2", **fields, **private, **client_identity(authority))
        assert await nodes.output("http", url=api.route("/"), credential=name) == {"ok": True}
        # Its connection is still open, and must serve nobody else.
        await nodes.failure("http", url=api.url, credential=nodes.credential("none", type="certificate", **private))
    assert [request.path for request in api.requests] == ["/token", "/"]


async def test_a_client_certificate_does_not_follow_a_redirect_elsewhere(nodes, mutual_tls, authority, private):
    name = nodes.credential("bank", type="certificate", **private, **client_identity(authority))
    with MockApi(mutual_tls) as api, MockApi(mutual_tls) as other:
        url = api.route("/", reply(b"", 302, {"Location": other.route("/")}))
        await nodes.failure("http", url=url, credential=name)
        assert (len(api.requests), other.requests) == (1, [])
        mutual_tls.verify_mode = ssl.CERT_OPTIONAL
        assert await nodes.output("http", url=url, credential=name) == {"ok": True}


async def test_mail(nodes, mutual_tls, authority, private):
    with Mailbox("starttls", mutual_tls) as mailbox:
        nodes.credential("smtp", **mailbox.credential, **private, **client_identity(authority))
        await nodes.output("sendmail", to="ann@example.test", subject="Hello", body="Hello")
    assert len(mailbox.messages) == 1


async def test_a_database(nodes, authority, private):
    with open_directory() as home:
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(file := home / "server.pem")
        file.chmod(0o600)
        if user := unprivileged().get("user"):
            shutil.chown(file, user)
        with running_postgres("--ssl=on", f"--ssl_cert_file={file}", f"--ssl_key_file={file}") as postgres:
            query = "select ssl from pg_stat_ssl where pid = pg_backend_pid()"
            name = nodes.credential("db", type="postgres", url=postgres.url, **private)
            assert await nodes.output("sql", query=query, credential=name) == [{"ssl": True}]
            nodes.credential(
                "db", type="postgres", url=postgres.url, caCertificate=trustme.CA().cert_pem.bytes().decode()
            )
            assert "certificate verify failed" in (await nodes.failure("sql", query=query, credential=name)).message
