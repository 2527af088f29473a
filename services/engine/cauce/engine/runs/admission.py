"""What comes between a run's start, or its retry, and its first step: a deadline, a slot, its memory."""

from cauce.engine.runs import attempts, ending
from cauce.engine.runs.execution import advance
from cauce.engine.runs.held import is_held
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.state.tables import digest
from cauce.records.flow_events import DeadlineSet, SlotRequested
from cauce.records.internal import AcquireSlot, LoadMemory
from cauce.records.routing import compound_key
from cauce.records.values import ROOT_SCOPE, Failure, RunStatus
from cauce.workflow.definition.options import Concurrency
from cauce.workflow.errors import NodeError


def admit(live: LiveRun) -> None:
    options = live.workflow.options
    if options.timeout_ms:
        live.emit(DeadlineSet(live.id, live.work.result.now_ms + options.timeout_ms))
    if options.concurrency is None:
        proceed(live)
    else:
        _request_slot(live, options.concurrency)


def proceed(live: LiveRun) -> None:
    if live.workflow.reads_memory and not live.header.has_memory:
        live.work.send(LoadMemory(live.header.workflow, live.id))
    elif live.scope(ROOT_SCOPE).open:
        _resume(live)
    else:
        advance(live, ROOT_SCOPE)


def _resume(live: LiveRun) -> None:
    scopes = dict(live.scopes_under(ROOT_SCOPE))
    for scope_id, scope in scopes.items():
        for step_id, step in scope.open.items():
            if live.active and is_held(step):
                visit = Visit.reopened(live, scope_id, live.scope(scope_id), step_id, step)
                attempts.succeed(visit, None if step.fixed_output == visit.payload else step.fixed_output, step.next)
    advance(live, *scopes)


def _request_slot(live: LiveRun, concurrency: Concurrency) -> None:
    workflow, work = live.workflow, live.work
    visit = Visit(live, ROOT_SCOPE, live.scope(ROOT_SCOPE), workflow.nodes[workflow.start], 0, live.header.input)
    visit.load_input()
    try:
        key = "" if concurrency.key is None else concurrency.key.render_text(visit)
    except NodeError as error:
        ending.end(live, RunStatus.ERROR, failure=Failure(str(error.type), f"concurrency.key: {error.message}"))
        return
    name = compound_key(live.header.workflow, key)
    home, pool, ticket = work.home_of(name), digest(name), work.result.position
    live.emit(SlotRequested(live.id, home, pool, ticket))
    # To skip a retried run would throw away what it has done.
    skip = concurrency.on_limit == "skip" and not live.header.resumed_ms
    work.result.send(home, AcquireSlot(pool, live.id, ticket, concurrency.limit, skip))
