"""Serves the work of `task` nodes."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

import grpc

from cauce.client.connection import Connection, Tls
from cauce.client.delivery import Handler
from cauce.client.subscription import Subscription

H = TypeVar("H", bound=Handler)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _WorkerConnection(Connection):
    """Awaits the futures of gRPC's threads. A worker may have an event loop of its own, and grpc.aio wants only one."""

    _grpc = grpc

    async def _send(self, method: Any, request: Any, **options: Any) -> Any:
        call = method.future(request, **options)
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()
        call.add_done_callback(lambda _: ended.set_result(None))
        try:
            await asyncio.wrap_future(ended)
        finally:
            call.cancel()
        return call.result()

    async def _close(self, channel: Any) -> None:
        channel.close()


class Worker:
    """Takes the same arguments as a client.

    `run()` and `await serve()` serve until `stop()`. `with worker` serves on a thread, and `async with worker` on
    the current event loop, until the block ends. Each then waits for the tasks in hand. A worker serves once.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout_s: float = 30,
        namespace: str | None = None,
    ) -> None:
        self._gateway = _WorkerConnection(address, token, tls, timeout_s, namespace)
        self._subscriptions: dict[str, Subscription] = {}
        self._stop: Future[None] = Future()
        self._started = False

    def task(self, task_type: str, *, concurrency: int = 10, lease_s: float = 30) -> Callable[[H], H]:
        """Make a function, async or not, the handler of a task type. What it returns is the node's output.

        The lease is renewed while the handler runs, so `lease_s` only sets how soon a dead worker is replaced.
        """
        if not isinstance(task_type, str):
            raise TypeError('name the task type, as in @worker.task("resize")')
        if concurrency < 1 or not 1 <= lease_s <= 86_400:
            raise ValueError("concurrency must be at least 1, and lease_s from 1 to 86,400")

        def register(handler: H) -> H:
            if self._started:
                raise RuntimeError("add handlers before the worker starts")
            if task_type in self._subscriptions:
                raise ValueError(f"the task type {task_type!r} has a handler already")
            self._subscriptions[task_type] = Subscription(task_type, handler, concurrency, lease_s)
            return handler

        return register

    def run(self) -> None:
        """Serve until `stop()`, SIGINT or SIGTERM. A second signal ends the process at once."""
        with self._stopped_by_signals():
            asyncio.run(self.serve())

    async def serve(self) -> None:
        """Serve until `stop()`. Raises AccessDenied if the token is refused. Cancelling it abandons the tasks."""
        self._begin()
        await self._serve()

    def stop(self) -> None:
        """Take no more tasks. Any thread may call this."""
        with suppress(InvalidStateError):
            self._stop.set_result(None)

    def __enter__(self) -> Self:
        self._begin()
        thread = ThreadPoolExecutor(1, "cauce-worker")
        self._on_thread = thread.submit(asyncio.run, self._serve())
        thread.shutdown(wait=False)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._on_thread.result()

    async def __aenter__(self) -> Self:
        self._begin()
        self._on_loop = asyncio.create_task(self._serve())
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        await self._on_loop

    def _begin(self) -> None:
        if not self._subscriptions:
            raise RuntimeError("the worker has no handler: add one with @worker.task(TYPE)")
        if self._started:
            raise RuntimeError("a worker serves only once: make a new one")
        self._started = True

    async def _serve(self) -> None:
        try:
            async with asyncio.TaskGroup() as deliveries:
                polls = (each.poll(self._gateway, deliveries) for each in self._subscriptions.values())
                waits: list[asyncio.Future[Any]] = [asyncio.wrap_future(self._stop), *map(asyncio.create_task, polls)]
                try:
                    ended, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for wait in waits:
                        wait.cancel()
                    await asyncio.gather(*waits, return_exceptions=True)
        finally:
            await self._gateway.close()
        for wait in ended:
            wait.result()

    @contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        def on_signal(*_: object) -> None:
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            self.stop()

        on_main_thread = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, on_signal) for number in _STOP_SIGNALS if on_main_thread}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
