"""Follows the events of an in-memory engine: tells them as lines, and notices when nothing more can happen."""

import asyncio
from collections.abc import Callable

from cauce.logstream.records import CommandEnqueued, CommandReceived, Event, unfolded
from cauce.offline.places import place
from cauce.offline.script import is_paged
from cauce.records.flow_events import RoundBegan, RunYielded, SequelSet
from cauce.records.run_events import (
    RunEnded,
    RunResponded,
    RunStarted,
    StepCompleted,
    StepFailed,
    StepInterrupted,
    StepOpened,
    Traced,
)
from cauce.records.values import WaitKind
from cauce.stream.result import ProcessingResult
from cauce.workflow.wording import show, show_duration


class Progress:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self.over = asyncio.Event()
        """Every run has ended, children included, or there is an `obstacle`."""
        self.obstacle = ""
        self._tell = tell
        self._prefixes: dict[str, str] = {}
        """Of the lines about each live run."""
        self._open: dict[int, StepOpened | StepFailed] = {}
        self._numbers: dict[int, int] = {}
        self._rounds: dict[int, str] = {}
        """What to call each open step that will not finish its node."""
        self._yielded: set[str] = set()
        self._in_transit = 0
        self._started = False

    def __call__(self, result: ProcessingResult) -> None:
        for event in unfolded(result.events):
            if line := self._describe(event, result.now_ms):
                self._tell(self._prefixes.get(getattr(event, "run", ""), "") + line)
            self._follow(event)
        if self._started and not (self._in_transit or self._yielded):
            self.obstacle = self.obstacle or self._deadlock()
            if self.obstacle or not self._prefixes:
                self.over.set()

    def _count_rounds(self, event: Event) -> None:
        if type(event) is RoundBegan:
            self._numbers[event.step] = event.round
        elif type(event) is SequelSet:
            opened = self._open[step := event.step.step]
            noun = "page" if isinstance(opened, StepOpened) and is_paged(opened.request) else "round"
            self._rounds[step] = f"{noun} {self._numbers.get(step, 1)}"
        elif type(event) is StepCompleted:
            self._numbers.pop(event.step, None)
            self._rounds.pop(event.step, None)

    def _follow(self, event: Event) -> None:
        self._count_rounds(event)
        match event:
            case RunStarted():
                self._prefixes[event.run] = f"{event.workflow}: " if self._started else ""
                self._started = True
            case RunEnded():
                del self._prefixes[event.run]
                self._yielded.discard(event.run)
            case RunYielded():
                (self._yielded.add if event.scopes else self._yielded.discard)(event.run)
            case StepOpened() if event.waiting.kind is WaitKind.TASK:
                self.obstacle = f"{event.node} offers the task {show(event.waiting.name)}, which needs a worker"
                self.over.set()
            case StepOpened() if event.waiting.kind is WaitKind.APPROVAL:
                self.obstacle = f"{event.node} asks a person, who needs a server to answer"
                self.over.set()
            case StepOpened() | StepFailed() if isinstance(event, StepOpened) or event.retry_ms:
                self._open[event.step] = event
            case StepCompleted() | StepFailed() | StepInterrupted():
                self._open.pop(event.step, None)
            case CommandEnqueued() | CommandReceived():
                self._in_transit += 1 if isinstance(event, CommandEnqueued) else -1

    def _deadlock(self) -> str:
        stuck = ""
        for step in self._open.values():
            if isinstance(step, StepFailed) or step.waiting.due_ms or step.waiting.kind is WaitKind.EFFECT:
                return ""
            if step.waiting.kind is WaitKind.MESSAGE:
                stuck = f"{step.node} waits for the message {show(step.waiting.name)}, which nothing here can publish"
        return stuck

    def _describe(self, event: Event, now_ms: int) -> str:
        match event:
            case StepCompleted():
                took = f" in {show_duration(now_ms - event.started_ms)}" if event.started_ms else ""
                round = f"{self._rounds[event.step]} " if event.step in self._rounds else ""
                return f"{place(event.node, event.path)}: {round}done{took}"
            case StepFailed(failure=failure):
                retry = f"; trying again in {show_duration(event.retry_ms - now_ms)}" if event.retry_ms else ""
                return f"{place(event.node, event.path)}: {failure.type}: {failure.message}{retry}"
            case StepOpened(waiting=waiting) if waiting.kind is WaitKind.TIMER:
                return f"{place(event.node, event.path)}: sleeping for {show_duration(waiting.due_ms - now_ms)}"
            case StepOpened(waiting=waiting) if waiting.kind is WaitKind.MESSAGE and waiting.due_ms:
                return f"{place(event.node, event.path)}: waiting for up to {show_duration(waiting.due_ms - now_ms)}"
            case Traced():
                return f"{event.node}: {event.level} {event.message}"
            case RunResponded():
                return f"answered the caller with {event.answer.status}"
        return ""
