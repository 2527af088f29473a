"""What comes between a run's start, or its retry, and its first step.

In order: a deadline, a slot of its `concurrency`, one of its `throttle`, the end of a pause, and its memory. The
throttle follows the wait for a slot, which would otherwise bunch together the runs that it had spread out.
"""

from cauce.engine.runs import attempts, ending
from cauce.engine.runs.execution import advance
from cauce.engine.runs.held import is_held
from cauce.engine.runs.live import LiveRun
from cauce.engine.runs.visit import Visit
from cauce.engine.state.tables import digest
from cauce.engine.work import Work
from cauce.records.admission import AskSlot, PoolTerms, ThrottleRequested
from cauce.records.flow_events import DeadlineSet, RunYielded, SlotRequested
from cauce.records.internal import AcquireSlot, LoadMemory, ReleaseSlot
from cauce.records.routing import compound_key
from cauce.records.run_events import RunAdmitted
from cauce.records.values import ROOT_SCOPE, EntryKind, Failure, RunStatus
from cauce.workflow.definition.options import USUAL_PRIORITY, WorkflowOptions
from cauce.workflow.errors import NodeError


def must_queue(work: Work, lane: str, options: WorkflowOptions) -> bool:
    return bool(options.concurrency or options.throttle) or work.tables.is_paused(EntryKind.WORKFLOW, lane)


def admit(live: LiveRun) -> None:
    options = live.workflow.options
    if options.timeout_ms:
        live.emit(DeadlineSet(live.id, live.work.result.now_ms + options.timeout_ms))
    if live.active:
        proceed(live)
    elif options.concurrency or options.throttle:
        _ask(live, throttles=options.concurrency is None)
    else:
        begin(live)


def take_slot(live: LiveRun, throttles: bool) -> None:
    if not throttles and live.workflow.options.throttle:
        _ask(live, throttles=True)
    else:
        begin(live)


def begin(live: LiveRun) -> None:
    """A queued run has passed its limits. While its workflow is paused it waits for a turn, and comes here again."""
    work, run = live.work, live.header
    if live.tables.is_paused(EntryKind.WORKFLOW, run.lane):
        live.emit(RunYielded(live.id, (ROOT_SCOPE,), work.result.now_ms))
        return
    if run.runnable:
        live.emit(RunYielded(live.id, (), 0))
    if run.throttle is not None:
        work.result.send(run.throttle.home, ReleaseSlot(run.throttle.pool, live.id))
    live.emit(RunAdmitted(live.id))
    proceed(LiveRun(work, live.id, live.workflow))


def pool_terms(workflow: str, version: int, options: WorkflowOptions, throttles: bool) -> PoolTerms:
    if throttles and options.throttle is not None:
        return PoolTerms(workflow, version, True, options.throttle.limit, options.throttle.per_ms)
    return PoolTerms(
        workflow, version, throttles, options.concurrency.limit if options.concurrency and not throttles else 0
    )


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


def _ask(live: LiveRun, throttles: bool) -> None:
    workflow, work, run = live.workflow, live.work, live.header
    options = workflow.options
    stage = options.throttle if throttles else options.concurrency
    visit = Visit(live, ROOT_SCOPE, live.scope(ROOT_SCOPE), workflow.nodes[workflow.start], 0, run.input)
    input = visit.load_input()
    if options.batch is not None and isinstance(input, list) and input:
        visit.input = input[0]  # As for the batch's own key.
    place = "throttle.key: " if throttles else "concurrency.key: "
    try:
        key, place = "" if stage is None or stage.key is None else stage.key.render_text(visit), "priority: "
        priority = USUAL_PRIORITY if options.priority is None else options.priority.render(visit)
    except NodeError as error:
        ending.end(live, RunStatus.ERROR, failure=Failure(str(error.type), place + error.message.removeprefix(place)))
        return
    name = ("throttle " if throttles else "") + compound_key(run.workflow, key)
    home, pool, ticket = work.home_of(name), digest(name), work.result.position
    live.emit((ThrottleRequested if throttles else SlotRequested)(live.id, home, pool, ticket))
    terms = pool_terms(run.workflow, run.version, options, throttles)
    # To skip a retried run would throw away what it has done, and a backfill is asked for all at once.
    skip = (
        not throttles
        and options.concurrency is not None
        and options.concurrency.on_limit == "skip"
        and not (run.resumed_ms or run.backfilled)
    )
    if live.tables.level < AskSlot.format_level:
        work.result.send(home, AcquireSlot(pool, live.id, ticket, terms.limit, skip))
    else:
        work.result.send(home, AskSlot(pool, live.id, ticket, terms, priority, skip))
