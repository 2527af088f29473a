"""`cauce.v1.JournalService`: translates calls, and decides nothing."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import aclosing
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

import grpc

from cauce.journal.metrics import ERRORS
from cauce.journal_client import wire
from cauce.journal_client.errors import InvalidRequest, JournalError
from cauce.journal_client.reading import read_pages
from cauce.journal_client.store import Store
from cauce.journal_client.stored import StoredJournal
from cauce.v1 import journal_pb2 as pb
from cauce.v1.journal_pb2_grpc import JournalServiceServicer

Context = grpc.aio.ServicerContext[Any, Any]
Request = TypeVar("Request")
Reply = TypeVar("Reply")

_DEFAULT_SCAN_LIMIT = 1000


async def _abort(context: Context, error: JournalError) -> NoReturn:
    ERRORS.labels(type(error).__name__).inc()
    await context.abort(*wire.encode_error(error))


def _unary(
    method: Callable[["Servicer", Request], Awaitable[Reply]],
) -> Callable[["Servicer", Request, Context], Coroutine[Any, Any, Reply]]:
    @wraps(method)
    async def handle(self: "Servicer", request: Request, context: Context) -> Reply:
        try:
            return await method(self, request)
        except JournalError as error:
            await _abort(context, error)

    return handle


class Servicer(JournalServiceServicer):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._journal = StoredJournal(store)
        self._idle: set[asyncio.Task[None]] = set()
        self._closing = False

    def close(self) -> None:
        """End each stream of appends, once it has answered what it has in hand."""
        self._closing = True
        for task in self._idle:
            task.cancel()

    @_unary
    async def Acquire(self, request: pb.AcquireRequest) -> pb.JournalHead:
        member = wire.decode_member(request.member)
        return wire.encode_head(await self._journal.acquire(request.partition, member, request.lease_ms, request.token))

    @_unary
    async def Release(self, request: pb.ReleaseRequest) -> pb.ReleaseResponse:
        await self._journal.release(request.partition, request.epoch)
        return pb.ReleaseResponse()

    @_unary
    async def GetHead(self, request: pb.GetHeadRequest) -> pb.JournalHead:
        return wire.encode_head(await self._journal.head(request.partition))

    @_unary
    async def Append(self, request: pb.AppendRequest) -> pb.AppendResponse:
        await self._append(request)
        return pb.AppendResponse()

    async def AppendMany(
        self, requests: AsyncIterator[pb.AppendManyRequest], context: Context
    ) -> AsyncIterator[pb.AppendManyResponse]:
        task = cast(asyncio.Task[None], asyncio.current_task())
        while not self._closing:
            self._idle.add(task)
            try:
                request = await anext(requests, None)
            except asyncio.CancelledError:
                if not self._closing:
                    raise
                return
            finally:
                self._idle.discard(task)
            if request is None:
                return
            if len(appends := request.appends) == 1:  # as is usual, and then it needs no task
                yield pb.AppendManyResponse(committed=[await self._commits(appends[0])])
            else:
                yield pb.AppendManyResponse(committed=await asyncio.gather(*map(self._commits, appends)))

    async def _commits(self, request: pb.AppendRequest) -> bool:
        try:
            await self._append(request)
        except JournalError:
            return False
        return True

    async def _append(self, request: pb.AppendRequest) -> None:
        checkpoint = wire.decode_checkpoint(request.checkpoint) if request.HasField("checkpoint") else None
        await self._journal.append(request.partition, request.epoch, wire.decode_entries(request), checkpoint)

    async def Read(self, request: pb.ReadRequest, context: Context) -> AsyncIterator[pb.ReadResponse]:
        pages = read_pages(
            self._store,
            request.partition,
            request.from_index if request.HasField("from_index") else None,
            request.from_asqn if request.HasField("from_asqn") else None,
            request.follow,
            request.generation if request.HasField("generation") else None,
        )
        try:
            async with aclosing(pages):
                async for page in pages:
                    response = pb.ReadResponse(generation=page.generation, last_index=page.last_index)
                    wire.add_entries(response, page.entries)
                    yield response
        except JournalError as error:
            await _abort(context, error)

    @_unary
    async def Truncate(self, request: pb.TruncateRequest) -> pb.TruncateResponse:
        partition, epoch = request.partition, request.epoch
        match request.WhichOneof("form"):
            case "delete_until":
                compaction = await self._journal.delete_until(partition, epoch, request.delete_until)
                return pb.TruncateResponse(first_index=compaction.first_index, held_by=compaction.held_by)
            case "delete_after":
                head = await self._journal.delete_after(partition, epoch, request.delete_after, request.force)
            case "reset_to":
                head = await self._journal.reset(partition, epoch, request.reset_to, request.force)
            case _:
                raise InvalidRequest("set one of delete_until, delete_after and reset_to")
        return pb.TruncateResponse(first_index=head.first_index, head=wire.encode_head(head))

    @_unary
    async def GetState(self, request: pb.GetStateRequest) -> pb.JournalStatePage:
        return wire.encode_state(await self._store.get_state(request.partition, request.keys))

    @_unary
    async def ScanState(self, request: pb.ScanStateRequest) -> pb.JournalStatePage:
        limit = request.limit if request.HasField("limit") else _DEFAULT_SCAN_LIMIT
        page = await self._journal.scan_state(request.partition, request.prefix, request.after, limit)
        return wire.encode_state(page)

    @_unary
    async def CommitCursor(self, request: pb.CommitCursorRequest) -> pb.CommitCursorResponse:
        await self._journal.commit_cursor(request.partition, request.consumer, request.index)
        return pb.CommitCursorResponse()

    @_unary
    async def RemoveConsumer(self, request: pb.RemoveConsumerRequest) -> pb.RemoveConsumerResponse:
        await self._journal.remove_consumer(request.partition, request.consumer)
        return pb.RemoveConsumerResponse()

    @_unary
    async def CreateCluster(self, request: pb.CreateClusterRequest) -> pb.JournalCluster:
        return wire.encode_cluster(await self._journal.create_cluster(request.partitions, request.consumers))

    @_unary
    async def DescribeCluster(self, request: pb.DescribeClusterRequest) -> pb.JournalCluster:
        return wire.encode_cluster(await self._journal.describe_cluster())

    @_unary
    async def Heartbeat(self, request: pb.HeartbeatRequest) -> pb.JournalCluster:
        member = wire.decode_member(request.member)
        cluster = await self._journal.heartbeat(member, request.lease_ms, request.held, request.leaving)
        return wire.encode_cluster(cluster)
