"""A tiny processor on real hosts in virtual time, over a journal whose appends can be held up."""

import asyncio
import functools
import inspect
from typing import ClassVar

from cauce.journal_client.api import Member
from cauce.journal_client.memory import MemoryJournal
from cauce.logstream.codec import Codec
from cauce.logstream.records import Command, Event, Growable, Query, Reply
from cauce.stream.config import StreamConfig
from cauce.stream.host import Host
from cauce.stream.memory import MemorySender
from cauce.stream.partition import Application
from cauce.stream.requests import Request
from cauce.stream.virtual_time import VirtualTimeLoop


class Put(Command, frozen=True):
    key: str
    value: int | None
    then_raise: bool = False
    forward_to: int = 0
    """The partition to send an `Add` of the value to."""


class Add(Command, frozen=True):
    key: str
    value: int


class NewWork(Command, frozen=True):
    sheddable: ClassVar[bool] = True
    key: str = ""


class UseLevelTwo(Command, frozen=True):
    pass


class Get(Query, frozen=True):
    key: str


class Changed(Event, frozen=True):
    key: str
    value: int | None


class LevelTwoUsed(Growable, Event, frozen=True):
    pass


class Novelty(Growable, Command, frozen=True):
    forward_to: int = 0


class Found(Reply, frozen=True):
    value: int | None


class Failed(Reply, frozen=True):
    message: str


RECORDS = (Put, Add, NewWork, UseLevelTwo, Novelty, Get, Changed, LevelTwoUsed, Found, Failed)
CODEC = Codec(RECORDS)


class Registers:
    def __init__(self, cluster):
        self._cluster = cluster

    def init(self, context):
        self._values = context.table("value", int)
        self._new_values = context.table("new", int, level=2)
        self._cluster.on_init(context)

    def accepts(self, record_type):
        return record_type in RECORDS

    def replay(self, event):
        if isinstance(event, Changed):
            (self._new_values if event.key == "new" else self._values).put(event.key, event.value)

    def process(self, command, result):
        match command:
            case Put(key, value, then_raise, forward_to):
                result.append_record(Changed(key, value))
                result.append_post_commit_task(lambda: self._cluster.after_commit(key))
                if forward_to:
                    result.send(forward_to, Add(key, value))
                if then_raise:
                    raise ValueError("on purpose")
            case Add(key, value):
                result.append_record(Changed(key, (self._values.get(key) or 0) + value))
            case Novelty(forward_to) if forward_to:
                result.send(forward_to, Novelty())
            case UseLevelTwo() | Novelty():
                result.append_record(LevelTwoUsed())
        return result.with_response(Found(self._values.get(getattr(command, "key", "")))).build()

    def on_error(self, command, errors, result):
        result.with_response(Failed(str(errors[0])))


class HeldJournal(MemoryJournal):
    def __init__(self, clock):
        super().__init__(clock)
        self.open = asyncio.Event()
        self.open.set()
        self.checkpoints = []
        self.deaf_to = set()
        """Owners whose heartbeats never return."""

    async def append(self, partition, epoch, entries, checkpoint=None):
        await self.open.wait()
        await super().append(partition, epoch, entries, checkpoint)
        if checkpoint is not None:
            self.checkpoints.append(checkpoint)

    async def heartbeat(self, member, *arguments):
        if member.owner in self.deaf_to:
            await asyncio.Future()
        return await super().heartbeat(member, *arguments)


class Cluster:
    def __init__(self):
        self.journal = HeldJournal(self.clock)
        self.sender = MemorySender()
        self.tasks = {}
        self.committed = []
        self.after_commit = self.committed.append
        self.on_init = lambda context: None

    def clock(self):
        return 1_000_000 + round(asyncio.get_running_loop().time() * 1000)

    async def start(self, name="a", *, partitions=1, consumers=(), codec=CODEC, clock=None, **config):
        await self.journal.create_cluster(partitions, consumers)
        application = Application(
            codec=codec,
            processors=lambda: [Registers(self)],
            journal=self.journal,
            sender=self.sender,
            clock=clock or self.clock,
            config=StreamConfig(**config),
        )
        host = Host(application, Member(name, ""))
        self.sender.hosts.insert(0, host)
        self.tasks[host] = asyncio.create_task(host.run())
        await a_moment()
        return host

    async def crash(self, host):
        self.tasks[host].cancel()
        await asyncio.wait([self.tasks[host]])

    async def log(self, partition=1):
        """The events of each entry that has any."""
        entries = [entry async for page in self.journal.read(partition) for entry in page.entries if entry.asqn]
        return [[event for _, _, events in CODEC.transactions(entry) for event in events] for entry in entries]


def ask(host, command, partition=1):
    answer = asyncio.get_running_loop().create_future()
    host.offer(partition, Request(command, lambda reply, _: answer.set_result(reply)))
    return answer


async def a_moment():
    await asyncio.sleep(0.01)


def in_virtual_time(test):
    """Runs an async test, and gives it a `Cluster` ahead of its fixtures."""

    async def run(**fixtures):
        async with asyncio.timeout(600):
            await test(Cluster(), **fixtures)

    @functools.wraps(test)
    def wrapper(**fixtures):
        with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
            runner.run(run(**fixtures))

    wrapper.__signature__ = inspect.signature(functools.partial(test, None))
    return wrapper
