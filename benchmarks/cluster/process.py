"""One process of the cluster, and what can be done to it. Nothing restarts it unasked."""

import asyncio
import math
import signal
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from benchmarks.cluster.clocks import Clock, forget_libfaketime
from benchmarks.cluster.network import Host

_START_ATTEMPTS = 30
_POLL_S = 0.05
_MIB = 1024 * 1024


@dataclass
class Spell:
    """A stretch of the true wall clock."""

    since_s: float = field(default_factory=time.time)
    until_s: float = math.inf

    def end(self, lingering_s: float = 0) -> None:
        self.until_s = time.time() + lingering_s


@dataclass(eq=False)
class Process:
    service: str
    address: str
    command: Sequence[str]
    environment: Mapping[str, str]
    log: Path
    is_ready: Callable[[int], Awaitable[bool]]
    """Gets the process id."""
    spawn_options: Mapping[str, Any] = field(default_factory=dict)
    before_start: Callable[[], None] = lambda: None
    host: Host = field(default_factory=Host)
    clock: Clock | None = None
    delays: list[Spell] = field(default_factory=list, init=False)
    """When what it sent may have been held back."""
    skews: list[Spell] = field(default_factory=list, init=False)
    """The times that its clock showed while it was wrong, and the true ones."""
    _frozen: Spell | None = field(default=None, init=False)
    _running: psutil.Popen | None = field(default=None, init=False)

    @property
    def name(self) -> str:
        return self.log.stem

    @property
    def memory_mib(self) -> float:
        assert self._running is not None
        return self._running.memory_info().rss / _MIB

    def check_alive(self) -> None:
        if self._running is not None and (code := self._running.poll()) is not None:
            raise RuntimeError(f"{self.name} ended by itself with code {code}: see {self.log}")

    async def start(self) -> None:
        """Return once it is ready. It may give up while Postgres is away, and Postgres while old backends linger."""
        for _ in range(_START_ATTEMPTS):
            self.before_start()
            with self.log.open("ab") as log, self.host.entered():
                self._running = running = psutil.Popen(
                    list(self.command),
                    env={**self.environment, **(self.clock.environment if self.clock else {})},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    **self.spawn_options,
                )
            while running.poll() is None:
                if await self.is_ready(running.pid):
                    return
                await asyncio.sleep(_POLL_S)
            forget_libfaketime(running.pid)
            await asyncio.sleep(0.2)
        raise RuntimeError(f"{self.name} does not start: see {self.log}")

    async def kill(self) -> None:
        self._signal_family(signal.SIGKILL)
        await self.stop(signal.SIGKILL)

    async def terminate(self) -> None:
        if code := await self.stop(signal.SIGTERM):
            raise RuntimeError(f"{self.name} answered SIGTERM with code {code}: see {self.log}")

    async def stop(self, number: signal.Signals) -> int | None:
        """Its exit code, if it had been started."""
        if self._running is None:
            return None
        with suppress(psutil.NoSuchProcess):
            self._running.send_signal(number)
        while (code := self._running.poll()) is None:
            await asyncio.sleep(_POLL_S)
        forget_libfaketime(self._running.pid)
        self._running = None
        return int(code)

    def freeze(self) -> None:
        self._frozen = self.begin_delay()
        self._signal_family(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_family(signal.SIGCONT)
        if self._frozen:
            self._frozen.end()
            self._frozen = None

    def begin_delay(self) -> Spell:
        self.delays.append(delay := Spell())
        return delay

    @contextmanager
    def skewed(self, offset_s: float) -> Iterator[None]:
        assert self.clock is not None
        self.skews.append(skew := Spell(time.time() + min(offset_s, 0)))
        self.clock.set(offset_s)
        yield
        self.clock.set(0)
        skew.end(lingering_s=max(offset_s, 0))

    def _signal_family(self, number: signal.Signals) -> None:
        """Each of Postgres's backends has a process group of its own, so they are found by descent."""
        if self._running is None or self._running.poll() is not None:
            return
        self._running.suspend()  # so that it starts no child meanwhile
        for member in (*self._running.children(recursive=True), self._running):
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)
