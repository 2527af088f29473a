"""A stored definition holds a copy of each operation that it calls.

So a run keeps the version of a connector that it began with, and no engine loads a whole connector.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from cauce.workflow.values import Json, dumps, loads
from cauce.workflow.wording import suggest

Connectors: TypeAlias = Mapping[str, Mapping[str, Json]]
"""Operations by connector and id. Asking for a connector raises ValueError if it cannot be read."""

_KEY = "$operations"


@dataclass
class Pins:
    """What the configs of one definition may call, and what they do."""

    available: Connectors = field(default_factory=dict)
    suggest: Callable[[object, Collection[str]], str] = suggest
    used: dict[str, dict[str, Json]] = field(default_factory=dict)

    def keep(self, connector: str, id: str, operation: Json) -> None:
        self.used.setdefault(connector, {})[id] = operation


def with_pins(document: dict[str, Json], used: Connectors) -> bytes:
    return dumps(document | {_KEY: used} if used else document)


def split_pins(stored: dict[str, Json]) -> tuple[dict[str, Json], Connectors]:
    return {key: value for key, value in stored.items() if key != _KEY}, stored.get(_KEY, {})


def as_written(stored: bytes) -> bytes:
    return dumps(split_pins(loads(stored))[0]) if _KEY.encode() in stored else stored
