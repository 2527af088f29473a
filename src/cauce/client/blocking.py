"""The blocking client: the async one's operations, over a connection that blocks where that one would suspend.

A coroutine that never suspends ends on its first step, so this needs no event loop and no thread of its own.
"""

import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import grpc

from cauce.client.connection import Connection, Tls
from cauce.client.operations import AsyncClient

P = ParamSpec("P")
T = TypeVar("T")


class _BlockingConnection(Connection):
    _grpc = grpc

    async def _send(self, method: Any, request: Any, **options: Any) -> Any:
        return method(request, **options)

    async def _close(self, channel: Any) -> None:
        channel.close()

    async def _answers(self, call: Any) -> AsyncIterator[Any]:
        for answer in call:
            yield answer

    async def pause(self, seconds: float) -> None:
        time.sleep(seconds)


class _Operations(AsyncClient):
    _connection_type = _BlockingConnection


def _run(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("an operation awaited something other than its connection")


def _blocking(
    operation: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(operation)
    def method(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run(operation(client._operations, *args, **kwargs))

    return method


def _iterating(
    operation: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["Client", P], Iterator[T]]:
    @wraps(operation)
    def method(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = operation(client._operations, *args, **kwargs)
        try:
            with suppress(StopAsyncIteration):
                while True:
                    yield _run(anext(items))
        finally:
            _run(items.aclose())

    return method


class Client:
    """AsyncClient, without the awaiting. Threads may share one."""

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout_s: float = 30,
        namespace: str | None = None,
    ) -> None:
        self._operations = _Operations(address, token=token, tls=tls, timeout_s=timeout_s, namespace=namespace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = _blocking(AsyncClient.close)
    deploy = _blocking(AsyncClient.deploy)
    start = _blocking(AsyncClient.start)
    run = _blocking(AsyncClient.run)
    result = _blocking(AsyncClient.result)
    get_run = _blocking(AsyncClient.get_run)
    watch_run = _iterating(AsyncClient.watch_run)
    list_runs = _iterating(AsyncClient.list_runs)
    count_runs = _blocking(AsyncClient.count_runs)
    list_failures = _blocking(AsyncClient.list_failures)
    list_steps = _iterating(AsyncClient.list_steps)
    cancel = _blocking(AsyncClient.cancel)
    retry = _blocking(AsyncClient.retry)
    pause = _blocking(AsyncClient.pause)
    resume = _blocking(AsyncClient.resume)
    migrate = _blocking(AsyncClient.migrate)
    backfill = _blocking(AsyncClient.backfill)
    start_operation = _blocking(AsyncClient.start_operation)
    get_operation = _blocking(AsyncClient.get_operation)
    stop_operation = _blocking(AsyncClient.stop_operation)
    list_operations = _iterating(AsyncClient.list_operations)
    list_operation_runs = _iterating(AsyncClient.list_operation_runs)
    publish = _blocking(AsyncClient.publish)
    list_approvals = _iterating(AsyncClient.list_approvals)
    get_approval = _blocking(AsyncClient.get_approval)
    approve = _blocking(AsyncClient.approve)
    reject = _blocking(AsyncClient.reject)
    upload = _blocking(AsyncClient.upload)
    download = _iterating(AsyncClient.download)
    rows = _iterating(AsyncClient.rows)
