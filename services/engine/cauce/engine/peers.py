"""Ends the leases of an engine that has died or frozen, so that its partitions need not wait for them to run out.

A connection breaks, and the leases are cut to little more than a heartbeat, so an engine that only its peers cannot
reach still renews them. If the port refuses meanwhile, the engine is dead and they end. If it answers, they are whole
again. An engine that is merely busy is never silent, since gRPC's own threads answer for it. A mistake costs a takeover
and no more, as every write is fenced.
"""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress

from cachetools import TTLCache

from cauce.engine_client.channels import Channels
from cauce.engine_client.directory import Directory
from cauce.journal_client.api import Journal, Member
from cauce.journal_client.errors import JournalError
from cauce.service.addresses import split_address
from cauce.stream.config import StreamConfig

log = logging.getLogger(__name__)

_LOOK_FOR_PEERS_S = 1
_WATCHED_WITHOUT_PARTITIONS_S = 30
_KNOCKS = 4
"""A process that is being killed may close its port a moment after its connections."""
_KNOCK_S = 0.05
_HEARTBEATS_LEFT = 1.25


class Peers:
    def __init__(
        self,
        own: Member,
        journal: Journal,
        directory: Directory,
        channels: Channels,
        config: StreamConfig,
        on_death: Callable[[], None],
    ) -> None:
        self._grace_ms = round(_HEARTBEATS_LEFT * config.heartbeat_ms)
        self._lease_ms = config.lease_ms
        self._own = own
        self._journal = journal
        self._directory = directory
        self._channels = channels
        self._on_death = on_death

    async def run(self) -> None:
        watched: dict[str, asyncio.Task[None]] = {}
        owners: TTLCache[str, None] = TTLCache(math.inf, _WATCHED_WITHOUT_PARTITIONS_S)
        async with asyncio.TaskGroup() as tasks:
            while True:
                owners.update(dict.fromkeys(set(self._directory.addresses.values()) - {self._own.address}))
                for address in watched.keys() - owners.keys():
                    watched.pop(address).cancel()
                for address in owners.keys() - watched.keys():
                    watched[address] = tasks.create_task(self._watch(address))
                await asyncio.sleep(_LOOK_FOR_PEERS_S)

    async def _watch(self, address: str) -> None:
        while True:
            await self._channels.reached(address)
            log.info("watching the engine at %s", address)
            await self._channels.lost(address)
            with suppress(JournalError):
                await self._investigate(address)
                self._on_death()

    async def _investigate(self, address: str) -> None:
        # Read before knocking, so that a successor at the same address is not taken for the dead one.
        heads = [head for head in (await self._journal.describe_cluster()).heads if head.address == address]
        if not (held := [head for head in heads if head.owner]):
            return
        member = Member(held[0].owner, address)
        epochs = {head.partition: head.epoch for head in held if head.owner == member.owner}
        await self._journal.heartbeat(member, self._grace_ms, epochs)
        try:
            async with asyncio.timeout(self._grace_ms / 1000):
                if not (dead := await _refuses(address)):
                    await self._channels.reached(address)
        except TimeoutError:
            log.warning("the engine at %s is silent, so its leases end unless it has renewed them", address)
            return
        if dead:
            log.warning("the engine at %s has died, so its leases end now", address)
            await self._journal.heartbeat(member, 1, {}, leaving=True)
            await asyncio.gather(*(self._journal.release(head.partition, head.epoch) for head in held))
        else:
            await self._journal.heartbeat(member, self._lease_ms, epochs)


async def _refuses(address: str) -> bool:
    host, port = split_address(address)
    for _ in range(_KNOCKS):
        try:
            _, writer = await asyncio.open_connection(host, port)
        except ConnectionRefusedError:
            return True
        except ConnectionResetError:
            pass
        except OSError:
            return False
        else:
            writer.close()
        await asyncio.sleep(_KNOCK_S)
    return False
