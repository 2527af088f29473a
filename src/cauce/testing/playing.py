"""Plays a test case: its canned results are the script."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from copy import copy
from functools import partial
from itertools import count
from urllib.parse import quote

from cauce.credentials.keyring import Keyring
from cauce.credentials.redaction import redact_request
from cauce.engine.environment import Environment
from cauce.file_store.ids import is_id
from cauce.offline.places import place
from cauce.offline.sandbox import Setting, play
from cauce.offline.script import (
    LAST,
    NO_ANSWER,
    Moment,
    Outcome,
    Pin,
    PlayedRun,
    PlayedStep,
    Stop,
    VisitKey,
    asks_a_model,
    is_own_work,
    is_paged,
)
from cauce.records.approvals import APPROVAL_LINK
from cauce.records.failures import failure_of
from cauce.records.run_events import StepOpened
from cauce.records.values import Failure, Origin, WaitKind
from cauce.testing.cases import Case, Result
from cauce.testing.store import CaseStore
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Shape
from cauce.workflow.templates import to_text
from cauce.workflow.trigger import Timed
from cauce.workflow.values import Json, dumps, loads
from cauce.workflow.wording import show

_DETACHED_CHILD = {"workflowId": "00000000-0000-7000-8000-000000000001"}
_PAGE_FIELDS = {"headers", "status", "url"}


class _ReadableLinks(Keyring):
    def __init__(self) -> None:
        super().__init__({"test": bytes(32)})

    def link_token(self, purpose: str | None, value: Json) -> str:
        """`KEY/CHOICE` or, for an `approval` node, its recipient."""
        parts = [value[1] or "anyone"] if purpose == APPROVAL_LINK else value[:2]
        return "/".join(quote(part, safe="") for part in parts)


def environment_for(case: Case, base: Environment) -> Environment:
    """Nothing comes from the machine, so a test goes the same way everywhere."""
    environment = copy(base)
    environment.env, environment.keyring, environment.public_url = case.env, _ReadableLinks(), "https://cauce.example"
    return environment


def play_case(environment: Environment, workflow: Workflow, case: Case, others: Iterable[Workflow] = ()) -> PlayedRun:
    """`others` may be started as sub-workflows."""
    children = {each.name: each.stored() for each in (*others, workflow)}
    trigger = workflow.triggers.get(case.trigger or "")
    timed = (
        trigger is not None and isinstance(trigger.type.fires, Timed) and "scheduled_ms" not in case.model_fields_set
    )
    request = case.request and case.request.model_dump()
    if request:
        request["headers"] = {name.lower(): value for name, value in request["headers"].items()}
    store = CaseStore(environment.limits)
    setting = Setting(
        workflow=workflow.name,
        definition=workflow.stored(),
        run=case.run_id,
        input=store.fitted(trigger.usual_input if trigger and "input" not in case.model_fields_set else case.input),
        origin=Origin(dumps(request), scheduled_ms=case.scheduled_ms or (case.now_ms if timed else 0)),
        started_ms=case.now_ms,
        trigger=case.trigger or "",
        variables={key: dumps(value) for key, value in case.variables.items()},
        cancelled_ms=None if case.cancel_after_ms is None else case.now_ms + case.cancel_after_ms,
        children=children,
        sessions={key: list(map(dumps, exchanges)) for key, exchanges in case.sessions.items()},
    )
    played = play(environment, setting, _Canned(environment, case, children, store))
    store.open_up(played)
    return played


class _Canned:
    def __init__(self, environment: Environment, case: Case, children: Collection[str], store: CaseStore) -> None:
        self._store = store
        self._children = children
        self._environment = environment
        self._case = case
        self._used: Counter[str] = Counter()
        self._current: dict[PlayedStep, Result] = {}

    def pin(self, key: VisitKey) -> Pin | None:
        visits = self._case.visits.get(place(key.node, key.path), [])
        return Pin(visits[key.earlier].now_ms, visits[key.earlier].seed) if key.earlier < len(visits) else None

    def outcome(self, step: PlayedStep, opened: StepOpened) -> Outcome | None:
        waiting = opened.waiting
        is_own = is_own_work(waiting.kind, step.round) or ("join" in _asked(opened) and self._is_local(opened))
        if not is_own and (result := self._take(step)) is not None:
            self._current[step] = result
            return self._canned(step, opened, result)
        if self._is_local(opened):
            return self._perform(opened, Moment(opened.started_ms))
        return _by_default(step, opened, self._children)

    def _canned(self, step: PlayedStep, opened: StepOpened, result: Result) -> Outcome | None:
        waiting = opened.waiting
        moment = Moment(result.at_ms or opened.started_ms + result.after_ms, result.order)
        if waiting.kind is WaitKind.EFFECT and (result.timeout or result.after_ms > opened.timeout_ms):
            failure = Failure(ErrorType.TIMEOUT, f"no result within {opened.timeout_ms / 1000:g} s")
            return Outcome(Moment(opened.started_ms + opened.timeout_ms), failure=failure, retryable=True)
        if result.timeout and not waiting.due_ms:
            raise Stop("its result is a timeout, but the node has no `timeout`")
        if result.timeout or result.pending or waiting.kind is WaitKind.LOOP:
            return NO_ANSWER
        if error := result.error:
            failure = Failure(error.type, error.message, details=dumps(error.details))
            return Outcome(moment, failure=failure, retryable=error.retryable)
        if result.run and waiting.kind is WaitKind.CHILD:
            if waiting.name not in self._children:
                raise Stop(_no_file_for(waiting.name))
            return None
        if result.run and (waiting.kind, waiting.name) != (WaitKind.EFFECT, "code"):
            raise Stop("only a `code` or `subworkflow` node can have `run: true`, since a test touches nothing outside")
        if result.run:
            return self._perform(opened, moment)
        if result.is_turn:
            return Outcome(moment, dumps(_turn(result, step)))
        return _outcome_of(partial(self._given, result, opened), moment)

    def wake(self, step: PlayedStep, due_ms: int) -> Moment | None:
        result = None if step.retrying else self._current.get(step)
        if result is None or not (result.at_ms or result.pending):
            return Moment(due_ms, LAST)
        return Moment(result.at_ms, result.order) if result.timeout and result.at_ms else None

    def deadline(self, due_ms: int) -> Moment | None:
        return Moment(due_ms, LAST)

    def _take(self, step: PlayedStep) -> Result | None:
        """From the innermost iteration that has results of its own. A single one serves every attempt."""
        node, path = step.key.node, step.key.path
        for where in (place(node, path[:depth]) for depth in range(len(path), -1, -1)):
            if results := self._case.results.get(where):
                self._used[where] += 1
                if 1 < len(results) < self._used[where]:
                    raise Stop(f"its {len(results)} canned results are used up")
                return results[min(self._used[where], len(results)) - 1]
        return None

    def _given(self, result: Result, opened: StepOpened) -> bytes:
        """A node that streams is given what it would be without, and keeps that in the store."""
        output, asked = _output(result, opened), _asked(opened)
        if "paging" in asked and not _is_kept(output):
            return self._store.keep_page(asked, _page(result, asked))
        if asked.get("stream") and isinstance(output, list):
            return self._store.dataset_of(output)
        return self._store.fitted(output)

    def _is_local(self, opened: StepOpened) -> bool:
        """Whether it is an effect that needs only the test's own store."""
        if opened.waiting.kind is not WaitKind.EFFECT or not self._store.has_all(opened.request):
            return False
        module = self._environment.modules[opened.waiting.name]
        return module.offloads or module.shape is Shape.LOOP or "join" in _asked(opened)

    def _perform(self, opened: StepOpened, moment: Moment) -> Outcome:
        module = self._environment.modules[opened.waiting.name]
        return _outcome_of(partial(self._store.perform, module, opened.request, opened.timeout_ms), moment)


def _outcome_of(work: Callable[[], bytes], moment: Moment) -> Outcome:
    try:
        return Outcome(moment, work())
    except NodeError as error:
        return Outcome(moment, failure=failure_of(error), retryable=error.retryable)


def _asked(opened: StepOpened) -> dict[str, Json]:
    asked = loads(opened.request) if opened.waiting.kind is WaitKind.EFFECT else None
    return asked if isinstance(asked, dict) else {}


def _is_kept(output: Json) -> bool:
    """As an exported test has it."""
    return isinstance(output, dict) and is_id(output.get("dataset"))


def _turn(result: Result, step: PlayedStep) -> Json:
    if not asks_a_model(request := step.requests[-1] if step.requests else b"null"):
        raise Stop(f"its result is a model's turn, but it asked for {show(loads(request))}")
    ids = (f"call_{step.key.earlier}_{number}" for number in count())
    calls = [{"id": next(ids), "name": name, "arguments": arguments} for name, arguments in result.calls]
    return {"text": to_text(result.says), "calls": calls}


def _output(result: Result, opened: StepOpened) -> Json:
    if is_paged(opened.request):
        return _page(result, loads(opened.request))
    if (stray := sorted(_PAGE_FIELDS & result.model_fields_set)) and "paging" not in _asked(opened):
        raise Stop(f"its result has `{stray[0]}`, which is only for a node with `paginate`")
    return result.output


def _page(result: Result, request: Json) -> Json:
    headers = {name.lower(): value for name, value in result.headers.items()}
    url = result.url or request["url"].partition("?")[0]
    return {"status": result.status, "headers": headers, "body": result.output, "url": url}


def _no_file_for(workflow: str) -> str:
    return f"no valid file beside the test holds the workflow {show(workflow)}"


def _by_default(step: PlayedStep, opened: StepOpened, children: Collection[str]) -> Outcome | None:
    waiting = opened.waiting
    if not waiting.kind.needs_the_world:
        return None
    if waiting.kind is WaitKind.CHILD and not waiting.key:
        id = loads(opened.request).get("id")
        return Outcome(
            Moment(opened.started_ms), dumps({"workflowId": id, "existing": False} if id else _DETACHED_CHILD)
        )
    if waiting.kind is WaitKind.CHILD:
        if waiting.name in children:
            return None
        raise Stop(f"it has no canned result under `results`, and {_no_file_for(waiting.name)}")
    example = "{run: true}" if (waiting.kind, waiting.name) == (WaitKind.EFFECT, "code") else "{output: …}"
    example = "{says: …}" if asks_a_model(opened.request) else example
    asked = show(redact_request(loads(step.requests[-1])))
    raise Stop(f"it has no canned result for {asked}; add `{step.key.node}: {example}` under `results`")
