"""Here each key is a share of its own."""

import asyncio
from itertools import pairwise

import pytest

from cauce.stream.requests import Refusal
from tests.support.stream import Found, Get, NewWork, Put, ask, in_virtual_time


def share(key):
    return "default", key, ""


async def start(cluster, command_ms=0, **options):
    """Also gives the keys of the commands, in the order of their processing."""
    processed = []

    def install(context):
        context.share_of = lambda command: share(getattr(command, "key", ""))
        context.event_filter = lambda command: processed.append(getattr(command, "key", ""))

    cluster.on_init = install
    options = {"lease_ms": 3_600_000} | options
    return await cluster.start(clock=lambda: cluster.clock() + command_ms * len(processed), **options), processed


@in_virtual_time
async def test_a_flood_is_refused_and_overtaken_while_another_share_is_not(cluster, caplog):
    host, processed = await start(cluster, inbox_commands=100)
    flood = [ask(host, NewWork("flood")) for _ in range(150)]
    assert await ask(host, NewWork("quiet")) == Found(None)
    assert (await asyncio.gather(*flood)).count(Refusal.OVERLOADED) == 50
    assert processed.index("quiet") <= 1
    assert [message for message in caplog.messages if "refuses" in message] == [
        "partition 1 refuses new work for 'flood': it arrives faster than it can be processed"
    ]


@in_virtual_time
async def test_a_workers_command_does_not_wait_behind_the_flood_of_its_own_share(cluster):
    host, processed = await start(cluster, command_ms=1)
    flood = [ask(host, NewWork("flood")) for _ in range(1_000)]
    await host.partitions[0].room()
    await host.partitions[0].execute(Get("flood"))
    assert len(processed) < 100
    await asyncio.gather(*flood)


@in_virtual_time
async def test_only_the_share_that_fills_the_outbox_is_slowed_and_refused(cluster):
    host, _ = await start(cluster, partitions=2, agenda_keys=2, outbox_commands=3)
    cluster.sender.hosts.clear()
    await asyncio.gather(*(ask(host, Put(key, 1, forward_to=2)) for key in ["quiet"] + ["loud"] * 10))
    assert [await ask(host, NewWork(key)) for key in ("loud", "new")] == [Refusal.OVERLOADED, Found(None)]
    (slowed,) = (partition.machine.slowed for partition in host.partitions if partition.id == 1)
    assert list(slowed) == [share("loud")]
    cluster.sender.hosts.append(host)
    await slowed.until_released(share("loud"))


@pytest.mark.parametrize(("read_a_second", "blamed"), [(0, False), (1, True)], ids=["down", "outrun"])
@in_virtual_time
async def test_the_share_that_outruns_a_consumer_is_stopped_before_all_are(cluster, read_a_second, blamed):
    host, _ = await start(cluster, consumers=["history"], consumer_lag_entries=450)
    for second in range(75):
        for key in ["loud"] * 4 + ["quiet"]:
            await ask(host, Put(key, second))
        await cluster.journal.commit_cursor(1, "history", second * read_a_second)
        await asyncio.sleep(1)
    refused = [key for key in ("loud", "quiet") if await ask(host, NewWork(key)) is Refusal.OVERLOADED]
    assert refused == [name for _, name, _ in host.partitions[0].machine.slowed] == ["loud"] * blamed

    await cluster.journal.commit_cursor(1, "history", (await cluster.journal.head(1)).last_index)
    await asyncio.sleep(1)
    assert (await ask(host, NewWork("loud")), host.partitions[0].machine.slowed) == (Found(74), {})


@pytest.mark.parametrize(("keys", "spacious"), [("aa", False), ("ab", True)])
@in_virtual_time
async def test_the_network_gets_more_rounds_between_slices_when_shares_meet(cluster, keys, spacious):
    host, processed = await start(cluster, command_ms=10)
    answers, counts = asyncio.gather(*(ask(host, Get(key)) for key in keys * 20)), []
    while not answers.done():
        counts.append(len(processed))
        await asyncio.sleep(0)
    slices = sum(before != after for before, after in pairwise(counts))
    assert (len(counts) > 10 * slices) is spacious
