"""The gateway's settings."""

from typing import Annotated
from urllib.parse import urlsplit

from cauce.gateway.grants import parse_grants
from cauce.service.addresses import is_loopback, split_address
from cauce.service.errors import StartupError
from cauce.service.settings import Address, Addresses, PublicUrl, ServiceSettings
from cauce.service.variables import Count, PositiveFloat, PositiveInt
from cauce.workflow.limits import MIB


class Settings(ServiceSettings, frozen=True, kw_only=True):
    listen: Annotated[Address, "host:port on which to serve the public gRPC API"] = "127.0.0.1:50051"
    http_listen: Annotated[Address, "host:port on which to serve webhooks, REST and the console"] = "127.0.0.1:8080"
    journal: Annotated[Addresses, "Addresses of the journal's replicas, comma-separated"]
    history: Annotated[Addresses, "Addresses of history's replicas, comma-separated"]
    admin_token: Annotated[str | None, "The first API token, with the admin scope"] = None
    credential_keys: Annotated[
        str | None, "Keys that encrypt credentials: id:base64key, comma-separated, the newest first"
    ] = None
    ignore_lost_keys: Annotated[bool, "Start even if the keys do not open every stored credential"] = False
    public_url: Annotated[PublicUrl, "The address at which callers reach the gateway"] = ""
    oidc_issuer: Annotated[PublicUrl, "The OpenID provider at which people sign in"] = ""
    oidc_client_id: Annotated[str, "Cauce's id at that provider"] = ""
    oidc_client_secret: Annotated[str | None, "Its secret, unless it is a public client"] = None
    oidc_scopes: Annotated[str, "What to ask for; some providers need `groups`"] = "openid profile email"
    oidc_name_claim: Annotated[str, "The claim that names a person"] = "email"
    oidc_groups_claim: Annotated[str, "The claim that lists a person's groups"] = "groups"
    oidc_roles: Annotated[
        str, parse_grants, "Roles as WHO=ROLE@NAMESPACE, comma-separated, such as group:platform=admin"
    ] = ""
    session_seconds: Annotated[PositiveInt, "Life of a session, from its sign-in"] = 12 * 3600
    max_requests_in_flight: Annotated[PositiveInt, "Requests in hand; more get a 429"] = 10_000
    max_bytes_in_flight: Annotated[PositiveInt, "Size of all requests in hand"] = 256 * MIB
    read_timeout_seconds: Annotated[PositiveFloat, "Time for a caller to send a request"] = 30
    dev: Annotated[bool, "Set by `cauce dev`: callers on this machine need no token"] = False
    dev_auth: Annotated[bool, "Set by `cauce dev --auth`: they need one after all"] = False
    expected_engines: Annotated[
        Count, "Set by `cauce dev`: be ready only once this many engines share the partitions"
    ] = 0
    scheduler: Annotated[str, "Addresses of the schedulers, comma-separated, to tell whether they are up"] = ""
    dev_files: Annotated[str, "Set by `cauce dev`: where it lists the files that it watches"] = ""

    @property
    def waives_tokens(self) -> bool:
        return self.dev and not self.dev_auth

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_sign_in()
        self._check_closed()

    def _check_sign_in(self) -> None:
        for name in ("oidc_client_id", "public_url", "credential_keys") if self.oidc_issuer else ():
            if not getattr(self, name):
                raise StartupError(f"CAUCE_OIDC_ISSUER needs CAUCE_{name.upper()} too")
        for name in ("oidc_issuer", "public_url") if self.oidc_issuer else ():
            if (url := urlsplit(getattr(self, name))).scheme != "https" and not is_loopback(url.hostname or ""):
                raise StartupError(f"sign-in needs an https address in CAUCE_{name.upper()}, unless it is on loopback")

    def _check_closed(self) -> None:
        for address in (self.http_listen, self.listen):
            if is_loopback(split_address(address)[0]):
                continue
            if self.dev:
                raise StartupError(f"refusing to serve {address} without auth: CAUCE_DEV is for loopback addresses")
            if self.admin_token is None:
                raise StartupError(f"refusing to serve {address} without auth: set CAUCE_ADMIN_TOKEN")
