import asyncio

import pytest

from cauce.stream.requests import Refusal, Request
from tests.support.stream import (
    Changed,
    Failed,
    Found,
    Get,
    NewWork,
    Put,
    a_moment,
    ask,
    in_virtual_time,
)


@in_virtual_time
async def test_a_full_inbox_refuses_new_work_at_once_and_takes_completions(cluster):
    host = await cluster.start(inbox_commands=3)
    taken = [ask(host, NewWork()) for _ in range(3)]
    refused, completion = ask(host, NewWork()), ask(host, Put("k", 1))
    assert refused.result() is Refusal.OVERLOADED
    assert await asyncio.gather(*taken, completion) == [Found(None)] * 3 + [Found(1)]
    assert await ask(host, NewWork()) == Found(None)


async def start_slow_host(cluster, command_ms, **options):
    spent_ms = 0

    def spend(_):
        nonlocal spent_ms
        spent_ms += command_ms

    cluster.on_init = lambda context: setattr(context, "event_filter", spend)
    return await cluster.start(clock=lambda: cluster.clock() + spent_ms, lease_ms=3_600_000, **options)


@pytest.mark.parametrize(("command_ms", "fewest", "most"), [(0, 1_000, 1_000), (20, 100, 110)])
@in_virtual_time
async def test_an_inbox_takes_as_much_new_work_as_it_can_soon_process(cluster, command_ms, fewest, most):
    host = await start_slow_host(cluster, command_ms)
    await asyncio.gather(*(ask(host, Get("k")) for _ in range(1_000)))
    answers = await asyncio.gather(*(ask(host, NewWork()) for _ in range(1_000)))
    assert fewest <= answers.count(Found(None)) <= most


@in_virtual_time
async def test_a_worker_gets_its_turn_though_the_inbox_never_gets_short(cluster):
    host = await start_slow_host(cluster, command_ms=1)
    (partition,) = host.partitions
    resends = iter(range(2_000))

    def flood(*_):
        if next(resends, None) is not None:
            host.offer(1, Request(Get("k"), flood))

    for _ in range(500):
        flood()
    await partition.room()
    assert next(resends, None) is not None


@in_virtual_time
async def test_busy_partitions_leave_the_network_a_turn_between_their_slices(cluster):
    host = await start_slow_host(cluster, command_ms=10, partitions=4)
    await asyncio.gather(*(ask(host, Get("k"), partition) for partition in (1, 2, 3, 4)))
    answers = asyncio.gather(*(ask(host, Get("k"), partition) for partition in (1, 2, 3, 4) for _ in range(25)))
    turns = 0
    while not answers.done():
        turns += 1
        await asyncio.sleep(0)
    assert turns >= 100


@pytest.mark.parametrize(("command_ms", "waits"), [(1, False), (100, True)])
@in_virtual_time
async def test_after_a_long_command_a_worker_waits_until_callers_are_answered(cluster, command_ms, waits):
    host = await start_slow_host(cluster, command_ms)
    cluster.journal.open.clear()
    answer = ask(host, Put("k", 1))
    await a_moment()
    room = asyncio.create_task(host.partitions[0].room())
    await asyncio.sleep(1)
    assert room.done() is not waits
    cluster.journal.open.set()
    await room
    assert await answer == Found(1)


@in_virtual_time
async def test_a_lagging_consumer_stops_new_work_until_it_catches_up(cluster):
    host = await cluster.start(partitions=2, consumers=["history"], consumer_lag_entries=3)
    for value in range(5):
        await ask(host, Put("k", value))
    await asyncio.sleep(1)
    assert await ask(host, NewWork()) is Refusal.OVERLOADED
    await ask(host, Put("k", 10, forward_to=1), 2)
    await a_moment()
    assert await ask(host, Get("k")) == Found(14)

    await cluster.journal.commit_cursor(1, "history", (await cluster.journal.head(1)).last_index)
    await asyncio.sleep(1)
    assert await ask(host, NewWork()) == Found(None)


@in_virtual_time
async def test_an_outbox_that_backs_up_stops_new_work_until_it_is_delivered(cluster):
    host = await cluster.start(partitions=2, agenda_keys=2, delivery_commands=1)
    cluster.sender.hosts.clear()
    await asyncio.gather(*(ask(host, Put("k", 1, forward_to=2)) for _ in range(10)))
    assert await ask(host, NewWork()) is Refusal.OVERLOADED
    cluster.sender.hosts.append(host)
    await asyncio.sleep(1)
    assert (await ask(host, NewWork()), await ask(host, Get("k"), 2)) == (Found(None), Found(10))


@in_virtual_time
async def test_a_partition_that_has_yet_to_read_its_agendas_is_not_overloaded(cluster):
    scan_state = cluster.journal.scan_state

    async def slow_scan(*arguments):
        await asyncio.sleep(1)
        return await scan_state(*arguments)

    cluster.journal.scan_state = slow_scan
    host = await cluster.start()
    await asyncio.sleep(1.7)
    assert await ask(host, NewWork()) == Found(None)


@in_virtual_time
async def test_an_event_filter_consumes_a_command_unprocessed(cluster):
    def install(context):
        context.event_filter = lambda command: Failed("filtered") if command.key == "banned" else None

    cluster.on_init = install
    host = await cluster.start()
    assert [await ask(host, Put(key, 1)) for key in ("banned", "k")] == [Failed("filtered"), Found(1)]
    assert await cluster.log() == [[Changed("k", 1)]]


@in_virtual_time
async def test_a_key_validator_turns_away_what_lives_elsewhere(cluster):
    def install(context):
        context.key_validator = lambda command: command.key == str(context.partition)

    cluster.on_init = install
    host = await cluster.start(partitions=2)
    assert [await ask(host, Put("2", 1), partition) for partition in (1, 2)] == [Refusal.MISROUTED, Found(1)]
    assert await cluster.log(1) == []
