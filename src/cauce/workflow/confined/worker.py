"""The confined process. It takes calls on its standard input, and ends when that closes."""

import gc
import signal
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Finished(NamedTuple):
    spent_s: float
    error: Exception | None


class Timer:
    """Counts processor time, so a busy machine changes no outcome. Nothing handles its signal, which kills."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s

    def restart(self, times: int = 1) -> None:
        """A task calls this once it has read its arguments, which takes no longer than it would anywhere else."""
        if self._limit_s:
            signal.setitimer(signal.ITIMER_PROF, times * self._limit_s)


NO_TIMER = Timer(0)
"""For a task that is known to be quick, and so runs in its caller's process."""

Task = Callable[..., Iterator[T]]
"""Takes a Timer first. It yields ever better answers, so that there may be one even if its time runs out."""


def _serve(connection: Connection) -> None:
    while True:
        task, limit_s, arguments = connection.recv()
        began_s, failure = time.process_time(), None
        answers: Iterator[Any] = task(Timer(limit_s), *arguments)
        try:
            for answer in answers:
                connection.send(answer)
        except Exception as error:
            failure = RuntimeError(f"{task.__name__} raised {error!r}")
        signal.setitimer(signal.ITIMER_PROF, 0)
        del arguments, answers
        connection.send(Finished(time.process_time() - began_s, failure))
        gc.collect(0)


def main() -> None:
    # Left on, the collector would go over a large input again and again while it is decoded.
    gc.disable()
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    _serve(Connection(0))
