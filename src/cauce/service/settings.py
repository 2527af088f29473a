"""The settings that all services share. Each is a flag of `cauce serve` and a `CAUCE_*` variable."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from cauce.service.addresses import split_address, without_password
from cauce.service.errors import StartupError
from cauce.service.variables import Variables


def _check_addresses(addresses: str) -> None:
    for address in addresses.strip(", ").split(","):
        if "://" in address.replace("dns:///", ""):
            raise ValueError("expected host:port with no scheme, such as 127.0.0.1:7000")
        split_address(address.strip())


def _check_public_url(url: str) -> None:
    parts = urlsplit(url)
    if url and not (parts.scheme in ("http", "https") and parts.netloc):
        raise ValueError(f"expected a URL such as https://cauce.example.com, but found {without_password(url)!r}")


def _check_tokens(tokens: str) -> None:
    if not all(token and token.isascii() and token.isprintable() for token in _split_tokens(tokens)):
        raise ValueError("each token must be one or more printable ASCII characters")


Address = Annotated[str, split_address]
Addresses = Annotated[str, _check_addresses]
PublicUrl = Annotated[str, _check_public_url]


class ServiceSettings(Variables, frozen=True, kw_only=True):
    listen: Annotated[Address, "host:port on which to serve gRPC"] = "127.0.0.1:0"
    health_listen: Annotated[
        Address | None, "host:port on which to serve /healthz, /readyz and /metrics, always without TLS"
    ] = None
    cluster_token: Annotated[
        str | None,
        _check_tokens,
        "Secret that services show each other. Of several, comma-separated, all pass and the first is sent",
    ] = None
    tls_cert: Annotated[Path | None, "PEM certificate chain; turns TLS on for the server"] = None
    tls_key: Annotated[Path | None, "PEM private key of the certificate"] = None
    tls_ca: Annotated[Path | None, "PEM authorities that sign the other services; turns TLS on for calls to them"] = (
        None
    )
    tls_mutual: Annotated[bool, "Services demand a certificate of each other"] = False
    tls_server_name: Annotated[
        str | None, "Name to expect in other services' certificates, in place of their address"
    ] = None
    log_level: Annotated[Literal["debug", "info", "warning", "error"], "Least level that is logged"] = "info"
    log_format: Annotated[Literal["text", "json"], "Lines for people, or one JSON object a line"] = "text"

    @property
    def cluster_tokens(self) -> list[str]:
        return [] if self.cluster_token is None else _split_tokens(self.cluster_token)

    def __post_init__(self) -> None:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise StartupError("set both CAUCE_TLS_CERT and CAUCE_TLS_KEY, or neither")
        if self.tls_mutual and not (self.tls_cert and self.tls_ca):
            raise StartupError("CAUCE_TLS_MUTUAL needs CAUCE_TLS_CERT, CAUCE_TLS_KEY and CAUCE_TLS_CA")


def _split_tokens(tokens: str) -> list[str]:
    # A secret read from a file usually ends in a line break.
    return [token.strip() for token in tokens.split(",")]
