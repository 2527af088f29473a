"""Drives operations, which live in the log, with what history knows. Every gateway does, and may stop at any time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from cauce.engine_client.api import Engines, NoOwner, NotTaken, OutcomeUnknown, Overloaded
from cauce.history_client.errors import HistoryUnavailable, InvalidQuery
from cauce.history_client.queries import MAX_PAGE_SIZE, SelectRuns
from cauce.history_client.views import RunFilter, Selection
from cauce.journal_client.errors import JournalUnavailable
from cauce.logstream.records import Command, Reply
from cauce.records.names import labelled
from cauce.records.operations import (
    Action,
    ActOnTargets,
    AddTargets,
    AwaitOperations,
    ListTargets,
    NoTurn,
    OpenOperations,
    Operation,
    OperationStatus,
    StopOperation,
    TakeTurn,
    Target,
    Targets,
    Turn,
)
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import RunStatus

log = logging.getLogger(__name__)

T = TypeVar("T")

_PASSING = (NoOwner, NotTaken, OutcomeUnknown, Overloaded, HistoryUnavailable, JournalUnavailable)
_WATCH_S = 30
_OUTCOMES_S = 2
_RETRY_S = 1
_ROOM_S = 0.2
_LEVEL_S = 3


class Driver:
    """It deals in names as they are stored. `filter_of` gives the runs that an operation is about."""

    def __init__(
        self,
        name: str,
        engines: Engines,
        select: Callable[[SelectRuns], Awaitable[Selection]],
        filter_of: Callable[[Operation], RunFilter],
        has_reached: Callable[[int], Awaitable[bool]],
    ) -> None:
        self._name = name
        self._engines = engines
        self._select = select
        self._filter_of = filter_of
        self._has_reached = has_reached
        self._busy: dict[str, tuple[int, list[str]]] = {}
        """For a retry, as of a turn: the runs that it began and that may still be queued or running."""

    async def run(self) -> None:
        driven: dict[str, asyncio.Task[None]] = {}
        ids: tuple[str, ...] = ()
        async with asyncio.TaskGroup() as tasks:
            while True:
                ids = await self._patiently("look for operations", partial(self._watch, ids))
                for id in [id for id in driven if id not in ids]:
                    driven.pop(id).cancel()
                    self._busy.pop(id, None)
                for id in ids:
                    if id not in driven or driven[id].done():
                        driven[id] = tasks.create_task(self._drive(id))

    async def _watch(self, known: tuple[str, ...]) -> tuple[str, ...]:
        if await self._has_reached(AwaitOperations.format_level):
            reply = await self._call(AwaitOperations(known), _WATCH_S)
            if isinstance(reply, OpenOperations):
                return reply.ids
        await asyncio.sleep(_LEVEL_S)
        return known

    async def _drive(self, id: str) -> None:
        while await self._patiently(f"go on with the operation {labelled(id)}", partial(self._take_turn, id)):
            pass

    async def _take_turn(self, id: str) -> bool:
        """False once it has ended."""
        turn = await self._call(TakeTurn(id, self._name), _OUTCOMES_S)
        if isinstance(turn, NoTurn):
            await asyncio.sleep(turn.wait_ms / 1000)
        elif not isinstance(turn, Turn):
            return False
        else:
            selecting = turn.operation.standing.status is OperationStatus.SELECTING
            try:
                await (self._add_targets(turn.operation) if selecting else self._act(turn))
            except InvalidQuery as error:
                await self._call(StopOperation(id, f"history cannot answer its filter: {error}"))
        return True

    async def _add_targets(self, operation: Operation) -> None:
        standing, token = operation.standing, operation.standing.page_token
        # Each run of a family has its own workflow's versions.
        by_family = operation.plan.order.action is not Action.MIGRATE
        found = await self._select(SelectRuns(self._filter_of(operation), MAX_PAGE_SIZE, token, not token, by_family))
        targets = tuple(Target(each.run, each.is_child) for each in found.runs)
        await self._call(AddTargets(operation.id, standing.turn, targets, found.left_out, found.next_page_token))

    async def _act(self, turn: Turn) -> None:
        operation, runs = turn.operation, turn.upcoming
        id, number, order = operation.id, operation.standing.turn, operation.plan.order
        wanted = self._filter_of(operation)
        busy: list[str] = []
        if counts_busy := order.action is Action.RETRY and not order.dry_run:
            busy = await self._still_busy(operation, wanted.namespace)
            if not (runs := runs[: max(operation.plan.concurrency - len(busy), 0)]):
                await asyncio.sleep(_ROOM_S)
                return
        found = await self._select(SelectRuns(replace(wanted, runs=runs), len(runs), fresh=not counts_busy))
        matching = {each.run for each in found.runs}
        await self._call(ActOnTargets(id, number, tuple(run in matching for run in runs)))
        self._busy[id] = number + 1, [*busy, *(run for run in runs if run in matching)]

    async def _still_busy(self, operation: Operation, namespace: str) -> list[str]:
        """Retried runs must not pile up in front of live ones. It has history catch up, too."""
        standing = operation.standing
        turn, runs = self._busy.get(operation.id, (-1, []))
        if turn != standing.turn:
            count = min(standing.begun, operation.plan.concurrency)
            last = await self._call(ListTargets(operation.id, standing.begun - count, count))
            runs = [target.run for target in last.targets] if isinstance(last, Targets) else []
        wanted = RunFilter(namespace=namespace, runs=tuple(runs), only_open=True)
        found = await self._select(SelectRuns(wanted, MAX_PAGE_SIZE, fresh=True))
        busy = [each.run for each in found.runs if each.status is not RunStatus.WAITING]
        self._busy[operation.id] = standing.turn, busy
        return busy

    async def _call(self, command: Command, wait_s: float = 0) -> Reply:
        return await self._engines.call(CATALOG_PARTITION, command, wait_s)

    async def _patiently(self, what: str, attempt: Callable[[], Awaitable[T]]) -> T:
        """No fault of an operation may end its gateway."""
        while True:
            try:
                return await attempt()
            except _PASSING as error:
                log.debug("cannot %s just now: %r", what, error)
                await asyncio.sleep(_RETRY_S)
            except Exception:
                log.exception("cannot %s", what)
                await asyncio.sleep(_WATCH_S)
