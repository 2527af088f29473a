"""The engine's state machine with no journal and no workers: its caller gives it every command."""

from collections.abc import Sequence
from typing import Any

from cauce.effects.capacity import Grant
from cauce.effects.runner import Secrets
from cauce.engine.environment import Environment
from cauce.engine.processor import EngineProcessor
from cauce.engine.state.values import Job
from cauce.engine.workers.jobs import Executor
from cauce.logstream.records import NEWEST_LEVEL, RaiseLevel
from cauce.records.codec import CODEC
from cauce.records.internal import Timer
from cauce.records.routing import CATALOG_PARTITION
from cauce.stream.agenda import Agenda
from cauce.stream.config import StreamConfig
from cauce.stream.machine import StateMachine
from cauce.stream.processor import Clock
from cauce.stream.requests import Request
from cauce.stream.state import State

# A script may move the clock by days between two steps, which is no reason to yield.
_CONFIG = StreamConfig(slice_ms=2**62)


class _Unplugged:
    """Takes the place of the two ways out of an engine."""

    async def send(self, sender: int, receiver: int, first_sequence: int, commands: Sequence[bytes]) -> int:
        raise AssertionError("the sandbox runs no workers")

    async def perform(self, job: Job, secrets: Secrets, grant: Grant) -> bytes:
        raise AssertionError("the sandbox runs no workers")


class _Timers(Agenda[Timer]):
    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name, Timer, 0, lambda: None)
        self.created: list[str] = []

    def create(self, id: str, value: Timer) -> None:
        super().create(id, value)
        self.created.append(id)


class LoneMachine(StateMachine):
    def __init__(self, environment: Environment, clock: Clock) -> None:
        unplugged = _Unplugged()
        processor = EngineProcessor(environment, Executor(unplugged.perform, 0))
        super().__init__(CATALOG_PARTITION, 1, CODEC, [processor], unplugged, _CONFIG, clock, lambda: None)
        self.state.complete = True
        self.process(Request(RaiseLevel(NEWEST_LEVEL)))

    def agenda(self, name: str, value_type: Any, level: int = 1) -> Agenda[Any]:
        if value_type != Timer:
            return super().agenda(name, value_type, level)
        self._timers = _Timers(self.state, name)
        return self._timers

    def new_timers(self) -> list[tuple[str, Timer]]:
        """Those set since the last call, and still pending."""
        ids, self._timers.created = self._timers.created, []
        return [(id, timer) for id in ids if (timer := self._timers.get(id)) is not None]
