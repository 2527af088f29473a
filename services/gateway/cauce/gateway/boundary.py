"""The edge of a namespace. Inside it, the gateway knows only names as users write them.

Every command and history query crosses here on its way in, and has its names stored as `records/names.py` says. Every
answer crosses on its way out. So an operation needs no thought of namespaces, and cannot reach beyond its own.

A field is a name if it is called as in `NAME_FIELDS`, at any depth, or is listed in `OTHER_NAME_FIELDS`. A query that
lists things has a field `namespace`, which is filled in here.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from cauce.engine_client.api import Engines
from cauce.gateway.problems import Problem
from cauce.logstream.records import Command, Reply
from cauce.records import approvals, commands, connectors, operations, replies
from cauce.records.backfill import StartBackfill
from cauce.records.names import DEFAULT_NAMESPACE, SEPARATOR, namespace_of, qualified
from cauce.records.values import EntryKind
from cauce.workflow.wording import show

T = TypeVar("T")
S = TypeVar("S", bound=Struct)

NAME_FIELDS = frozenset({"workflow", "workflows", "run", "runs", "parent", "credential", "task_type"})
OTHER_NAME_FIELDS: dict[type[Struct], str] = {
    commands.PutEntry: "name",
    commands.GetEntry: "name",
    commands.ListEntries: "after",
    commands.PublishMessage: "message",
    commands.ExtendLease: "token",
    commands.CompleteTask: "token",
    commands.FailTask: "token",
    connectors.PutConnector: "name",
    connectors.GetConnectorPart: "name",
    operations.ToOperation: "id",
    operations.ListOperations: "after",
    approvals.GetApproval: "id",
    approvals.AnswerApproval: "id",
}
MIXED_LISTS: dict[type[Struct], tuple[str, str]] = {
    replies.Schedules: ("schedules", "workflow"),
    connectors.StoredConnectors: ("connectors", "name"),
}
"""Replies that list the things of all namespaces: the list's field, and the name's in each member."""
CLUSTER_KINDS = frozenset({EntryKind.TOKEN, EntryKind.PERSON, EntryKind.MEMBERS, EntryKind.NAMESPACE})
"""The catalog entries that lie in no namespace."""


class Boundary:
    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self._prefix = qualified(namespace, "")

    def inward(self, value: S, /) -> S:
        kind = getattr(value, "kind", None)
        if type(kind) is EntryKind and kind in CLUSTER_KINDS:
            return value
        changes: dict[str, object] = {}
        names = name_fields(type(value))
        for field, given in zip(value.__struct_fields__, astuple(value), strict=True):
            stored = given
            if isinstance(given, Struct):
                stored = self.inward(given)
            elif field == "namespace" and given == DEFAULT_NAMESPACE:
                stored = self.namespace
            # An empty name stands for none, but for the place where a list starts.
            elif field in names and (given or field == "after"):
                stored = self._stored(given)
            if stored is not given:
                changes[field] = stored
        return replace(value, **changes) if changes else value

    def outward(self, answer: T, /) -> T:
        if mixed := MIXED_LISTS.get(type(answer)):  # type: ignore[arg-type]
            field, name = mixed
            own = (each for each in getattr(answer, field) if namespace_of(getattr(each, name)) == self.namespace)
            answer = cast(T, replace(cast(Struct, answer), **{field: tuple(own)}))
        return cast(T, self._local(answer)) if self._prefix else answer

    def _stored(self, name: Any) -> Any:
        if isinstance(name, tuple | list):
            return type(name)(map(self._stored, name))
        if isinstance(name, Struct):
            return self.inward(name)
        if not isinstance(name, str):
            return name
        if SEPARATOR in name:
            raise Problem(404, f"nothing is named {show(name)}: a name holds no control character")
        return self._prefix + name

    def _local(self, value: Any) -> Any:
        """Whatever text begins with the prefix is a name, since users' data is bytes here."""
        kind = type(value)
        if kind is str:
            return value.removeprefix(self._prefix)
        if kind is tuple or kind is list:
            return kind(map(self._local, value))
        if kind is dict:
            return {self._local(key): self._local(member) for key, member in value.items()}
        if kind is replies.Rejected:
            return replace(value, message=value.message.replace(repr(self._prefix)[1:-1], "").replace(self._prefix, ""))
        if isinstance(value, Struct):
            pairs = zip(value.__struct_fields__, astuple(value), strict=True)
            return replace(value, **{field: self._local(each) for field, each in pairs if type(each) not in _PLAIN})
        return value


_PLAIN = frozenset({int, float, bool, bytes, type(None)})


@cache
def name_fields(kind: type[Struct]) -> frozenset[str]:
    others = (field for base, field in OTHER_NAME_FIELDS.items() if issubclass(kind, base))
    return NAME_FIELDS.intersection(kind.__struct_fields__).union(others)


class BoundedEngines:
    """The engines, as one namespace reaches them. `admit_start` raises if it may start no run just now."""

    def __init__(self, engines: Engines, boundary: Boundary, admit_start: Callable[[], None]) -> None:
        self._engines = engines
        self._boundary = boundary
        self._admit_start = admit_start

    @property
    def partitions(self) -> int:
        return self._engines.partitions

    @property
    def ready(self) -> bool:
        return self._engines.ready

    def place_new_run(self, now_ms: int) -> int:
        return self._engines.place_new_run(now_ms)

    async def call(self, partition: int, command: Command, wait_s: float = 0) -> Reply:
        # A backfill would use up the rate, and have live callers refused for as long as it took.
        if isinstance(command, commands.StartRun) and not isinstance(command, StartBackfill):
            self._admit_start()
        stored = self._boundary.inward(command)
        # A stored name hashes to another home than the bare one.
        home = stored.home_among(self.partitions) if self.partitions else 0
        return self._boundary.outward(await self._engines.call(home or partition, stored, wait_s))
