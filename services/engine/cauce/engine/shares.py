"""Whose work a command is, and which workflows are giving a partition more than it can do."""

from collections.abc import Container

from cauce.engine.runs.live import LiveRun
from cauce.engine.state.jobs import share_of_lane
from cauce.engine.state.tables import Tables
from cauce.fairness.queue import NOBODY, Share
from cauce.logstream.records import Command
from cauce.records.shares import share_of
from cauce.records.values import EntryKind
from cauce.stream.processor import RecordProcessorContext


class Shares:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def of_timer(self, timer: Command) -> Share:
        """It may have to load the run."""
        if workflow := getattr(timer, "workflow", ""):
            return share_of(workflow)
        run = (id := _run_of(timer)) and self._tables.runs.get(id)
        return share_of(run.workflow) if run else NOBODY

    def at_a_glance(self, command: Command) -> Share:
        if workflow := getattr(command, "workflow", ""):
            return share_of(workflow)
        run = (id := _run_of(command)) and self._tables.runs.peek(id)
        return share_of(run.workflow) if run else NOBODY

    def with_jobs_backed_up(self, held: Container[str]) -> list[Share]:
        """A lane that is `held` is no load, however long."""
        return [share_of(share_of_lane(lane)[1]) for lane in self._tables.jobs.lanes.backed_up if lane not in held]

    def with_turns_backed_up(self, held: Container[str]) -> list[Share]:
        return [share_of(workflow) for workflow in self._tables.turns.backed_up if workflow not in held]


def must_wait(context: RecordProcessorContext, live: LiveRun) -> bool:
    """The run's workflow is paused or slowed, so the run yields at once, and waits in its own lane of turns."""
    if context.level < 2 or not live.active:
        return False
    run = live.header
    slowed = bool(context.slowed) and share_of(run.workflow) in context.slowed
    return slowed or live.tables.is_paused(EntryKind.WORKFLOW, run.lane)


def _run_of(command: Command) -> str:
    return getattr(command, "run", "") or getattr(getattr(command, "step", None), "run", "")
