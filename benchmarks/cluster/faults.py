"""What can go wrong for one process, for a while."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from benchmarks.cluster.network import Host, Network
from benchmarks.cluster.process import Process
from benchmarks.cluster.rig import Cluster

# From well within a lease to well past one.
_SHORTEST_S, _LONGEST_S = 0.2, 8
_LEAST_SKEW_S, _MOST_SKEW_S = 0.5, 20


@dataclass(frozen=True)
class Fault:
    victim: Process
    duration_s: float

    kind: ClassVar[str]
    layer: ClassVar[str]
    """A process suffers one fault at a time in each."""

    async def inflict(self) -> None:
        raise NotImplementedError

    @property
    def detail(self) -> str:
        return ""

    def __str__(self) -> str:
        return f"{self.kind} of {self.victim.name}{self.detail}, for {self.duration_s:.1f} s"


class Kill(Fault):
    kind, layer = "kill", "process"

    async def inflict(self) -> None:
        self.victim.check_alive()
        await self.victim.kill()
        await asyncio.sleep(self.duration_s)
        await self.victim.start()


class Freeze(Fault):
    kind, layer = "freeze", "process"

    async def inflict(self) -> None:
        self.victim.check_alive()
        self.victim.freeze()
        await asyncio.sleep(self.duration_s)
        self.victim.thaw()


@dataclass(frozen=True)
class Skew(Fault):
    """The clock jumps, and later jumps back."""

    offset_s: float

    kind, layer = "clock skew", "clock"

    @property
    def detail(self) -> str:
        return f" by {self.offset_s:+.1f} s"

    async def inflict(self) -> None:
        with self.victim.skewed(self.offset_s):
            await asyncio.sleep(self.duration_s)


@dataclass(frozen=True)
class Partition(Fault):
    network: Network
    peers: tuple[Process | None, ...]
    """None is the outside: callers and the mock."""
    percent: int = 100

    kind, layer = "partition", "network"

    @property
    def detail(self) -> str:
        return f" from {', '.join(peer.name if peer else 'outside' for peer in self.peers)}"

    def routes(self, victim: Host, peer: Host) -> list[tuple[Host, Host]]:
        return [(victim, peer), (peer, victim)]

    async def inflict(self) -> None:
        hosts = [peer.host if peer else self.network.outside for peer in self.peers]
        routes = [route for host in hosts for route in self.routes(self.victim.host, host)]
        delays = [process.begin_delay() for process in (self.victim, *self.peers) if process]
        async with self.network.dropping(routes, self.percent):
            await asyncio.sleep(self.duration_s)
        for delay in delays:
            delay.end(lingering_s=self.duration_s)  # TCP has backed off for up to as long again.


class Deafness(Partition):
    kind = "inbound partition"

    def routes(self, victim: Host, peer: Host) -> list[tuple[Host, Host]]:
        return [(peer, victim)]


class Muteness(Partition):
    kind = "outbound partition"

    def routes(self, victim: Host, peer: Host) -> list[tuple[Host, Host]]:
        return [(victim, peer)]


class Loss(Partition):
    kind = "packet loss"

    @property
    def detail(self) -> str:
        return f"{super().detail} at {self.percent}%"


def draw_faults(cluster: Cluster, random: Random) -> Iterator[Fault]:
    """In rounds, in each of which every process suffers every kind once."""
    while True:
        round = [fault for victim in cluster.processes for fault in _one_of_each(cluster, victim, random)]
        random.shuffle(round)
        yield from round


def _one_of_each(cluster: Cluster, victim: Process, random: Random) -> Iterator[Fault]:
    def between(least: float, most: float) -> float:
        return math.exp(random.uniform(math.log(least), math.log(most)))

    def duration_s() -> float:
        return between(_SHORTEST_S, _LONGEST_S)

    def peers() -> tuple[Process | None, ...]:
        others = [None, *(process for process in cluster.processes if process is not victim)]
        return tuple(others if random.random() < 0.5 else random.sample(others, len(others) // 2))

    yield Kill(victim, duration_s())
    yield Freeze(victim, duration_s())
    if victim.clock:
        yield Skew(victim, duration_s(), random.choice((-1, 1)) * between(_LEAST_SKEW_S, _MOST_SKEW_S))
    if network := cluster.network:
        yield from (kind(victim, duration_s(), network, peers()) for kind in (Partition, Deafness, Muteness))
        yield Loss(victim, duration_s(), network, peers(), random.randint(5, 50))
