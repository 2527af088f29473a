import pytest

from cauce.gateway.settings import Settings
from cauce.service.errors import StartupError

SERVICES = {"journal": "127.0.0.1:1", "history": "127.0.0.1:2"}


@pytest.mark.parametrize("address", ["listen", "http_listen"])
def test_serving_beyond_loopback_needs_auth(address):
    exposed = SERVICES | {address: "0.0.0.0:80"}
    assert Settings(**exposed, admin_token="t").admin_token
    with pytest.raises(StartupError, match="set CAUCE_ADMIN_TOKEN"):
        Settings(**exposed)
    with pytest.raises(StartupError, match="CAUCE_DEV is for loopback"):
        Settings(**exposed, admin_token="t", dev=True)
