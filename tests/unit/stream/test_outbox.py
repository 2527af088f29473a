import asyncio
from functools import partial

from cauce.fairness.brakes import Brakes
from cauce.logstream.codec import encode
from cauce.stream.agenda import Agenda
from cauce.stream.config import StreamConfig
from cauce.stream.debts import Debts
from cauce.stream.outbox import _Courier
from cauce.stream.state import State
from tests.support.stream import Add, Found, Get, Put, ask, in_virtual_time


@in_virtual_time
async def test_commands_are_taken_once_and_in_order_however_they_are_offered(cluster):
    host = await cluster.start(partitions=2)
    commands = [encode(Add("k", 10**power)) for power in range(3)]
    offers = [(2, commands[1:]), (1, commands[:1]), (1, commands[:2]), (1, commands[:1]), (2, commands[1:])]
    assert [await host.deliver(2, 1, first, some) for first, some in offers] == [0, 1, 2, 2, 3]
    assert await ask(host, Get("k")) == Found(111)


@in_virtual_time
async def test_an_unsent_command_outlives_a_crash(cluster):
    host = await cluster.start(partitions=2)
    cluster.sender.hosts.clear()
    await ask(host, Put("k", 5, forward_to=2))
    await cluster.crash(host)
    host = await cluster.start(partitions=2)
    await asyncio.sleep(1)
    assert await ask(host, Get("k"), 2) == Found(5)
    assert [partition.machine.outbox.backlog for partition in host.partitions] == [0, 0]


@in_virtual_time
async def test_an_offer_never_spans_a_gap_that_would_renumber_its_commands(cluster):
    await cluster.journal.create_cluster(1, [])
    pending = Agenda(state := State(), "outbox", bytes, 10, lambda: None)
    for sequence in (4, 5, 7, 8):
        pending.create(f"{sequence:016x}", b"%d" % sequence)
    state.commit()
    await pending.refill(partial(cluster.journal.scan_state, 1))
    courier = _Courier(cluster.sender, 1, 2, pending, Debts(StreamConfig(), Brakes()), StreamConfig())
    assert [courier._take(), courier._take()] == [(4, [b"4", b"5"]), (7, [b"7", b"8"])]


@in_virtual_time
async def test_a_command_to_the_same_partition_shares_its_senders_commit(cluster):
    host = await cluster.start(partitions=2)
    await ask(host, Put("warm", 1))
    before = (await cluster.journal.head(1)).last_index
    await ask(host, Put("k", 5, forward_to=1))
    assert [partition.machine.outbox.backlog for partition in host.partitions] == [0, 0]
    assert (await cluster.journal.head(1)).last_index == before + 1


@in_virtual_time
async def test_recovery_does_not_scan_once_for_each_receiver(cluster):
    scans, scan_state = [], cluster.journal.scan_state
    cluster.journal.scan_state = lambda *arguments: (scans.append(arguments), scan_state(*arguments))[1]
    await cluster.start(partitions=16)
    await asyncio.sleep(1)
    assert len(scans) == 16
