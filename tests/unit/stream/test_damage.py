import asyncio
import logging

from cauce.logstream.codec import Codec
from cauce.stream.requests import Refusal
from tests.support.stream import RECORDS, Found, Get, LevelTwoUsed, Put, Registers, UseLevelTwo, ask, in_virtual_time


def messages(caplog, level):
    return [record.getMessage() for record in caplog.records if record.levelno == level]


@in_virtual_time
async def test_an_unknown_event_type_stops_its_partition_and_names_the_entry(cluster, caplog):
    host = await cluster.start(format_level=2)
    for command in (Put("k", 1), UseLevelTwo(), Put("k", 2)):
        await ask(host, command)
    await cluster.crash(host)
    older = await cluster.start(codec=Codec(each for each in RECORDS if each is not LevelTwoUsed))
    assert await ask(older, Get("k")) is Refusal.NOT_OWNER
    (message,) = messages(caplog, logging.ERROR)
    assert message.startswith("partition 1 stopped: entry 3 holds a record type or version that this release does not")
    assert "LevelTwoUsed" in message


@in_virtual_time
async def test_an_event_that_cannot_be_applied_stops_its_partition_and_names_the_entry(cluster, caplog, monkeypatch):
    host = await cluster.start()
    for value in (1, 0, 2):
        await ask(host, Put("k", value))
    await cluster.crash(host)
    monkeypatch.setattr(Registers, "replay", lambda self, event: 1 / event.value)
    assert await ask(await cluster.start(), Get("k")) is Refusal.NOT_OWNER
    (message,) = messages(caplog, logging.ERROR)
    assert message.startswith("partition 1 stopped: entry 2 holds a Changed that cannot be applied: ZeroDivisionError")


@in_virtual_time
async def test_a_corrupt_entry_stops_its_partition_alone_and_is_never_skipped(cluster, caplog):
    host = await cluster.start(partitions=2)
    for value in range(3):
        await ask(host, Put("k", value))
    await cluster.crash(host)
    cluster.journal.corrupt(1, 2)
    host = await cluster.start(partitions=2)
    await asyncio.sleep(15)
    assert [await ask(host, Put("k", 9), partition) for partition in (1, 2)] == [Refusal.NOT_OWNER, Found(9)]
    first, again = messages(caplog, logging.ERROR)
    assert first == again and first.startswith("partition 1 stopped: ") and "entry 2 " in first


@in_virtual_time
async def test_a_journal_behind_what_was_acknowledged_is_reported_loudly(cluster, caplog):
    host = await cluster.start()
    await ask(host, Put("k", 1))
    log = cluster.journal._memory.log(1)
    backup = log.head, list(log.segments)
    await ask(host, Put("k", 2))
    log.head, log.segments = backup
    assert await ask(host, Put("k", 3)) is Refusal.OUTCOME_UNKNOWN
    await asyncio.sleep(1)
    (message,) = messages(caplog, logging.CRITICAL)
    assert message.startswith("DATA LOSS: partition 1 ends at entry 1, but 2 was acknowledged")
    assert await ask(host, Get("k")) == Found(1)


@in_virtual_time
async def test_a_deliberate_repair_is_no_data_loss(cluster, caplog):
    host = await cluster.start()
    for value in (1, 2):
        await ask(host, Put("k", value))
    await cluster.journal.delete_after(1, host.partitions[0].log.epoch, 1, force=True)
    await ask(host, Put("k", 3))
    await asyncio.sleep(1)
    assert await ask(host, Get("k")) == Found(1)
    assert not messages(caplog, logging.CRITICAL)
