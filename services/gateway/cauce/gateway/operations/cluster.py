"""The partitions: who owns them, and what their logs hold."""

from contextlib import aclosing
from typing import Annotated

from msgspec import Meta

from cauce.gateway.backend import Backend
from cauce.gateway.health import HISTORY_CONSUMER
from cauce.gateway.operations.log_records import LogRecord, decode_entry
from cauce.gateway.operations.operation import Natural, Request, Text, View, operation
from cauce.gateway.problems import Problem
from cauce.gateway.roles import TokenScope
from cauce.journal_client.api import Head
from cauce.journal_client.errors import Compacted
from cauce.logstream.records import NEWEST_LEVEL
from cauce.records.names import qualified
from cauce.stream.levels import checkpointed_level
from cauce.workflow.limits import MIB

_MAX_LOG_PAGE_BYTES = MIB


class Engine(View, frozen=True):
    owner: str
    address: str


class Partition(View, frozen=True):
    partition: int
    owner: str | None
    address: str | None
    epoch: int
    first_index: int
    last_index: int
    checkpoint_index: int
    history_lag: int


class ClusterStatus(View, frozen=True):
    engines: list[Engine]
    partitions: list[Partition]
    format_level: int | None
    newest_format_level: int


class LogQuery(Request, frozen=True, kw_only=True):
    partition: Natural
    from_index: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 100
    workflow_id: Text | None = None


class LogPage(View, frozen=True):
    records: list[LogRecord]
    next_index: int


@operation(TokenScope.READ, "GET /cluster")
async def get_cluster(backend: Backend, request: Request) -> ClusterStatus:
    """Get the engines, each partition's owner and lag, and the format level."""
    cluster = await backend.journal.describe_cluster()
    engines = [Engine(member.owner, member.address) for member in cluster.members]
    level = await checkpointed_level(backend.journal, cluster)
    return ClusterStatus(engines, [_show(head) for head in cluster.heads], level, NEWEST_LEVEL)


@operation(TokenScope.ADMIN, "GET /partitions/{partition}/log")
async def read_log(backend: Backend, request: LogQuery) -> LogPage:
    """Read a partition's log, decoded."""
    heads = (await backend.journal.describe_cluster()).heads
    if not 1 <= request.partition <= len(heads):
        raise Problem(404, f"there is no partition {request.partition}; the cluster has {len(heads)}")
    head = heads[request.partition - 1]
    wanted_index = request.from_index or head.last_index - request.limit + 1
    try:
        return await _read(backend, request, min(max(wanted_index, head.first_index), head.last_index + 1))
    except Compacted:
        raise Problem(409, "these entries were compacted while they were read; ask again") from None


async def _read(backend: Backend, request: LogQuery, index: int) -> LogPage:
    records: list[LogRecord] = []
    end_index, size_bytes = index + request.limit, 0
    async with aclosing(backend.journal.read(request.partition, from_index=index)) as pages:
        async for page in pages:
            for entry in page.entries:
                records += decode_entry(
                    entry, request.workflow_id and qualified(backend.namespace, request.workflow_id)
                )
                index, size_bytes = entry.index + 1, size_bytes + len(entry.data)
                if index == end_index or size_bytes >= _MAX_LOG_PAGE_BYTES:
                    return LogPage(records, index)
    return LogPage(records, index)


def _show(head: Head) -> Partition:
    return Partition(
        partition=head.partition,
        owner=head.owner or None,
        address=head.address if head.owner else None,
        epoch=head.epoch,
        first_index=head.first_index,
        last_index=head.last_index,
        checkpoint_index=head.checkpoint_index,
        history_lag=head.last_index - head.consumers.get(HISTORY_CONSUMER, 0),
    )
