"""The gateway's settings."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, model_validator

from cauce.gateway.grants import parse_grants
from cauce.service.addresses import is_loopback, split_address
from cauce.service.settings import Address, Addresses, PublicUrl, ServiceSettings
from cauce.workflow.limits import MIB


def _check_grants(text: str) -> str:
    parse_grants(text)
    return text


class Settings(ServiceSettings):
    listen: Address = Field(default="127.0.0.1:50051", description="host:port on which to serve the public gRPC API")
    http_listen: Address = Field(
        default="127.0.0.1:8080", description="host:port on which to serve webhooks, REST and the console"
    )
    journal: Addresses = Field(description="Addresses of the journal's replicas, comma-separated")
    history: Addresses = Field(description="Addresses of history's replicas, comma-separated")
    admin_token: SecretStr | None = Field(default=None, description="The first API token, with the admin scope")
    credential_keys: SecretStr | None = Field(
        default=None, description="Keys that encrypt credentials: id:base64key, comma-separated, the newest first"
    )
    ignore_lost_keys: bool = Field(
        default=False, description="Start even if the keys do not open every stored credential"
    )
    public_url: PublicUrl = Field(default="", description="The address at which callers reach the gateway")
    oidc_issuer: PublicUrl = Field(default="", description="The OpenID provider at which people sign in")
    oidc_client_id: str = Field(default="", description="Cauce's id at that provider")
    oidc_client_secret: SecretStr | None = Field(default=None, description="Its secret, unless it is a public client")
    oidc_scopes: str = Field(
        default="openid profile email", description="What to ask for; some providers need `groups`"
    )
    oidc_name_claim: str = Field(default="email", description="The claim that names a person")
    oidc_groups_claim: str = Field(default="groups", description="The claim that lists a person's groups")
    oidc_roles: Annotated[str, AfterValidator(_check_grants)] = Field(
        default="", description="Roles as WHO=ROLE@NAMESPACE, comma-separated, such as group:platform=admin"
    )
    session_seconds: PositiveInt = Field(default=12 * 3600, description="Life of a session, from its sign-in")
    max_requests_in_flight: PositiveInt = Field(default=10_000, description="Requests in hand; more get a 429")
    max_bytes_in_flight: PositiveInt = Field(default=256 * MIB, description="Size of all requests in hand")
    read_timeout_seconds: PositiveFloat = Field(default=30, description="Time for a caller to send a request")
    dev: bool = Field(default=False, description="Set by `cauce dev`: callers on this machine need no token")
    dev_auth: bool = Field(default=False, description="Set by `cauce dev --auth`: they need one after all")
    expected_engines: NonNegativeInt = Field(
        default=0, description="Set by `cauce dev`: be ready only once this many engines share the partitions"
    )
    scheduler: str = Field(
        default="", description="Addresses of the schedulers, comma-separated, to tell whether they are up"
    )
    dev_files: str = Field(default="", description="Set by `cauce dev`: where it lists the files that it watches")

    @property
    def waives_tokens(self) -> bool:
        return self.dev and not self.dev_auth

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        for name in ("oidc_client_id", "public_url", "credential_keys") if self.oidc_issuer else ():
            if not getattr(self, name):
                raise ValueError(f"CAUCE_OIDC_ISSUER needs CAUCE_{name.upper()} too")
        for name in ("oidc_issuer", "public_url") if self.oidc_issuer else ():
            if (url := urlsplit(getattr(self, name))).scheme != "https" and not is_loopback(url.hostname or ""):
                raise ValueError(f"sign-in needs an https address in CAUCE_{name.upper()}, unless it is on loopback")
        return self

    @model_validator(mode="after")
    def _is_closed(self) -> Self:
        for address in (self.http_listen, self.listen):
            if is_loopback(split_address(address)[0]):
                continue
            if self.dev:
                raise ValueError(f"refusing to serve {address} without auth: CAUCE_DEV is for loopback addresses")
            if self.admin_token is None:
                raise ValueError(f"refusing to serve {address} without auth: set CAUCE_ADMIN_TOKEN")
        return self
