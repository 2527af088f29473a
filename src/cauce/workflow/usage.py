"""What calls to models have used."""

from collections.abc import Iterable
from typing import Annotated

import msgspec

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=2**40)]


class Usage(msgspec.Struct, frozen=True, rename="camel"):
    """The same in JSON and in storage."""

    input_tokens: _Tokens = 0
    output_tokens: _Tokens = 0
    cost_usd: float | None = 0.0
    """None if the price of any of the calls is unknown."""

    def __add__(self, other: "Usage") -> "Usage":
        cost = None if self.cost_usd is None or other.cost_usd is None else round(self.cost_usd + other.cost_usd, 12)
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens, cost)

    def to_json(self) -> dict[str, float | None]:
        return {"inputTokens": self.input_tokens, "outputTokens": self.output_tokens, "costUsd": self.cost_usd}


class Metered(msgspec.Struct, frozen=True):
    """What the engine reads of a `metered` module's outcome."""

    usage: Usage
    model: Annotated[str, msgspec.Meta(max_length=1_000)] = ""


def metered_in(json: bytes) -> Metered | None:
    try:
        return msgspec.json.decode(json, type=Metered)
    except msgspec.DecodeError:
        return None


def total_of(usages: Iterable[Usage | None]) -> Usage | None:
    """None if there was no call."""
    found = [usage for usage in usages if usage is not None]
    return sum(found, Usage()) if found else None
