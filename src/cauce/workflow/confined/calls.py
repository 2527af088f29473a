"""Calls a task in a confined process. Processes start when first needed, one for each thread that calls at once."""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, Generic, NamedTuple, TypeVar

from cauce.workflow.confined.worker import Finished, Task
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits

T = TypeVar("T")

_MAIN = "from cauce.workflow.confined.worker import main; main()"
_FROZEN_AFTER_S = 30


class Outcome(NamedTuple, Generic[T]):
    answer: T
    spent_s: float


class _Process:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-S", "-P", "-c", _MAIN],
                stdin=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,
            )

    def end(self) -> int:
        self.process.kill()
        self.connection.close()
        return self.process.wait()


_idle: list[_Process] = []


def call_confined(what: str, limits: Limits, task: Task[T], *arguments: Any) -> Outcome[T]:
    """Blocks until the task's last answer. Raises NodeError, about `what`, if it gave none in time."""
    worker, limit_s = _take(), limits.max_check_seconds
    answers: list[Any] = []
    finished = None
    try:
        with suppress(EOFError, ConnectionError):
            worker.connection.send((task, limit_s, arguments))
            while not finished and worker.connection.poll(_FROZEN_AFTER_S + 5 * limit_s):
                if isinstance(message := worker.connection.recv(), Finished):
                    finished = message
                else:
                    answers.append(message)
    finally:
        exit_code = 0 if finished else worker.end()
    if finished:
        _idle.append(worker)
        if finished.error:
            raise finished.error
        return Outcome(answers[-1], finished.spent_s)
    if exit_code > 0:
        raise RuntimeError(f"the process for {task.__name__} exited with {exit_code}")
    if answers:
        return Outcome(answers[-1], limit_s)
    raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{what} takes more seconds than {limits.describe('max_check_seconds')}")


def _take() -> _Process:
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.end()
        return worker
    return _Process()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()
