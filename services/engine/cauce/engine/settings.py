"""The settings of `cauce serve engine`."""

from typing import Annotated

from cauce.effects.capacity import DEFAULT_BYTES, DEFAULT_SLOTS
from cauce.logstream.records import NEWEST_LEVEL
from cauce.service.settings import Address, Addresses, PublicUrl, ServiceSettings
from cauce.service.variables import PositiveInt, within
from cauce.stream.config import StreamConfig

_DEFAULTS = StreamConfig()
_HEARTBEATS_PER_LEASE = 6


class Settings(ServiceSettings, frozen=True, kw_only=True):
    listen: Annotated[Address, "host:port on which to serve gRPC"] = "127.0.0.1:7702"
    advertise: Annotated[
        Address | None, "host:port at which other services reach this engine, if not where it listens"
    ] = None
    journal: Annotated[Addresses, "Comma-separated host:port addresses of the journal's replicas"]
    partitions: Annotated[int, within(1, 256), "Their number, fixed when the cluster is created"] = 2
    credential_keys: Annotated[
        str | None, "Comma-separated id:base64 keys that open credentials, the same as the gateway's"
    ] = None
    ignore_lost_keys: Annotated[bool, "Start even if the keys do not open every stored credential"] = False
    public_url: Annotated[PublicUrl, "Where people reach the gateway, for approval links"] = ""
    allowed_networks: Annotated[
        str, "Comma-separated private or loopback networks (CIDR) that `http` nodes may reach"
    ] = ""
    outbound_proxy: Annotated[
        str | None, "http://[user:password@]host:port of a proxy through which `http` nodes connect"
    ] = None
    proxy_bypass: Annotated[
        str, "Comma-separated domains, addresses and networks that are reached without the proxy"
    ] = ""
    proxy_resolves: Annotated[
        bool, "Give the proxy names instead of checked addresses. It must then guard the network"
    ] = False
    log_node_lines: Annotated[bool, "Copy the lines that `logger` and other nodes write to this engine's log"] = True
    effect_slots: Annotated[PositiveInt, "Effects that this engine runs at a time"] = DEFAULT_SLOTS
    effect_bytes: Annotated[PositiveInt, "Memory for the requests and answers of the effects that are running"] = (
        DEFAULT_BYTES
    )
    lease_ms: Annotated[int, within(400), "Silence after which a peer takes over"] = _DEFAULTS.lease_ms
    cache_bytes: Annotated[PositiveInt, "Checkpointed state kept in memory, for all the partitions it owns"] = (
        _DEFAULTS.cache_bytes
    )
    max_history_lag: Annotated[
        PositiveInt, "Journal entries that history may be behind on a partition before new runs are refused"
    ] = _DEFAULTS.consumer_lag_entries
    format_level: Annotated[
        int | None,
        within(1, NEWEST_LEVEL),
        "Raises the cluster's format level, after an upgrade. A new cluster takes the newest by default",
    ] = None
    dev: Annotated[bool, "Set by `cauce dev`: `http` nodes may reach any address"] = False
    dev_smtp: Annotated[Address | None, "Set by `cauce dev`: its mail catcher"] = None

    def stream_config(self) -> StreamConfig:
        return StreamConfig(
            format_level=self.format_level or (NEWEST_LEVEL if self.dev else 1),
            first_level=self.format_level or NEWEST_LEVEL,
            consumer_lag_entries=self.max_history_lag,
            cache_bytes=self.cache_bytes,
            lease_ms=self.lease_ms,
            heartbeat_ms=self.lease_ms // _HEARTBEATS_PER_LEASE,
        )
