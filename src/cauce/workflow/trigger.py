"""What a type of trigger is. The types are in `cauce.triggers`, one to a file."""

import builtins
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import Field

from cauce.service.discovery import import_all
from cauce.workflow.config import Key, Section
from cauce.workflow.context import Context
from cauce.workflow.values import Json


class TriggerConfig(Section):
    """The keys that every trigger takes."""

    type: str = Field(description="The kind of trigger.")
    start: Key | None = Field(default=None, description="The id of its runs' first node, if not the workflow's.")
    active: bool = Field(default=True, description="Whether it is on.")


ConfigT = TypeVar("ConfigT", bound=TriggerConfig)


@dataclass(frozen=True, kw_only=True)
class Timed(Generic[ConfigT]):
    """It starts runs at instants that it knows beforehand."""

    next_ms: Callable[[ConfigT, int], int | None]
    """The first after this time."""
    due: Callable[[ConfigT, int, int], Sequence[int]]
    """Of those between a mark and now, the ones that still get a run."""
    input: Callable[[ConfigT], Json]
    basis: Callable[[ConfigT], Json]
    """When this changes, nothing is owed for the time before."""


@dataclass(frozen=True, kw_only=True)
class Polled(Generic[ConfigT]):
    """It fetches a list again and again, and starts a run for each item that it has not seen."""

    every_ms: Callable[[ConfigT], int]
    node: Callable[[ConfigT, Json], Json]
    """From the config and the trigger as it was written, the node that fetches. Its input is `{_cursor}`."""
    items: Callable[[ConfigT, Context], list[Json]]
    """The context's input is that node's output, and in the next two an item. They raise NodeError."""
    key: Callable[[ConfigT, Context], str]
    cursor: Callable[[ConfigT, Context], Json]
    skips_backlog: Callable[[ConfigT], bool]
    basis: Callable[[ConfigT], Json]
    """When this changes, the keys that were seen mean nothing any more."""


@dataclass(frozen=True, kw_only=True)
class Watched(Generic[ConfigT]):
    """Gateways check it again and again, and it starts a run as each incident opens and ends."""

    every_ms: Callable[[ConfigT], int]
    opens_after_ms: Callable[[ConfigT], int]
    ends_after_ms: Callable[[ConfigT], int]
    input: Callable[[ConfigT], Json]
    """A sample."""
    basis: Callable[[ConfigT], str]
    """What it watches for. When this changes, its incidents are forgotten."""


def alert_input(id: str, when: str, about: str, message: str, details: Json, since_ms: int, end_ms: int | None) -> Json:
    def time(ms: int) -> str:
        return datetime.fromtimestamp(ms // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    return {
        "incident": id,
        "status": "open" if end_ms is None else "ended",
        "when": when,
        "about": about,
        "message": message,
        "details": details,
        "since": time(since_ms),
        "endedAt": None if end_ms is None else time(end_ms),
    }


@dataclass(frozen=True, kw_only=True)
class TriggerType(Generic[ConfigT]):
    """The docstring and fields of `config` become its validation, schema and reference."""

    type: str
    config: builtins.type[ConfigT]
    fires: Timed[ConfigT] | Polled[ConfigT] | Watched[ConfigT] | None = None
    """None for one that the gateway serves."""


class Trigger(NamedTuple):
    """One of a workflow's."""

    type: TriggerType[Any]
    config: Any
    start: str

    @property
    def usual_input(self) -> Json:
        """For a run that someone starts in its place."""
        return self.type.fires.input(self.config) if isinstance(self.type.fires, Timed | Watched) else {}


@cache
def trigger_types() -> Mapping[str, TriggerType[Any]]:
    """Found by name, as the built-in modules are."""
    package = import_module("cauce.triggers")
    return {file.TRIGGER.type: file.TRIGGER for file in import_all(package.__name__, package.__path__)}
