import ssl

import pytest
import trustme
from typer.testing import CliRunner

from cauce.cli.main import app
from cauce.client import Client
from tests.support.gateway import Gateway
from tests.support.local import PATIENCE_S
from tests.support.relay import Relay


@pytest.fixture
def client(cluster):
    with Client(cluster.grpc_address, timeout_s=PATIENCE_S) as connected:
        yield connected


@pytest.fixture
def relay(cluster):
    with Relay(cluster.grpc_address) as running:
        yield running


@pytest.fixture(scope="session")
def secured(cluster):
    """A gateway with TLS and tokens. `ca` is the file of its authority."""
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    identity = authority.issue_cert("127.0.0.1", "gateway.test")
    ca, cert, key = (cluster.home / f"clients-{name}.pem" for name in ("ca", "cert", "key"))
    for blob, path in ((authority.cert_pem, ca), (identity.cert_chain_pems[0], cert), (identity.private_key_pem, key)):
        blob.write_to_path(path)
    with Gateway(cluster, trust=trust, tls_cert=cert, tls_key=key) as gateway:
        gateway.ca = ca
        yield gateway


@pytest.fixture
def cauce(cluster, monkeypatch):
    """Runs a command, and checks that it ends with `code` and without a traceback."""
    monkeypatch.setenv("CAUCE_URL", cluster.url)

    def run(*arguments, code=0, **options):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, color=True, **options)
        assert result.exit_code == code, result.output
        return result

    monkeypatch.setenv("NO_COLOR", "1")
    return run
