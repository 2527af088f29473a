"""Ends the leases of an engine whose process has died, so that its partitions need not wait for them to run out.

The sign is a connection that breaks, and a port that then refuses. Silence is no sign, so a frozen engine or a lost
machine keeps its leases to their end. A mistake costs a takeover and no more, since every write is fenced.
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

log = logging.getLogger(__name__)

_LOOK_FOR_PEERS_S = 1
_WATCHED_WITHOUT_PARTITIONS_S = 30
_KNOCKS = 4
"""A process that is being killed may close its port a moment after its connections."""
_KNOCK_S = 0.05


class Peers:
    def __init__(
        self, own: Member, journal: Journal, directory: Directory, channels: Channels, on_death: Callable[[], None]
    ) -> None:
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
                # Read before knocking, so that a successor at the same address is not taken for the dead one.
                heads = [head for head in (await self._journal.describe_cluster()).heads if head.address == address]
                if (held := [head for head in heads if head.owner]) and await _refuses(address):
                    log.warning("the engine at %s has died, so its leases end now", address)
                    await self._journal.heartbeat(Member(held[0].owner, address), 1, {}, leaving=True)
                    await asyncio.gather(*(self._journal.release(head.partition, head.epoch) for head in held))
                self._on_death()


async def _refuses(address: str) -> bool:
    host, port = split_address(address)
    for _ in range(_KNOCKS):
        try:
            async with asyncio.timeout(1):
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
