"""The format level is the cluster's, and nothing above it is written."""

import asyncio
import logging

import msgspec
import pytest

from cauce.logstream.codec import encode
from cauce.logstream.extension import Extended, encode_for_level_1
from cauce.logstream.records import Event, Growable, LevelRaised, RaiseLevel, Value
from cauce.stream import levels
from cauce.stream.requests import Refusal
from tests.support.stream import (
    Failed,
    Found,
    Get,
    LevelTwoUsed,
    Novelty,
    Put,
    UseLevelTwo,
    a_moment,
    ask,
    in_virtual_time,
)


def levels_of(host):
    return [partition.machine.level for partition in host.partitions]


@pytest.mark.parametrize(
    ("command", "what"), [(UseLevelTwo(), "LevelTwoUsed"), (Novelty(), "Novelty"), (Put("new", 1), "the table 'new'")]
)
@in_virtual_time
async def test_an_event_a_command_and_a_table_wait_for_their_level(cluster, command, what):
    host = await cluster.start()
    assert await ask(host, command) == Failed(f"{what} needs format level 2, and the cluster is at 1")
    assert await cluster.log() == []
    await ask(host, RaiseLevel(2))
    assert await ask(host, command) == Found(None)
    assert len(await cluster.log()) == 2


@pytest.mark.parametrize("checkpoint_keys", [1, 1_000])
@in_virtual_time
async def test_the_level_outlives_the_process_that_raised_it(cluster, checkpoint_keys):
    host = await cluster.start(partitions=3, format_level=2, checkpoint_keys=checkpoint_keys)
    await cluster.crash(host)
    await asyncio.sleep(5)
    host = await cluster.start(partitions=3, format_level=1)
    assert levels_of(host) == [2, 2, 2]
    assert await ask(host, UseLevelTwo()) == Found(None)


@in_virtual_time
async def test_raising_one_partition_raises_all(cluster):
    host = await cluster.start(partitions=3)
    await ask(host, RaiseLevel(2), 3)
    await a_moment()
    assert levels_of(host) == [2, 2, 2]


@in_virtual_time
async def test_a_command_that_overtakes_the_raise_brings_its_level_along(cluster, monkeypatch):
    monkeypatch.setattr(levels, "HUB", 3)
    host = await cluster.start(partitions=3)
    send = cluster.sender.send

    async def all_but_to_the_hub(sender, receiver, *offer):
        return 0 if receiver == 3 else await send(sender, receiver, *offer)

    cluster.sender.send = all_but_to_the_hub
    await ask(host, RaiseLevel(2))
    await ask(host, Novelty(forward_to=2))
    await a_moment()
    events = [event for entry in await cluster.log(2) for event in entry]
    assert events.index(LevelRaised(2)) < events.index(LevelTwoUsed())


@pytest.mark.parametrize(("used", "level"), [(False, 2), (True, 1)])
@in_virtual_time
async def test_only_a_new_cluster_takes_the_first_level(cluster, used, level):
    host = await cluster.start(partitions=2)
    if used:
        await ask(host, Put("k", 1))
    await cluster.crash(host)
    assert levels_of(await cluster.start(partitions=2, first_level=2)) == [level, level]


@in_virtual_time
async def test_a_release_stops_at_a_level_that_it_does_not_know(cluster, monkeypatch, caplog):
    await cluster.crash(await cluster.start(format_level=2))
    monkeypatch.setattr(levels, "NEWEST_LEVEL", 1)
    assert await ask(await cluster.start(), Get("k")) is Refusal.NOT_OWNER
    (error,) = [record.getMessage() for record in caplog.records if record.levelno == logging.ERROR]
    assert "the cluster is at format level 2, and this release knows only up to 1" in error


@in_virtual_time
async def test_a_command_that_would_write_too_much_is_refused_alone(cluster):
    host = await cluster.start(transaction_bytes=200)
    refused, passed = await asyncio.gather(ask(host, Put("k" * 200, 1)), ask(host, Put("k", 2)))
    assert "the limit is 200" in refused.message
    assert (passed, await ask(host, Get("k" * 200))) == (Found(2), Found(None))


@in_virtual_time
async def test_a_large_batch_and_its_checkpoint_are_appended_apart(cluster):
    host = await cluster.start(transaction_bytes=400, checkpoint_keys=1)
    await ask(host, Put("k" * 100, 1))
    head = await cluster.journal.head(1)
    assert (head.last_index, head.checkpoint_index) == (2, 2)
    await cluster.crash(host)
    assert await ask(await cluster.start(), Get("k" * 100)) == Found(1)


def test_a_growable_type_reads_what_a_later_level_writes():
    def version(fields):
        return msgspec.defstruct("Noted", fields, bases=(Growable, Event), frozen=True)

    today, later = version([("a", int)]), version([("a", int), ("b", int, 0)])
    assert msgspec.msgpack.decode(encode(later(1)), type=today) == today(1)
    assert msgspec.msgpack.decode(encode(today(1)), type=later) == later(1, 0)


def test_an_extended_value_is_stored_at_level_1_as_it_was_released():
    class Released(Value, frozen=True):
        a: int

    class Today(Extended, frozen=True):
        released_fields = 1
        a: int
        b: int = 0

    class Outer(Value, frozen=True):
        inner: object

    assert encode_for_level_1(Outer({7: (Today(1),)})) == encode(Outer({7: (Released(1),)}))
