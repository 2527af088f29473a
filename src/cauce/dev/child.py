"""One supervised process."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cauce.dev.data_dir import ProcessStatus

log = logging.getLogger(__name__)

_PAUSES_S = (0, 0.25, 0.25, 0.5, 0.5, 1, 2)
_STEADY_AFTER_S = 5
_STOP_PATIENCE_S = 4


@dataclass
class Child:
    name: str
    address: str
    command: Sequence[str]
    environment: Mapping[str, str]
    spawn_options: Mapping[str, Any] = field(default_factory=dict)
    stop_signal: signal.Signals = signal.SIGTERM
    before_start: Callable[[], None] = lambda: None
    niceness: int = 0
    failures: int = field(default=0, init=False)
    """How often it has given up by itself, as opposed to being killed."""
    _process: asyncio.subprocess.Process | None = field(default=None, init=False)
    _stopping: bool = field(default=False, init=False)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def status(self) -> ProcessStatus:
        return {"name": self.name, "pid": self.pid, "address": self.address}

    async def keep_running(self, changed: Callable[[], None]) -> None:
        """Restart it whenever it ends, less eagerly if it keeps doing so, until `stop`."""
        quick_deaths = 0
        while not self._stopping:
            started = time.monotonic()
            code = await self._run_once(changed)
            if self._stopping:
                return
            self.failures += code > 0
            log.warning("%s %s", self.name, f"exited with code {code}" if code >= 0 else f"got signal {-code}")
            quick_deaths = quick_deaths + 1 if time.monotonic() - started < _STEADY_AFTER_S else 0
            await asyncio.sleep(_PAUSES_S[min(quick_deaths, len(_PAUSES_S) - 1)])

    async def _run_once(self, changed: Callable[[], None]) -> int:
        self.before_start()
        # A group of its own keeps Ctrl-C from it, so that the supervisor can stop things in order.
        self._process = await asyncio.create_subprocess_exec(
            *self.command, env=self.environment, stdin=asyncio.subprocess.DEVNULL, process_group=0, **self.spawn_options
        )
        if self.niceness:
            with suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + self.niceness)
        changed()
        code = await self._process.wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)  # whatever it had started
        self._process = None
        changed()
        return code

    async def stop(self, keeper: asyncio.Task[None]) -> None:
        """End the process, and with it `keeper`, the task that runs `keep_running`."""
        self._stopping = True
        self._send(self.stop_signal, signal.SIGCONT)
        while not (await asyncio.wait([keeper], timeout=_STOP_PATIENCE_S))[0]:
            log.warning("%s did not stop within %d s: killing it", self.name, _STOP_PATIENCE_S)
            self._send(signal.SIGKILL)

    def _send(self, *signals: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            for number in signals:
                if self.pid:
                    os.kill(self.pid, number)
