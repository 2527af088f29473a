"""A run and the children that it waits for fail together, and go on together.

- A visit that started a child keeps its id, as its token's `Effort`, through every failure.
- A run that fails suspends those children. They end as cancelled, and stay as resumable as it is.
- Only a parent resumes a child, when its visit is tried again. So a child that is retried queues, and has its parent
  retried. Whichever end a retry starts at, each run is resumed once.
- A child's success is taken whenever it comes, by the child's id. Its failure counts only for the attempt that it
  names, since the parent may have resumed it meanwhile.
- Only a person has an `atMostOnce` step sent again. So no child that has begun one is replaced, and one that failed at
  it while its parent was not listening reports that again, in place of going on.

Below `LEVEL`, a failure cancels the children for good, and a retry starts new ones.
"""

import re
from collections.abc import Iterable

from msgspec import Raw
from msgspec.structs import replace

from cauce.engine.runs.live import LiveRun
from cauce.engine.state.values import OpenStep, Run, Token
from cauce.engine.work import Work
from cauce.records.failures import error_json
from cauce.records.family import ChildEnded, StopChild
from cauce.records.internal import FinishStep
from cauce.records.names import local_name
from cauce.records.values import ROOT_SCOPE, Effort, Failure, Origin, RunStatus, StepRef, Verdict
from cauce.workflow.values import dumps, loads

LEVEL = ChildEnded.format_level

_FAILED_CHILD = re.compile(r"sub-workflow (\S+) failed: ")


def waiting_step(origin: Origin) -> StepRef | None:
    """The step that started the run, if it waits for its end."""
    return origin.parent.step if origin.parent is not None and origin.parent.waits else None


def note_child(live: LiveRun, ref: StepRef, step: OpenStep) -> None:
    """For a step that was opened below `LEVEL`, whose token does not name its child."""
    if step.token.effort is None:
        live.note(ref, Effort("", child=step.waiting.key, workflow=step.waiting.name))


def recall_failed_child(live: LiveRun) -> None:
    """A run that failed below `LEVEL` names the child that failed it only in its failure."""
    failure = live.header.failure
    if live.tables.level < LEVEL or failure is None or not failure.details.startswith(b'{"workflowId":'):
        return
    tokens = [(id, token) for id, scope in live.scopes_under(ROOT_SCOPE) for token in scope.queue]
    visits = [(id, token) for id, token in tokens if token.node == failure.node and token.visit]
    details = loads(failure.details)
    named = _FAILED_CHILD.match(failure.message)
    if len(visits) == 1 and visits[0][1].effort is None and named and "error" in details:
        effort = Effort("", child=live.stored_name(details["workflowId"]), workflow=live.stored_name(named[1]))
        live.note(StepRef(live.id, visits[0][0], visits[0][1].visit, 0), effort)


def stop_children(live: LiveRun, tokens: Iterable[Token], resumable: bool) -> None:
    for token in tokens:
        if token.effort is not None and token.effort.child and token.effort.output is None:
            live.work.send(StopChild(token.effort.child, resumable))


def report_end(
    live: LiveRun, step: StepRef, status: RunStatus, output: bytes, failure: Failure | None, verdict: Verdict
) -> None:
    run = live.header
    if status is not RunStatus.ERROR and not run.suspended:
        verdict = Verdict.GONE
    elif run.efforts == 0 and verdict is Verdict.UNKNOWN:
        verdict = Verdict.REFUSED
    elif run.acted_once and verdict is Verdict.GAVE_UP:
        verdict = Verdict.UNREPEATABLE
    seen = _as_seen_by_parent(live.id, run, status, failure)
    _report(live.work, ChildEnded(step, live.id, output, seen, verdict, acted_once=run.acted_once), True)


def failed_unrepeatably(live: LiveRun) -> bool:
    """Whether resuming the run would send an `atMostOnce` request again, here or in a run below."""
    if (failure := live.header.failure) is None or (node := live.workflow.nodes.get(failure.node or "")) is None:
        return False
    tokens = (token for _, scope in live.scopes_under(ROOT_SCOPE) for token in scope.queue)
    verdicts = (each.effort and each.effort.verdict for each in tokens if each.node == node.id and each.visit)
    once = node.config.at_most_once
    return any(each is Verdict.UNREPEATABLE or (once and each is not Verdict.REFUSED) for each in verdicts)


def report_absence(work: Work, step: StepRef, child: str, failure: Failure) -> None:
    _report(work, ChildEnded(step, child, b"", failure, Verdict.GONE), False)


def _report(work: Work, ended: ChildEnded, retryable: bool) -> None:
    if work.tables.level < LEVEL:
        work.send(FinishStep(ended.step, ended.output, ended.failure, retryable))
    else:
        work.send(replace(ended, retryable=retryable and ended.verdict is not Verdict.UNREPEATABLE))


def _as_seen_by_parent(id: str, run: Run, status: RunStatus, failure: Failure | None) -> Failure | None:
    if status is RunStatus.SUCCESS:
        return None
    id, name = local_name(id), local_name(run.workflow)
    if failure is None:
        return Failure(status.upper(), f"sub-workflow {name} was {status}", details=dumps({"workflowId": id}))
    details = dumps({"workflowId": id, "error": Raw(error_json(failure))})
    return Failure(failure.type, f"sub-workflow {name} failed: {failure.message}", details=details)
