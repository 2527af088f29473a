"""Plays one run on the real engine, with a script in place of everything outside the run.

Time is virtual: the clock jumps to whatever comes next. Nothing here does I/O, and no job is ever performed.
"""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from random import Random

from cauce.engine.environment import Environment
from cauce.engine.runs.visit import Visit
from cauce.engine.state.parts import parts_before
from cauce.engine.state.tables import timer_due_ms
from cauce.logstream.records import Command, CommandEnqueued, Event, Reply, unfolded
from cauce.offline.machine import LoneMachine
from cauce.offline.script import LAST, Moment, PlayedRun, PlayedStep, Script, Stop, VisitKey, whole_request
from cauce.records import internal
from cauce.records.approvals import TendApproval
from cauce.records.catalog_events import VariableChanged
from cauce.records.codec import CODEC
from cauce.records.commands import CancelRun, PutEntry, PutVariable, StartRun
from cauce.records.family import RejoinChild, StopChild
from cauce.records.flow_events import RoundBegan, RunYielded
from cauce.records.replies import Rejected
from cauce.records.run_events import (
    BlobStored,
    RunEnded,
    RunResponded,
    RunResumed,
    RunStarted,
    StepCompleted,
    StepFailed,
    StepOpened,
)
from cauce.records.sessions import Applicant, ExtendSession, JoinSession
from cauce.records.triggers import StartTriggered
from cauce.records.values import EntryKind, Origin, Parent, Payload, StepRef
from cauce.stream.requests import Request

_AT_ONCE = Moment(0)
_NOBODY = Applicant(StepRef("", 0, 0, 0), ttl_ms=1, length=1_000)


@dataclass(frozen=True, kw_only=True)
class Setting:
    """All that a run begins with."""

    workflow: str
    definition: bytes
    run: str
    input: bytes
    origin: Origin
    started_ms: int
    variables: Mapping[str, bytes | None]
    """Laid over the declared ones; None deletes one."""
    cancelled_ms: int | None = None
    trigger: str = ""
    children: Mapping[str, bytes] = field(default_factory=dict)
    """The definitions of the sub-workflows that the script may leave to the engine."""
    sessions: Mapping[str, Sequence[bytes]] = field(default_factory=dict)
    """The entries that they begin with."""


def play(environment: Environment, setting: Setting, script: Script) -> PlayedRun:
    return _Sandbox(environment, setting, script).play()


class _Sandbox:
    def __init__(self, environment: Environment, setting: Setting, script: Script) -> None:
        environment = copy(environment)
        environment.random, environment.before_visit = Random(setting.run), self._begin_visit
        environment.retry_jitter, environment.fires_triggers = 0, False
        environment.offloads = environment.gathers = False
        self._setting = setting
        self._script = script
        self._now_ms = setting.started_ms
        self._machine = LoneMachine(environment, lambda: self._now_ms)
        self._coming: list[tuple[Moment, int, Command]] = []
        self._arrivals = count()
        self._run = PlayedRun()
        self._steps: dict[int, PlayedStep] = {}
        self._visits: Counter[tuple[str, tuple[int, ...]]] = Counter()
        self._scripted: set[int] = set()
        """The steps whose outcome comes from the script, not from the engine."""
        self._blobs: dict[tuple[str, int], bytes] = {}
        self._children: set[str] = set()
        """The runs of sub-workflows that were started."""
        self._live = {setting.run}
        self._latest: PlayedStep | None = None

    def play(self) -> PlayedRun:
        setting, run = self._setting, self._run
        for command in (
            PutEntry(EntryKind.WORKFLOW, setting.workflow, setting.definition),
            *(PutVariable(setting.workflow, key, value) for key, value in setting.variables.items()),
            *(
                ExtendSession(setting.workflow, key, "seed", _NOBODY, entry)
                for key, entries in setting.sessions.items()
                for entry in entries
            ),
            StartTriggered(
                setting.run, setting.workflow, 0, setting.input, origin=setting.origin, trigger=setting.trigger
            ),
        ):
            if isinstance(reply := self._process(command), Rejected):
                run.refusal = reply.message
                return run
        if setting.cancelled_ms is not None:
            self._schedule(Moment(setting.cancelled_ms, LAST), CancelRun(setting.run))
        while self._coming and self._live and run.stop is None:
            moment, _, command = heapq.heappop(self._coming)
            self._now_ms = max(self._now_ms, moment.at_ms)
            self._process(command)
        return run

    def _process(self, command: Command) -> Reply | None:
        result, _ = self._machine.process(Request(command))
        self._blobs.update(
            ((event.run, event.number), event.json) for event in result.events if type(event) is BlobStored
        )
        for event in unfolded(result.events):
            self._follow(event)
        for id, timer in self._machine.new_timers():
            self._schedule(self._moment_of(timer, timer_due_ms(id)), timer)
        return result.response

    def _schedule(self, moment: Moment | None, command: Command) -> None:
        if moment is not None:
            heapq.heappush(self._coming, (moment, next(self._arrivals), command))

    def _moment_of(self, timer: Command, due_ms: int) -> Moment | None:
        match timer:
            case internal.WakeStep():
                return self._script.wake(self._steps[timer.step.step], due_ms)
            case internal.ExpireRun():
                return self._script.deadline(due_ms)
            case TendApproval():
                return Moment(due_ms, LAST)
            case internal.FreeBlobs():
                return _AT_ONCE
        return None

    def _begin_visit(self, visit: Visit) -> None:
        own = visit.live.id == self._setting.run
        place = visit.node.id if own else f"{visit.live.header.workflow}/{visit.node.id}", visit.path
        step = self._steps[visit.step] = PlayedStep(VisitKey(*place, self._visits[place]))
        step.parts = partial(parts_before, visit.live.tables, visit.ref)
        self._visits[place] += 1
        (self._run.steps if own else self._run.inner_steps).append(step)
        try:
            pin = self._script.pin(step.key)
        except Stop as stop:
            self._stop(step, stop)
            return
        if pin is not None:
            visit.seed = pin.seed
            if pin.now_ms is not None:
                self._now_ms = visit.now_ms = visit.started_ms = visit.live.work.result.now_ms = pin.now_ms

    def _follow(self, event: Event) -> None:
        match event:
            case StepCompleted() | StepFailed():
                self._end_attempt(event)
            case StepOpened():
                self._open(event)
            case RunYielded() if event.scopes:
                self._schedule(_AT_ONCE, internal.ContinueRun(event.run))
            case CommandEnqueued():
                self._pass_on(CODEC.command(event.command))
            case RoundBegan():
                self._steps[event.step].round = event.round
            case RunStarted() | RunResumed():
                self._live.add(event.run)
            case RunEnded():
                self._live.discard(event.run)
        if isinstance(event, VariableChanged) and event.workflow != self._setting.workflow:
            return
        if getattr(event, "run", None) not in self._children:
            self._follow_own(event)

    def _follow_own(self, event: Event) -> None:
        run = self._run
        match event:
            case VariableChanged(key=key, value=None):
                del run.variables[key]
            case VariableChanged(key=key, value=bytes(value)):
                run.variables[key] = value
            case RunResponded() if self._latest is not None:
                run.answer, self._latest.answered = event.answer, True
            case RunEnded():
                run.status, run.output, run.failure = event.status, self._json(event.run, event.output), event.failure
                run.elapsed_ms = self._now_ms - self._setting.started_ms

    def _end_attempt(self, event: StepCompleted | StepFailed) -> None:
        step = self._latest = self._steps[event.step]
        step.input, step.attempt, step.next = self._json(event.run, event.input), event.attempt, event.next
        step.output = None if event.output is None else self._json(event.run, event.output)
        if isinstance(event, StepFailed):
            step.error, step.retrying = event.failure, bool(event.retry_ms)
        else:
            step.error, step.retrying, step.output = None, False, step.output or step.input
        step.finished = not step.retrying

    def _open(self, event: StepOpened) -> None:
        step = self._steps[event.step]
        step.input, step.attempt, step.next = self._json(event.run, event.input), event.attempt, event.next
        step.opened, step.retrying = event, False
        if event.request:
            step.requests.append(whole_request(event.waiting, event.request))
        try:
            outcome = self._script.outcome(step, event)
        except Stop as stop:
            self._stop(step, stop)
            return
        self._scripted.discard(event.step)
        if outcome is not None:
            self._scripted.add(event.step)
            ref = StepRef(event.run, event.scope, event.step, event.attempt)
            self._schedule(outcome.moment, internal.FinishStep(ref, outcome.output, outcome.failure, outcome.retryable))

    def _pass_on(self, command: Command) -> None:
        """What the run asks of its own partition happens. No message reaches it, and only the script's runs start."""
        match command:
            case internal.ApplyToVariable(step=step) | internal.OfferMessage(step=step):
                if step is not None and step.step not in self._scripted:
                    self._schedule(_AT_ONCE, command)
            case JoinSession() | ExtendSession() if not self._left_to_engine(command.applicant.step):
                pass
            case StartRun(origin=Origin(parent=Parent(step=step))) if self._left_to_engine(step):
                if (definition := self._setting.children.get(command.workflow)) is not None:
                    self._schedule(_AT_ONCE, PutEntry(EntryKind.WORKFLOW, command.workflow, definition))
                self._children.add(command.run)
                self._schedule(_AT_ONCE, command)
            case RejoinChild(step=StepRef() as parent) if self._left_to_engine(parent):
                self._schedule(_AT_ONCE, command)
            case StopChild() if command.run in self._children:
                self._schedule(_AT_ONCE, command)
            case StartRun() | RejoinChild() | StopChild() | internal.Subscribe():
                pass
            case _:
                self._schedule(_AT_ONCE, command)

    def _left_to_engine(self, step: StepRef) -> bool:
        return step.step not in self._scripted

    def _stop(self, step: PlayedStep, stop: Stop) -> None:
        self._run.stop = self._run.stop or (step.key, str(stop))

    def _json(self, run: str, payload: Payload) -> bytes:
        return payload if isinstance(payload, bytes) else self._blobs[run, payload]
