"""Where an engine's effects may connect."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Self
from urllib.parse import unquote_to_bytes, urlsplit

_CARRY_IPV4 = (IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96"))
_GLOBAL_UNICAST = IPv6Network("2000::/3")

OWN_NETWORKS: ContextVar[tuple[str, ...] | None] = ContextVar("own_networks", default=None)
"""The private networks that the current effect's namespace may reach, in place of the engine's."""


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    authorization: str = field(default="", repr=False)
    bypass: tuple[str, ...] = ()
    resolves: bool = False
    """It is given names, and not the addresses that were checked."""

    @classmethod
    def parse(cls, url: str, bypass: str = "", *, resolves: bool = False) -> Self:
        """The ValueError does not quote the address, which may hold a password."""
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname, parts.port or 80
        except ValueError:
            host = None
        if not host or parts.scheme != "http" or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError("expected http://host:port, or http://user:password@host:port with both percent-encoded")
        login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        authorization = f"Basic {b64encode(login).decode()}" if parts.username else ""
        entries = (entry.strip().lower().removeprefix("*").strip(".") for entry in bypass.split(","))
        return cls(host, port, authorization, tuple(filter(None, entries)), resolves)

    def serves(self, host: str) -> bool:
        return not any(_covers(entry, host.rstrip(".")) for entry in self.bypass)


def _covers(entry: str, host: str) -> bool:
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        return f".{host}".endswith(f".{entry}")


class NetworkPolicy:
    def __init__(
        self,
        allowed_networks: Sequence[str] = (),
        *,
        allow_private: bool = False,
        fallback_smtp: str | None = None,
        proxy: Proxy | None = None,
    ) -> None:
        """Raises ValueError for a network that is neither an address nor in CIDR notation."""
        self._allowed = [ip_network(network.strip(), strict=False) for network in allowed_networks]
        self._allow_private = allow_private
        self.proxy = proxy
        self.fallback_smtp = fallback_smtp
        """`host:port` that takes mail while no credential is named `smtp`."""
        self._others: dict[tuple[str, ...], NetworkPolicy] = {}

    def current(self) -> "NetworkPolicy":
        """For the current effect. Connections are kept by policy, so the same networks give the same object."""
        if (networks := OWN_NETWORKS.get()) is None:
            return self
        if networks not in self._others:
            self._others[networks] = NetworkPolicy(networks, fallback_smtp=self.fallback_smtp, proxy=self.proxy)
        return self._others[networks]

    def permits(self, address: str) -> bool:
        """Whether `http` may connect to this IP address."""
        if self._allow_private:
            return True
        target = _final_destination(ip_address(address))
        return _is_public(target) or any(target in network for network in self._allowed)


def network_policy() -> AbstractAsyncContextManager[NetworkPolicy]:
    """For `EffectContext.shared`. The runner answers it with the engine's policy in place of this strict one."""
    return nullcontext(NetworkPolicy())


def _final_destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if any(address in network for network in _CARRY_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    return address.is_global and not address.is_multicast and (address.version == 4 or address in _GLOBAL_UNICAST)
