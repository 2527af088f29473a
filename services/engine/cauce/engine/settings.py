"""The settings of `cauce serve engine`."""

from pydantic import Field, PositiveInt, SecretStr

from cauce.effects.capacity import DEFAULT_BYTES, DEFAULT_SLOTS
from cauce.logstream.records import NEWEST_LEVEL
from cauce.service.settings import Address, Addresses, PublicUrl, ServiceSettings
from cauce.stream.config import StreamConfig

_DEFAULTS = StreamConfig()
_HEARTBEATS_PER_LEASE = 6


class Settings(ServiceSettings):
    listen: Address = Field(default="127.0.0.1:7702", description="host:port on which to serve gRPC")
    advertise: Address | None = Field(
        default=None, description="host:port at which other services reach this engine, if not where it listens"
    )
    journal: Addresses = Field(description="Comma-separated host:port addresses of the journal's replicas")
    partitions: int = Field(default=2, ge=1, le=256, description="Their number, fixed when the cluster is created")
    credential_keys: SecretStr | None = Field(
        default=None, description="Comma-separated id:base64 keys that open credentials, the same as the gateway's"
    )
    ignore_lost_keys: bool = Field(
        default=False, description="Start even if the keys do not open every stored credential"
    )
    public_url: PublicUrl = Field(default="", description="Where people reach the gateway, for approval links")
    allowed_networks: str = Field(
        default="", description="Comma-separated private or loopback networks (CIDR) that `http` nodes may reach"
    )
    outbound_proxy: SecretStr | None = Field(
        default=None, description="http://[user:password@]host:port of a proxy through which `http` nodes connect"
    )
    proxy_bypass: str = Field(
        default="", description="Comma-separated domains, addresses and networks that are reached without the proxy"
    )
    proxy_resolves: bool = Field(
        default=False, description="Give the proxy names instead of checked addresses. It must then guard the network"
    )
    log_node_lines: bool = Field(
        default=True, description="Copy the lines that `logger` and other nodes write to this engine's log"
    )
    effect_slots: PositiveInt = Field(default=DEFAULT_SLOTS, description="Effects that this engine runs at a time")
    effect_bytes: PositiveInt = Field(
        default=DEFAULT_BYTES, description="Memory for the requests and answers of the effects that are running"
    )
    lease_ms: int = Field(default=_DEFAULTS.lease_ms, ge=400, description="Silence after which a peer takes over")
    cache_bytes: PositiveInt = Field(
        default=_DEFAULTS.cache_bytes, description="Checkpointed state kept in memory, for all the partitions it owns"
    )
    max_history_lag: PositiveInt = Field(
        default=_DEFAULTS.consumer_lag_entries,
        description="Journal entries that history may be behind on a partition before new runs are refused",
    )
    format_level: int | None = Field(
        default=None,
        ge=1,
        le=NEWEST_LEVEL,
        description="Raises the cluster's format level, after an upgrade. A new cluster takes the newest by default",
    )
    dev: bool = Field(default=False, description="Set by `cauce dev`: `http` nodes may reach any address")
    dev_smtp: Address | None = Field(default=None, description="Set by `cauce dev`: its mail catcher")

    def stream_config(self) -> StreamConfig:
        return StreamConfig(
            format_level=self.format_level or (NEWEST_LEVEL if self.dev else 1),
            first_level=self.format_level or NEWEST_LEVEL,
            consumer_lag_entries=self.max_history_lag,
            cache_bytes=self.cache_bytes,
            lease_ms=self.lease_ms,
            heartbeat_ms=self.lease_ms // _HEARTBEATS_PER_LEASE,
        )
