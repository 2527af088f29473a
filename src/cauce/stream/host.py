"""One process's share of the partitions: taken by lease, kept even with its peers, handed over when it leaves."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cauce.journal_client.api import Cluster, Head, Member
from cauce.journal_client.errors import (
    AppendConflict,
    CorruptEntry,
    JournalError,
    JournalUnavailable,
    LeaseHeld,
    StaleEpoch,
)
from cauce.stream import metrics
from cauce.stream.floor import Floor
from cauce.stream.partition import Application, Partition
from cauce.stream.requests import Refusal, Request

log = logging.getLogger(__name__)

_UNSETTLED_HEARTBEAT_MS = 100
_BROKEN_RETRY_MS = 10_000


def fair_share(cluster: Cluster, owner: str) -> int:
    """How many partitions `owner` should hold. The remainder stays with those who hold most, so little moves."""
    held = Counter(head.owner for head in cluster.heads)
    ranking = sorted((member.owner for member in cluster.members), key=lambda each: (-held[each], each))
    if owner not in ranking:
        return 0
    share, remainder = divmod(len(cluster.heads), len(ranking))
    return share + (ranking.index(owner) < remainder)


@dataclass
class _Tenure:
    partition: Partition
    task: asyncio.Task[None]
    handover: asyncio.Task[None] | None = None


class Host:
    def __init__(self, application: Application, member: Member) -> None:
        self._application = application
        self._journal = application.journal
        self._config = application.config
        self._clock = application.clock
        self._member = member
        self._tenures: dict[int, _Tenure] = {}
        self._acknowledged: dict[int, tuple[int, int]] = {}
        """The generation and last index that this process saw committed, for each partition that it has held."""
        self._avoid_until_ms: dict[int, int] = {}
        self._heard_ms = 0
        self._patient_until_ms = 0
        self._leaving = False
        self._changed = asyncio.Event()
        self._floor = Floor(application.clock)

    @property
    def partitions(self) -> list[Partition]:
        return [tenure.partition for tenure in self._tenures.values()]

    @property
    def connected(self) -> bool:
        return not self._leaving and self._clock() < self._heard_ms + self._config.lease_ms

    def offer(self, partition: int, request: Request) -> None:
        if (tenure := self._tenures.get(partition)) is None:
            request.finish(Refusal.NOT_OWNER)
        else:
            tenure.partition.offer(request)

    def owns(self, partition: int) -> bool:
        return partition in self._tenures

    async def deliver(self, sender: int, receiver: int, first_sequence: int, commands: Sequence[bytes]) -> int:
        tenure = self._tenures.get(receiver)
        return await tenure.partition.deliver(sender, first_sequence, commands) if tenure and commands else 0

    def look_again(self) -> None:
        """Partitions may have come free."""
        self._changed.set()

    def leave(self) -> None:
        """Hand every partition over. `run` returns when that is done."""
        self._leaving = True
        self._changed.set()

    async def run(self) -> None:
        """Cancelling this drops the partitions as a crash would."""
        async with asyncio.TaskGroup() as self._tasks:
            while True:
                self._changed.clear()
                last = self._leaving and not self._tenures
                try:
                    settled = await self._heartbeat()
                except JournalError as error:
                    log.warning("cannot renew leases: %s", error)
                    settled = False
                    if self._leaving:
                        self._hand_over_beyond(0)
                if last:
                    return
                pause_ms = self._config.heartbeat_ms if settled else _UNSETTLED_HEARTBEAT_MS
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(pause_ms / 1000):
                        await self._changed.wait()

    async def _heartbeat(self) -> bool:
        """Renew, then move towards an even spread. True if there is nothing to move."""
        asked_ms = self._clock()
        held = {id: tenure.partition.log.epoch for id, tenure in self._tenures.items()}
        cluster = await self._journal.heartbeat(self._member, self._config.lease_ms, held, self._leaving)
        if self._patient_until_ms < self._heard_ms < self._clock() - self._config.lease_ms / 2:
            # If the journal was away, the peers' leases lapsed through no fault of theirs: let them renew.
            # Not twice running, or a host whose every heartbeat is slow would never take a free partition.
            self._patient_until_ms = self._clock() + self._config.lease_ms // 2
        self._heard_ms = self._clock()
        for head in cluster.heads:
            if (tenure := self._tenures.get(head.partition)) is None:
                continue
            if head.epoch == tenure.partition.log.epoch:
                tenure.partition.renew(head, asked_ms + self._config.lease_ms)
            else:
                log.warning("partition %d was taken over at epoch %d", head.partition, head.epoch)
                tenure.task.cancel()
        metrics.PARTITIONS.set(len(cluster.heads))
        metrics.PARTITIONS_OWNED.set(sum(partition.serving for partition in self.partitions))
        metrics.OUTBOX_COMMANDS.set(sum(partition.machine.outbox.backlog for partition in self.partitions))
        return await self._balance(cluster)

    async def _balance(self, cluster: Cluster) -> bool:
        share = 0 if self._leaving else fair_share(cluster, self._member.owner)
        self._hand_over_beyond(share)
        free = [
            head
            for head in cluster.heads
            if head.owner in ("", self._member.owner)
            and head.partition not in self._tenures
            and self._clock() >= self._avoid_until_ms.get(head.partition, 0)
        ]
        for head in free:
            if len(self._tenures) < share and (head.owner or self._clock() >= self._patient_until_ms):
                with contextlib.suppress(LeaseHeld):
                    await self._take(head.partition, len(cluster.heads))
        return len(self._tenures) == share

    async def _take(self, id: int, partitions: int) -> None:
        lease_until_ms = self._clock() + self._config.lease_ms
        head = await self._journal.acquire(id, self._member, self._config.lease_ms)
        self._check_not_behind(head)
        partition = Partition(self._application, head, partitions, lease_until_ms, self._floor)
        task = self._tasks.create_task(self._serve(partition))
        self._tenures[id] = _Tenure(partition, task)
        self._floor.partitions = len(self._tenures)
        task.add_done_callback(lambda _: self._forget(partition, head.generation))
        log.info("took partition %d at epoch %d", id, head.epoch)

    async def _serve(self, partition: Partition) -> None:
        try:
            await partition.run()
        except* (JournalUnavailable, StaleEpoch, AppendConflict) as group:
            metrics.PARTITION_STOPS.labels("journal").inc()
            log.warning("partition %d stopped: %s", partition.id, group.exceptions[0])
        except* Exception as group:
            error = group.exceptions[0]
            metrics.PARTITION_STOPS.labels("corrupt" if isinstance(error, CorruptEntry) else "error").inc()
            unexpected = None if isinstance(error, JournalError) else error
            log.error("partition %d stopped: %s", partition.id, error, exc_info=unexpected)
            self._avoid_until_ms[partition.id] = self._clock() + _BROKEN_RETRY_MS

    def _forget(self, partition: Partition, generation: int) -> None:
        self._acknowledged[partition.id] = generation, partition.log.last_index
        del self._tenures[partition.id]
        self._floor.partitions = max(len(self._tenures), 1)
        self._changed.set()

    def _check_not_behind(self, head: Head) -> None:
        generation, last_index = self._acknowledged.get(head.partition, (head.generation, 0))
        if head.generation == generation and head.last_index < last_index:
            metrics.JOURNAL_REGRESSIONS.inc()
            log.critical(
                "DATA LOSS: partition %d ends at entry %d, but %d was acknowledged. "
                "Postgres was restored from a backup, or failed over to a standby that was not synchronous",
                head.partition, head.last_index, last_index,
            )  # fmt: skip

    def _hand_over_beyond(self, share: int) -> None:
        staying = [tenure for _, tenure in sorted(self._tenures.items()) if tenure.handover is None]
        for tenure in staying[share:]:
            tenure.handover = self._tasks.create_task(self._hand_over(tenure))

    async def _hand_over(self, tenure: _Tenure) -> None:
        partition = tenure.partition
        drained = self._tasks.create_task(partition.drain())
        timeout_s = (self._config.drain_ms + self._config.lease_ms) / 1000
        await asyncio.wait([drained, tenure.task], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        drained.cancel()
        self._avoid_until_ms[partition.id] = self._clock() + self._config.heartbeat_ms
        tenure.task.cancel()
        with contextlib.suppress(JournalError):
            await self._journal.release(partition.id, partition.log.epoch)
        log.info("handed partition %d over", partition.id)
