"""A command raised, or came to more than can be written. Its run or its request fails, and the partition goes on."""

from collections.abc import Sequence

from cauce.engine.handlers.starts import refuse_start
from cauce.engine.handlers.targets import report
from cauce.engine.handlers.tasks import run_of_task
from cauce.engine.runs import damage, ending, outcomes
from cauce.engine.runs.live import LiveRun
from cauce.engine.topics import migration_topic
from cauce.engine.work import Work
from cauce.logstream.records import Command
from cauce.records.commands import StartRun
from cauce.records.family import ChildEnded
from cauce.records.internal import (
    ApplyToVariable,
    DeliverMessage,
    ExpireRun,
    FinishStep,
    OfferMessage,
    Subscribe,
    Unsubscribe,
)
from cauce.records.migration import MigrateRun
from cauce.records.operations import ActOnRun, FetchMemory, Outcome
from cauce.records.replies import Reason, Rejected
from cauce.records.values import Failure, RunStatus
from cauce.stream.errors import AboveLevel, TooLarge
from cauce.workflow.errors import ErrorType
from cauce.workflow.levels import above_level


def contain(work: Work, command: Command, errors: Sequence[Exception]) -> None:
    """With a second error, not even this worked the first time."""
    reason, failure = _explain(command, errors[0])
    if isinstance(command, StartRun):
        refuse_start(work, command, reason, failure.message)
        return
    work.reject(reason, failure.message)
    if isinstance(change := command.then if isinstance(command, FetchMemory) else command, ActOnRun | MigrateRun):
        _refuse_change(work, change, Rejected(reason, failure.message))
        return
    if isinstance(command, ApplyToVariable | OfferMessage | Subscribe | Unsubscribe):
        if command.step is not None:
            work.finish_step(command.step, failure=failure)
        return
    id = command.subject or run_of_task(work, command)
    if not id or work.tables.runs.get(id) is None or command.format_level > work.tables.level:
        return
    live = LiveRun(work, id)
    if len(errors) > 1 or (isinstance(command, ExpireRun) and live.header.stopped):
        damage.set_aside(live, failure)
        return
    if isinstance(command, FinishStep | ChildEnded):
        outcomes.keep(work, command.step, None if command.failure else command.output)
    elif isinstance(command, DeliverMessage):
        outcomes.keep(work, command.step, command.data)
    if not live.header.stopped:
        ending.end(live, RunStatus.ERROR, failure=failure)


def refuse_banned(work: Work, command: Command) -> None:
    """The run was set aside at level 1, which cannot remove it."""
    refusal = Rejected(Reason.INTERNAL, "the run's state is damaged, and the engine has set it aside")
    work.result.with_response(refusal)
    if isinstance(command, ActOnRun | MigrateRun):
        _refuse_change(work, command, refusal)
    if damage.can_purge(work):
        damage.purge(LiveRun(work, command.subject))


def _refuse_change(work: Work, command: ActOnRun | MigrateRun, refusal: Rejected) -> None:
    """The run stays as it was."""
    if isinstance(command, ActOnRun):
        report(work, command, Outcome.REFUSED, refusal.message)
    else:
        work.result.notify(migration_topic(command.run), refusal)


def _explain(command: Command, error: Exception) -> tuple[Reason, Failure]:
    if isinstance(error, TooLarge):
        return Reason.INVALID, Failure(ErrorType.LIMIT_EXCEEDED, f"this is too much data for one step: {error}")
    if isinstance(error, AboveLevel):
        return Reason.CONFLICT, Failure(ErrorType.UNKNOWN_ERROR, above_level("this", error.needed))
    message = f"the engine could not process {type(command).__name__}: {type(error).__name__}: {error}"
    return Reason.INTERNAL, Failure(ErrorType.UNKNOWN_ERROR, message)
