"""Plugs the engine into the stream platform."""

from collections.abc import Sequence

import cauce.engine.handlers  # noqa: F401
from cauce.engine.appliers import APPLIERS
from cauce.engine.environment import Environment
from cauce.engine.handlers.starts import refuse_start
from cauce.engine.handlers.steps import keep_outcome
from cauce.engine.handlers.tasks import run_of_task
from cauce.engine.runs import ending
from cauce.engine.runs.live import LiveRun
from cauce.engine.state.tables import ONLY, Tables
from cauce.engine.work import HANDLERS, Work
from cauce.engine.workers.crew import add_workers
from cauce.engine.workers.jobs import Executor
from cauce.logstream.records import Command, Event, Record, Reply
from cauce.records.commands import (
    FireSchedule,
    GetVariables,
    ListSchedules,
    PublishMessage,
    PutEntry,
    PutVariable,
    StartRun,
)
from cauce.records.flow_events import RunBanned
from cauce.records.internal import (
    ApplyToVariable,
    DeliverMessage,
    FinishStep,
    OfferMessage,
    ReleaseSlot,
    Subscribe,
    Unsubscribe,
)
from cauce.records.replies import Reason, Rejected
from cauce.records.routing import CATALOG_PARTITION, compound_key, partition_of
from cauce.records.values import Failure, RunStatus
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.result import ProcessingResult, ProcessingResultBuilder
from cauce.workflow.errors import ErrorType


class EngineProcessor:
    def __init__(self, environment: Environment, executor: Executor) -> None:
        self._environment = environment
        self._executor = executor

    def init(self, context: RecordProcessorContext) -> None:
        self._context = context
        self._tables = Tables(context)
        context.event_filter = self._refuse_banned
        context.key_validator = self._is_at_home
        add_workers(self._tables, context, self._executor)

    def accepts(self, record_type: type[Record]) -> bool:
        return record_type in HANDLERS or record_type in APPLIERS

    def replay(self, event: Event) -> None:
        APPLIERS[type(event)](self._tables, event)

    def process(self, command: Command, result: ProcessingResultBuilder) -> ProcessingResult:
        HANDLERS[type(command)](Work(self._tables, self._environment, self._context, result), command)
        return result.build()

    def on_error(self, command: Command, errors: Sequence[Exception], result: ProcessingResultBuilder) -> None:
        """Fail the run that the command was for, wherever that lives, and let the partition go on."""
        work = Work(self._tables, self._environment, self._context, result)
        message = f"the engine could not process {type(command).__name__}: {type(errors[0]).__name__}: {errors[0]}"
        failure = Failure(ErrorType.UNKNOWN_ERROR, message)
        if isinstance(command, StartRun):
            refuse_start(work, command, Reason.INTERNAL, message)
            return
        work.reject(Reason.INTERNAL, message)
        if isinstance(command, ApplyToVariable | OfferMessage | Subscribe | Unsubscribe):
            if command.step is not None:
                work.finish_step(command.step, failure=failure)
            return
        id = _run_of(command) or run_of_task(work, command)
        if id is None or (run := self._tables.runs.get(id)) is None:
            return
        if len(errors) == 1:
            if isinstance(command, FinishStep):
                keep_outcome(work, command)
            elif isinstance(command, DeliverMessage):
                keep_outcome(work, FinishStep(command.step, command.data))
            if run.status is not RunStatus.ERROR:
                ending.end(LiveRun(work, id), RunStatus.ERROR, failure=failure)
        elif run.status is not RunStatus.ERROR:
            ending.conclude(LiveRun(work, id), RunStatus.ERROR, b"null", failure)
            result.append_record(RunBanned(id))

    def _refuse_banned(self, command: Command) -> Reply | None:
        banned = self._tables.banned.get(ONLY)
        if banned and _run_of(command) in banned and not isinstance(command, ReleaseSlot):
            return Rejected(Reason.INTERNAL, "the run's state is damaged, and the engine has set it aside")
        return None

    def _is_at_home(self, command: Command) -> bool:
        if (key := _run_of(command)) is None:
            match command:
                case PutEntry() | ListSchedules() | FireSchedule():
                    return self._context.partition == CATALOG_PARTITION
                case PublishMessage():
                    key = compound_key(command.message, command.key)
                case GetVariables() | PutVariable():
                    key = command.workflow
                case _:
                    return True
        return partition_of(key, self._context.partitions) == self._context.partition


def _run_of(command: Command) -> str | None:
    """Every command that concerns one run names it as `run`, or through its `step`."""
    run: str | None = getattr(command, "run", None) or getattr(getattr(command, "step", None), "run", None)
    return run
