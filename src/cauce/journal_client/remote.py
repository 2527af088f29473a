"""The journal service's client. It moves between replicas and repeats calls until its patience ends."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Self, TypeVar

import grpc

from cauce.journal_client import rules, wire
from cauce.journal_client.api import Checkpoint, Cluster, Compaction, Entry, Head, Member, Page, StatePage
from cauce.journal_client.append_streams import AppendStreams
from cauce.journal_client.checksum import is_intact
from cauce.journal_client.errors import CorruptEntry, JournalUnavailable
from cauce.journal_client.read_ahead import read_ahead
from cauce.journal_client.reading import collect_state
from cauce.journal_client.sharing import SharedAppends
from cauce.service.errors import StartupError
from cauce.service.rpc.options import CALM_PINGS, Options
from cauce.service.rpc.replicas import REPLICA_FAILURES, Replicas
from cauce.service.settings import ServiceSettings
from cauce.v1 import journal_pb2 as pb
from cauce.v1.journal_pb2_grpc import JournalServiceStub

if TYPE_CHECKING:
    from cauce.v1.journal_pb2_grpc import JournalServiceAsyncStub

log = logging.getLogger(__name__)

Reply = TypeVar("Reply")

# Pings find a frozen replica much sooner. These bound a call on one whose Postgres hangs.
_CALL_TIMEOUT_S = 10
_BULK_TIMEOUT_S = 60
_FIRST_PAUSE_S = 0.02
_LONGEST_PAUSE_S = 0.25


class _Patience:
    """Paces the tries of one call, from its first failure."""

    def __init__(self, patience_s: float) -> None:
        self._deadline = time.monotonic() + patience_s
        self._pause_s = _FIRST_PAUSE_S

    async def pause_or_raise(self, error: grpc.aio.AioRpcError) -> None:
        if error.code() not in REPLICA_FAILURES or time.monotonic() >= self._deadline:
            raise wire.decode_error(error) from None
        await asyncio.sleep(self._pause_s)
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)


async def _next_response(call: "grpc.aio.UnaryStreamCall[pb.ReadRequest, pb.ReadResponse]") -> object:
    """gRPC never frees a message that comes for a cancelled read. So the call is cancelled, and the read ends."""
    reading = asyncio.ensure_future(call.read())
    try:
        return await asyncio.shield(reading)
    except asyncio.CancelledError:
        call.cancel()
        await asyncio.gather(reading, return_exceptions=True)
        raise


class RemoteJournal:
    """Implements `Journal` over the replicas at the comma-separated `addresses`."""

    def __init__(
        self, settings: ServiceSettings, addresses: str, *, patience_s: float = 15, pings: Options = CALM_PINGS
    ) -> None:
        self._replicas = Replicas(settings, addresses, lambda channel: JournalServiceStub(channel), pings)
        self._patience_s = patience_s
        self._streams = AppendStreams(self._replicas, _CALL_TIMEOUT_S)
        self._shared = SharedAppends(self._streams.send)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._shared.close()
        self._streams.close()
        await self._replicas.close()

    async def wait_until_reached(self) -> None:
        """For start-up: a journal that is not up yet will come, but one that refuses our token never lets us in."""
        while True:
            try:
                await self.describe_cluster()
                return
            except JournalUnavailable as error:
                cause = error.__context__
                if isinstance(cause, grpc.aio.AioRpcError) and cause.code() is grpc.StatusCode.UNAUTHENTICATED:
                    raise StartupError("the journal refuses this service: give both one CAUCE_CLUSTER_TOKEN") from None
                log.warning("waiting for the journal (CAUCE_JOURNAL): %s", error)
                await asyncio.sleep(_LONGEST_PAUSE_S)

    async def _call(self, attempt: Callable[["JournalServiceAsyncStub"], Awaitable[Reply]]) -> Reply:
        patience = None
        while True:
            try:
                return await self._replicas.call(attempt)
            except grpc.aio.AioRpcError as error:
                patience = patience or _Patience(self._patience_s)
                await patience.pause_or_raise(error)

    async def create_cluster(self, partitions: int, consumers: Sequence[str]) -> Cluster:
        request = pb.CreateClusterRequest(partitions=partitions, consumers=consumers)
        return wire.decode_cluster(await self._call(lambda stub: stub.CreateCluster(request, timeout=_CALL_TIMEOUT_S)))

    async def describe_cluster(self) -> Cluster:
        request = pb.DescribeClusterRequest()
        reply = await self._call(lambda stub: stub.DescribeCluster(request, timeout=_CALL_TIMEOUT_S))
        return wire.decode_cluster(reply)

    async def heartbeat(self, member: Member, lease_ms: int, held: Mapping[int, int], leaving: bool = False) -> Cluster:
        request = pb.HeartbeatRequest(member=wire.encode_member(member), lease_ms=lease_ms, held=held, leaving=leaving)
        # Another replica must get its turn before the lease ends.
        timeout_s = min(max(lease_ms / 2000, 1), _CALL_TIMEOUT_S)
        return wire.decode_cluster(await self._call(lambda stub: stub.Heartbeat(request, timeout=timeout_s)))

    async def head(self, partition: int) -> Head:
        request = pb.GetHeadRequest(partition=partition)
        return wire.decode_head(await self._call(lambda stub: stub.GetHead(request, timeout=_CALL_TIMEOUT_S)))

    async def acquire(self, partition: int, member: Member, lease_ms: int) -> Head:
        request = pb.AcquireRequest(
            partition=partition, member=wire.encode_member(member), lease_ms=lease_ms, token=uuid.uuid4().hex
        )
        return wire.decode_head(await self._call(lambda stub: stub.Acquire(request, timeout=_CALL_TIMEOUT_S)))

    async def release(self, partition: int, epoch: int) -> None:
        request = pb.ReleaseRequest(partition=partition, epoch=epoch)
        await self._call(lambda stub: stub.Release(request, timeout=_CALL_TIMEOUT_S))

    async def append(
        self, partition: int, epoch: int, entries: Sequence[Entry], checkpoint: Checkpoint | None = None
    ) -> None:
        size = rules.append_bytes(entries, checkpoint)
        timeout_s = _BULK_TIMEOUT_S if size > rules.PAGE_BYTES else _CALL_TIMEOUT_S
        request = pb.AppendRequest(partition=partition, epoch=epoch)
        wire.add_entries(request, entries)
        if checkpoint is not None:
            wire.add_checkpoint(request, checkpoint)
        elif size <= rules.SHARED_APPEND_BYTES and await self._shared.commit(request):
            return
        await self._call(lambda stub: stub.Append(request, timeout=timeout_s))

    def read(
        self,
        partition: int,
        *,
        from_index: int | None = None,
        from_asqn: int | None = None,
        follow: bool = False,
        generation: int | None = None,
    ) -> AsyncGenerator[Page, None]:
        rules.check_start(from_index, from_asqn)
        request = pb.ReadRequest(partition=partition, follow=follow, generation=generation)
        if from_index is not None:
            request.from_index = from_index
        if from_asqn is not None:
            request.from_asqn = from_asqn
        return read_ahead(self._resume_until_done(request))

    async def _resume_until_done(self, cursor: pb.ReadRequest) -> AsyncGenerator[Page, None]:
        patience = None
        while True:
            stub = self._replicas.current
            call = stub.Read(cursor)
            try:
                while isinstance(response := await _next_response(call), pb.ReadResponse):
                    patience = None
                    cursor.generation = response.generation
                    entries = list(takewhile(is_intact, wire.decode_entries(response)))
                    if entries:
                        cursor.from_index = entries[-1].index + 1
                        yield Page(entries, response.generation, response.last_index)
                    if len(entries) < len(response.entries):
                        index = response.entries[len(entries)].index
                        raise CorruptEntry(f"entry {index} of partition {cursor.partition} arrived damaged", index)
                return
            except grpc.aio.AioRpcError as error:
                if error.code() in REPLICA_FAILURES:
                    self._replicas.failed(stub)
                patience = patience or _Patience(self._patience_s)
                await patience.pause_or_raise(error)
            finally:
                call.cancel()

    async def get_state(self, partition: int, keys: Sequence[bytes]) -> Mapping[bytes, bytes]:
        async def get_page(wanted: Sequence[bytes]) -> StatePage:
            request = pb.GetStateRequest(partition=partition, keys=wanted)
            return wire.decode_state(await self._call(lambda stub: stub.GetState(request, timeout=_BULK_TIMEOUT_S)))

        return await collect_state(get_page, keys)

    async def scan_state(self, partition: int, prefix: bytes, after: bytes, limit: int) -> StatePage:
        request = pb.ScanStateRequest(partition=partition, prefix=prefix, after=after, limit=limit)
        return wire.decode_state(await self._call(lambda stub: stub.ScanState(request, timeout=_BULK_TIMEOUT_S)))

    async def commit_cursor(self, partition: int, consumer: str, index: int) -> None:
        request = pb.CommitCursorRequest(partition=partition, consumer=consumer, index=index)
        await self._call(lambda stub: stub.CommitCursor(request, timeout=_CALL_TIMEOUT_S))

    async def remove_consumer(self, partition: int, consumer: str) -> None:
        request = pb.RemoveConsumerRequest(partition=partition, consumer=consumer)
        await self._call(lambda stub: stub.RemoveConsumer(request, timeout=_CALL_TIMEOUT_S))

    async def delete_until(self, partition: int, epoch: int, index: int) -> Compaction:
        request = pb.TruncateRequest(partition=partition, epoch=epoch, delete_until=index)
        reply = await self._call(lambda stub: stub.Truncate(request, timeout=_BULK_TIMEOUT_S))
        return Compaction(reply.first_index, reply.held_by)

    async def delete_after(self, partition: int, epoch: int, index: int, force: bool = False) -> Head:
        return await self._repair(pb.TruncateRequest(partition=partition, epoch=epoch, delete_after=index, force=force))

    async def reset(self, partition: int, epoch: int, next_index: int, force: bool = False) -> Head:
        request = pb.TruncateRequest(partition=partition, epoch=epoch, reset_to=next_index, force=force)
        return await self._repair(request)

    async def _repair(self, request: pb.TruncateRequest) -> Head:
        """Sent once, since a late repeat would drop what was appended meanwhile. `head` finds a live replica."""
        await self.head(request.partition)
        try:
            return wire.decode_head((await self._replicas.current.Truncate(request, timeout=_BULK_TIMEOUT_S)).head)
        except grpc.aio.AioRpcError as error:
            raise wire.decode_error(error) from None
