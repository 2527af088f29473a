"""Addresses written as `host:port`."""

from ipaddress import ip_address


def split_address(address: str) -> tuple[str, int]:
    """The host, without an IPv6 address's brackets, and the port."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"expected host:port, such as 127.0.0.1:7000, but found {without_password(address)!r}")
    return host.removeprefix("[").removesuffix("]"), int(port)


def without_password(address: str) -> str:
    """For an error about it. A URL with a password is easily put in the wrong setting."""
    _, at, rest = address.rpartition("@")
    return f"...@{rest}" if at else address


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
