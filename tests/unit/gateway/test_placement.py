from collections import Counter
from random import Random

import pytest

from cauce.engine_client.directory import Directory
from cauce.engine_client.placement import Placement
from cauce.journal_client.api import Member
from cauce.journal_client.memory import MemoryJournal
from cauce.records.routing import made_at_ms, new_run_id_on, partition_of

OWNERS = "aaabaaab"


async def directory_of(owners):
    journal = MemoryJournal(lambda: 0)
    await journal.create_cluster(len(owners), [])
    for partition, owner in enumerate(owners, 1):
        if owner != " ":
            await journal.acquire(partition, Member(owner, owner), 3_600_000)
    directory = Directory(journal)
    await directory.look()
    return directory


async def test_a_few_starts_go_anywhere():
    placement = Placement(await directory_of(OWNERS))
    assert {placement.choose(at_ms) for at_ms in range(0, 10_000, 20)} == {0}


async def test_under_load_each_engine_fills_one_partition_at_a_time_and_all_get_their_part():
    placements = [Placement(await directory_of(OWNERS)) for _ in range(2)]
    chosen = {at_ms: [each.choose(at_ms) for each in placements for _ in range(10)] for at_ms in range(1_750)}
    for turn_ms in range(250, 1_750, 250):
        partitions = {partition for at_ms in range(turn_ms, turn_ms + 250) for partition in chosen[at_ms]}
        assert sorted(OWNERS[partition - 1] for partition in partitions) == ["a", "b"]
    counts = Counter(partition for at_ms in range(250, 1_750) for partition in chosen[at_ms])
    assert [counts[partition] for partition in range(1, 9)] == pytest.approx([3_750] * 8, rel=0.15)


async def test_no_partition_is_favoured_while_one_has_no_owner():
    placement = Placement(await directory_of("a a"))
    assert {placement.choose(0) for _ in range(100)} == {0}


@pytest.mark.parametrize("partitions", [1, 2, 64, 4_096])
def test_an_id_can_be_drawn_for_any_partition(partitions):
    random = Random(0)
    homes = [random.randint(1, partitions) for _ in range(50)]
    ids = [new_run_id_on(home, partitions, 1_700_000_000_000, random, "team:") for home in homes]
    assert [partition_of(id, partitions) for id in ids] == homes
    assert len(set(ids)) == 50
    assert {(len(id), made_at_ms(id.removeprefix("team:"))) for id in ids} == {(41, 1_700_000_000_000)}
