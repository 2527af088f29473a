"""The gateway's settings."""

from typing import Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, model_validator

from cauce.service.addresses import is_loopback, split_address
from cauce.service.settings import Address, Addresses, PublicUrl, ServiceSettings
from cauce.workflow.limits import MIB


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
    max_requests_in_flight: PositiveInt = Field(default=10_000, description="Requests in hand; more get a 429")
    max_bytes_in_flight: PositiveInt = Field(default=256 * MIB, description="Size of all requests in hand")
    read_timeout_seconds: PositiveFloat = Field(default=30, description="Time for a caller to send a request")
    dev: bool = Field(default=False, description="Set by `cauce dev`: callers on this machine need no token")
    expected_engines: NonNegativeInt = Field(
        default=0, description="Set by `cauce dev`: be ready only once this many engines share the partitions"
    )
    scheduler: str = Field(
        default="", description="Addresses of the schedulers, comma-separated, to tell whether they are up"
    )
    dev_files: str = Field(default="", description="Set by `cauce dev`: where it lists the files that it watches")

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
