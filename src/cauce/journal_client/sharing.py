"""Group commit across partitions: while one call is under way, the appends of the others gather for the next."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from cauce.v1 import journal_pb2 as pb

_MOST_APPENDS = 64
_LONGEST_WAIT_S = 0.02
"""For a call that is slow, perhaps because of one partition alone."""
_ASK_AGAIN_S = 60

Send = Callable[[Sequence[pb.AppendRequest]], Awaitable[Sequence[bool]]]


class NotShared(Exception):
    """The journal is of a release that takes one append to a call."""


class SharedAppends:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._waiting: list[tuple[pb.AppendRequest, asyncio.Future[bool]]] = []
        self._calls: set[asyncio.Task[None]] = set()
        self._timer: asyncio.Handle | None = None
        self._off_until_s = 0.0

    async def commit(self, request: pb.AppendRequest) -> bool:
        """False if it must be sent again by itself, which is safe."""
        if self._off_until_s and time.monotonic() < self._off_until_s:
            return False
        loop = asyncio.get_running_loop()
        committed: asyncio.Future[bool] = loop.create_future()
        self._waiting.append((request, committed))
        if len(self._waiting) >= _MOST_APPENDS:
            self._begin()
        elif self._timer is None:
            self._timer = loop.call_later(_LONGEST_WAIT_S, self._begin) if self._calls else loop.call_soon(self._begin)
        return await committed

    async def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)

    def _begin(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        waiting, self._waiting, self._timer = [each for each in self._waiting if not each[1].done()], [], None
        if waiting:
            self._calls.add(asyncio.create_task(self._call(waiting)))

    async def _call(self, waiting: list[tuple[pb.AppendRequest, asyncio.Future[bool]]]) -> None:
        committed: Sequence[bool] = [False] * len(waiting)
        failure = None
        try:
            committed = await self._send([request for request, _ in waiting])
        except NotShared:
            self._off_until_s = time.monotonic() + _ASK_AGAIN_S
        except Exception as error:
            failure = error
        finally:
            self._calls.discard(asyncio.current_task())
            for (_, outcome), done in zip(waiting, committed, strict=True):
                if not outcome.done():
                    outcome.set_exception(failure) if failure else outcome.set_result(done)
        if self._timer is not None:
            self._timer.cancel()
            # After the partitions that were just answered have had their turn, so that they can join in.
            self._timer = asyncio.get_running_loop().call_soon(self._begin)
