import asyncio
from collections import Counter
from random import Random

import pytest

from cauce.fairness.pool import Pool

A, B, C = (("default", name, "") for name in "abc")


def fill(pool, share):
    while pool.try_take(share):
        pass
    return pool.held(share)


def test_shares_that_hang_leave_something_for_the_next():
    pool = Pool(1_000)
    assert [fill(pool, ("default", str(number), "")) for number in range(6)] == [900, 33, 22, 15, 10, 7]


async def test_busy_shares_come_to_hold_the_same():
    pool = Pool(100)
    fill(pool, A)
    for share in (A, B) * 200:
        pool.ask(share)
    for _ in range(90):
        pool.give_back(A)
    assert (pool.held(A), pool.held(B)) == (45, 45)


async def test_a_large_wish_is_not_overtaken_within_its_share():
    pool = Pool(10, reserve=0)
    pool.overdraw(A, 5)
    ticket = pool.ask(B, 8)
    assert (pool.try_take(B), pool.try_take(C)) == (False, True)
    pool.give_back(A, 5)
    assert ticket.granted.done()


@pytest.mark.parametrize("seed", range(20))
async def test_nothing_is_lost_or_given_twice_whoever_is_cancelled(seed):
    random, pool, holding = Random(seed), Pool(20), Counter()

    async def hold(share, amount):
        await pool.take(share, amount)
        holding[share] += amount
        try:
            assert holding.total() <= pool.capacity
            for _ in range(random.randrange(5)):
                await asyncio.sleep(0)
        finally:
            holding[share] -= amount
            pool.give_back(share, amount)

    async with asyncio.timeout(30), asyncio.TaskGroup() as group:
        tasks = []
        for _ in range(100):
            tasks.append(group.create_task(hold(random.choice((A, B, C)), random.randint(1, 20))))
            random.choice(tasks[-8:]).cancel() if random.random() < 0.3 else await asyncio.sleep(0)
    assert (pool.free, [pool.held(share) for share in (A, B, C)]) == (20, [0, 0, 0])


def test_a_namespace_cannot_take_the_whole_reserve_by_having_many_workflows():
    pool, flood = Pool(100), [("big", f"w{number}", "") for number in range(200)]
    taken = [share for share in flood if pool.try_take(share)]
    assert len(taken) == 100, "alone, it may use everything"
    assert not pool.try_take(("small", "w", ""))
    for share in taken[:20]:
        pool.give_back(share)
    assert sum(map(pool.try_take, flood[100:])) == 15
    assert pool.try_take(("small", "w", ""))
