"""What the engine must know of a credential in order to decide when a call through it may go."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple, Self

from cauce.workflow.scalars import parse_timeout_ms
from cauce.workflow.values import Json, dumps

_BASIS_OF_CONSENT = ("tokenUrl", "clientId", "scope", "audience", "refreshToken")


class Terms(NamedTuple):
    """0 is no limit."""

    calls: int = 0
    per_ms: int = 0
    concurrency: int = 0
    consent_basis: str = ""
    """If it acts for a user, a digest of the fields that the user consented to. Others can change without asking."""
    brings_consent: bool = False
    """It has a refresh token of its own."""
    breaks_after: int = 0
    """This many failures in a row."""
    probe_ms: int = 0

    @classmethod
    def of(cls, fields: Mapping[str, Json]) -> Self:
        rate, basis = fields.get("rateLimit"), ""
        if fields.get("grant") == "authorization_code":
            resource = [fields["resource"]] if "resource" in fields else []
            basis = hashlib.sha256(dumps([*map(fields.get, _BASIS_OF_CONSENT), *resource])).hexdigest()
        calls, per_ms = (rate["limit"], parse_timeout_ms(rate["per"])) if rate else (0, 0)
        breaker = fields.get("breaker")
        breaks = (breaker["failures"], parse_timeout_ms(breaker["probe"])) if breaker else (0, 0)
        return cls(calls, per_ms, fields.get("concurrency", 0), basis, "refreshToken" in fields, *breaks)

    @property
    def limited(self) -> bool:
        return bool(self.calls or self.concurrency or self.breaks_after)
