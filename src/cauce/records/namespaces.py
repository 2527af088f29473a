"""What is stored of a namespace other than `default`: the body of its catalog entry, as JSON."""

from functools import lru_cache

import msgspec
from msgspec import Struct


class NamespaceSettings(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """A limit that is None leaves the cluster's own."""

    description: str = ""
    env: dict[str, str] = {}
    runs_per_second: int | None = None
    concurrent_effects: int | None = None
    stored_bytes: int | None = None
    retention_ms: int | None = None
    allowed_networks: tuple[str, ...] | None = None


NO_SETTINGS = NamespaceSettings()


@lru_cache(maxsize=1_024)
def read_settings(body: bytes | None) -> NamespaceSettings:
    return NO_SETTINGS if body is None else msgspec.json.decode(body, type=NamespaceSettings)
