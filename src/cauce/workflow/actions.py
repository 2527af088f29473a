"""What a module can ask the engine to do before its node is finished."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from cauce.workflow.values import Json

VariableOperation = Literal["get", "set", "increment", "delete"]


class Effect(Struct, frozen=True):
    """Commit `request`, then call the module's `perform` with it. History shows it, so it holds no secret.

    If it is an object with a `credential`, it waits only behind the workflow's effects that name the same one.
    """

    request: Json


class Sleep(Struct, frozen=True):
    until_ms: int


class AwaitMessage(Struct, frozen=True):
    message: str
    key: str
    timeout_path: tuple[str, ...] | None = None
    """Where the input goes after the node's `timeout`. None fails the node instead."""


class Publish(Struct, frozen=True):
    message: str
    key: str
    data: Json
    ttl_ms: int


class UseVariable(Struct, frozen=True):
    operation: VariableOperation
    key: str
    value: Json = None


class StartChild(Struct, frozen=True):
    workflow: str
    input: Json
    wait: bool = True
    id: str = ""
    """For one that is not waited for: its run's id, which starts nothing if it is known."""


class OfferTask(Struct, frozen=True):
    task_type: str
    input: Json


class AskPerson(Struct, frozen=True):
    """The outcome is `{approved, by, at, fields}`, where `approved` is null after the node's `timeout`."""

    title: str
    details: Json
    fields: Json
    recipients: Sequence[str] = ()
    notify: tuple[str, ...] = ()
    """Nodes that start, as branches beside the step, with a link for each recipient: at once, and for each reminder."""
    remind_every_ms: int = 0
    reminders: int = 0
    approvers: Sequence[str] = ()
    """If any, only these may answer."""


class UseSession(Struct, frozen=True):
    """A session is a list that a workflow's runs share, and that one visit at a time has.

    Without an `entry`, wait for it. The outcome is `{entries}`, and the visit has it until it ends, in whatever way.
    With one, add that, and let the next visit in.
    """

    key: str
    ttl_ms: int
    length: int
    """How many of the latest entries count."""
    entry: Json = None


class OpenScopes(Struct, frozen=True):
    """Run part of the graph once for each item, each time in a scope of its own with the item as its input."""

    items: Sequence[Json]
    concurrency: int = 1
    starts: Sequence[tuple[str, ...]] | None = None
    """Each item's first nodes, from the module's `branches`. The outcome is then a list with, for each item,
    `{"output"}` or `{"error"}`. Without them, every scope starts at `nextModule` and leads to the closing join,
    which gets their results after the last round of the visit: the one that is given without a `_state`."""
    timed: bool = True
    """Whether the node's `timeout` bounds them."""


Action: TypeAlias = (
    OpenScopes | Effect | Sleep | AwaitMessage | Publish | UseVariable | StartChild | OfferTask | AskPerson | UseSession
)
