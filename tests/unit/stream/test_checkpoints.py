import asyncio

from cauce.logstream.codec import encode
from cauce.stream.state import State, Table
from tests.support.stream import Add, Changed, Found, Get, Put, ask, in_virtual_time

PAST_A_CHECKPOINT_S = 2.5


def stored_changes(cluster):
    return [{key: value for key, value in each.items() if key != b"_position"} for each in cluster.journal.checkpoints]


@in_virtual_time
async def test_a_key_born_and_dead_between_checkpoints_is_never_stored(cluster):
    host = await cluster.start()
    for command in (Put("brief", 1), Put("kept", 2), Put("brief", None)):
        await ask(host, command)
    await asyncio.sleep(PAST_A_CHECKPOINT_S)
    assert stored_changes(cluster) == [{b"value/kept": b"\x02"}]


@in_virtual_time
async def test_a_checkpoint_holds_only_what_has_changed_since_the_last(cluster):
    host = await cluster.start()
    for commands in ([Put("a", 1), Put("b", 2)], [Put("a", None)], []):
        await asyncio.gather(*(ask(host, command) for command in commands))
        await asyncio.sleep(PAST_A_CHECKPOINT_S)
    assert stored_changes(cluster) == [{b"value/a": b"\x01", b"value/b": b"\x02"}, {b"value/a": None}]


@in_virtual_time
async def test_evicted_keys_load_again_for_commands_and_for_replay(cluster):
    host = await cluster.start(cache_bytes=0)
    await asyncio.gather(*(ask(host, Put(str(n), n)) for n in range(20)))
    await asyncio.sleep(2 * PAST_A_CHECKPOINT_S)
    assert not host.partitions[0].machine.state.values
    assert await ask(host, Add("7", 100)) == Found(107)
    await cluster.crash(host)
    host = await cluster.start(agenda_keys=5)
    assert [await ask(host, Get(key)) for key in ("7", "8", "absent")] == [Found(107), Found(8), Found(None)]


@in_virtual_time
async def test_compaction_stays_behind_the_consumer_and_the_checkpoint(cluster):
    host = await cluster.start(consumers=["history"], compaction_bytes=0)
    for value in range(5):
        await ask(host, Put("k", value))
    await asyncio.sleep(10)
    assert (await cluster.journal.head(1)).first_index == 1

    await cluster.journal.commit_cursor(1, "history", 3)
    await asyncio.sleep(10)
    assert (await cluster.journal.head(1)).first_index == 4

    await cluster.journal.remove_consumer(1, "history")
    await asyncio.sleep(10)
    head = await cluster.journal.head(1)
    assert head.first_index == head.checkpoint_index == 6

    await cluster.crash(host)
    assert await ask(await cluster.start(), Add("k", 1)) == Found(5)


@in_virtual_time
async def test_a_quiet_log_stays_readable_and_a_compaction_that_was_held_up_is_finished(cluster):
    host = await cluster.start(consumers=["history"], compaction_bytes=1_000)

    async def first_index_once_history_is_at(index):
        await asyncio.sleep(10)
        await cluster.journal.commit_cursor(1, "history", index)
        await asyncio.sleep(10)
        return (await cluster.journal.head(1)).first_index

    for value in range(5):
        await ask(host, Put("k", value))
    assert await first_index_once_history_is_at(2) == 1
    await ask(host, Put("k" * 1_000, 5))
    assert await first_index_once_history_is_at(2) == 3
    assert await first_index_once_history_is_at(8) == 6
    assert await cluster.log() == [[Changed("k" * 1_000, 5)]]


def test_a_backlog_that_is_read_once_does_not_push_other_keys_out_of_the_cache():
    state = State()
    state.read_once = ("request/",)
    runs, requests = Table(state, "run", int), Table(state, "request", bytes)
    runs.put("old", 1)
    for number in range(100):
        requests.put(str(number), bytes(10_000))
    state.commit()
    state.capture_checkpoint(encode)
    state.confirm_checkpoint()
    requests.put("0", b"not yet stored")
    state.commit()
    state.evict(100_000)
    assert sorted(state.values) == ["request/0", "request/98", "request/99", "run/old"]
