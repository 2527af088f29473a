"""The journal's store in Postgres."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

import msgspec
from psycopg.types.json import Jsonb

from cauce.journal import metrics
from cauce.journal.commits import SharedCommits
from cauce.journal.database import Database, Row
from cauce.journal.tail import Position
from cauce.journal.watch import Watch
from cauce.journal_client.api import Checkpoint, Cluster, Head, Member, StatePage
from cauce.journal_client.errors import UnknownPartition
from cauce.journal_client.rules import MAX_KEY_BYTES, PAGE_BYTES, SHARED_APPEND_BYTES
from cauce.journal_client.segment import Segment
from cauce.journal_client.store import Follower, Stretch

_decode_head = msgspec.json.Decoder(Head).decode
_decode_cluster = msgspec.json.Decoder(Cluster).decode


class PostgresStore:
    """Implements `Store`."""

    def __init__(self, database: Database, watch: Watch) -> None:
        self._run = database.run
        self._commits = SharedCommits(database)
        self._watch = watch

    async def create_cluster(self, partitions: int, consumers: Sequence[str]) -> None:
        await self._run("create_cluster", [partitions, Jsonb(dict.fromkeys(consumers, 0))])

    async def describe_cluster(self) -> Cluster:
        [(cluster,)] = await self._run("describe_cluster")
        return _decode_cluster(cluster)

    async def heartbeat(self, member: Member, lease_ms: int, held: Mapping[int, int], leaving: bool) -> Cluster:
        parameters = [member.owner, member.address, lease_ms, list(held), list(held.values()), leaving]
        [(cluster,)] = await self._run("heartbeat", parameters)
        return _decode_cluster(cluster)

    async def head(self, partition: int) -> Head:
        [(head,)] = _of_partition(partition, await self._run("head", [partition]))
        found = _decode_head(head)
        # Whoever asks may next wait for a follower to get this far.
        if tail := self._watch.tails.get(partition):
            tail.learn(Position(found.generation, found.last_index))
        return found

    async def acquire(self, partition: int, member: Member, lease_ms: int, token: str) -> Head | None:
        [(head,)] = await self._run("acquire", [partition, member.owner, member.address, lease_ms, token])
        return _decode_head(head) if head else None

    async def release(self, partition: int, epoch: int) -> None:
        await self._run("release", [partition, epoch])

    async def append(self, partition: int, segment: Segment, last_asqn: int, checkpoint: Checkpoint | None) -> bool:
        started = time.perf_counter()
        indexes = segment.first_index, segment.last_index, segment.first_asqn, last_asqn
        row = partition, segment.epoch, *indexes, segment.frames, segment.data
        if checkpoint is None and segment.size_bytes <= SHARED_APPEND_BYTES:
            generation = await self._commits.append(row)
        else:
            [(generation,)] = await self._run("append", (*row, segment.checkpoint_checksum, *_state_arrays(checkpoint)))
        if generation is None:
            return False
        metrics.COMMIT_SECONDS.observe(time.perf_counter() - started)
        metrics.BATCH_BYTES.observe(segment.size_bytes)
        metrics.ENTRIES.inc(segment.last_index - segment.first_index + 1)
        if checkpoint:
            metrics.CHECKPOINT_KEYS.inc(len(checkpoint))
        if tail := self._watch.tails.get(partition):
            tail.add(generation, segment)
        return True

    async def load(self, partition: int, index: int, max_bytes: int) -> Stretch:
        rows = await self._run("load", {"partition": partition, "index": index, "max_bytes": max_bytes})
        generation, first_index, last_index = _of_partition(partition, rows)[0][:3]
        return Stretch(generation, first_index, last_index, [Segment(*row[3:]) for row in rows if row[3] is not None])

    def follow(self, partition: int) -> AbstractContextManager[Follower]:
        return self._watch.follow(partition, lambda index: self.load(partition, index, PAGE_BYTES))

    async def find_asqn(self, partition: int, asqn: int) -> Segment | None:
        rows = await self._run("find_asqn", [partition, asqn])
        return Segment(*rows[0]) if rows else None

    async def advance(self, seen: Head, head: Head) -> bool:
        if not await self._run("advance", _head_change(seen, head)):
            return False
        if head.first_index > seen.first_index:
            if tail := self._watch.tails.get(head.partition):
                tail.compacted(head.first_index)
            await self._run("sweep", {"partition": head.partition})
        return True

    async def rewind(self, seen: Head, head: Head, remnant: Segment | None) -> bool:
        cut = {
            "remnant_first_index": remnant and remnant.first_index,
            "remnant_first_asqn": remnant and remnant.first_asqn,
            "frames": remnant and remnant.frames,
            "data": remnant and remnant.data,
        }
        if not await self._run("rewind", _head_change(seen, head) | cut):
            return False
        if tail := self._watch.tails.get(head.partition):
            tail.learn(Position(head.generation, head.last_index))
        return True

    async def get_state(self, partition: int, keys: Sequence[bytes]) -> StatePage:
        return await self._state_page("get_state", partition, keys=list(keys) or None)

    async def scan_state(self, partition: int, prefix: bytes, after: bytes, limit: int) -> StatePage:
        lowest, highest = max(prefix, after + b"\0"), prefix.ljust(MAX_KEY_BYTES, b"\xff")
        return await self._state_page("scan_state", partition, lowest=lowest, highest=highest, limit=limit)

    async def _state_page(self, query: str, partition: int, **parameters: object) -> StatePage:
        rows = await self._run(query, {"partition": partition, "max_bytes": PAGE_BYTES, **parameters})
        total = _of_partition(partition, rows)[0][2] or 0
        items = [(key, value) for key, value, _ in rows if key is not None]
        return StatePage(items, more=total > len(items))


def _of_partition(partition: int, rows: list[Row]) -> list[Row]:
    """The rows of a query that starts from the partition's head."""
    if not rows:
        raise UnknownPartition.numbered(partition)
    return rows


def _state_arrays(checkpoint: Checkpoint | None) -> Sequence[list[bytes] | None]:
    """Keys, their values, and keys to delete. An empty list has no type in Postgres, so it goes as NULL."""
    if not checkpoint:
        return None, None, None
    put = {key: value for key, value in checkpoint.items() if value is not None}
    deleted = [key for key, value in checkpoint.items() if value is None]
    return list(put) or None, list(put.values()) or None, deleted or None


def _head_change(seen: Head, head: Head) -> dict[str, object]:
    return msgspec.structs.asdict(head) | {
        "consumers": Jsonb(head.consumers),
        "seen_generation": seen.generation,
        "seen_first_index": seen.first_index,
        "seen_last_index": seen.last_index,
        "seen_consumers": Jsonb(seen.consumers),
    }
