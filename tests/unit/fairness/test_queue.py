from collections import Counter

from cauce.fairness.queue import FairQueue

A, B, ELSEWHERE = ("default", "a", ""), ("default", "b", ""), ("other", "a", "")


def serve(queue, turns, costs=None):
    served = Counter()
    for _ in range(turns):
        share = queue.pop()
        queue.push(share, share)
        queue.charge(share, (costs or {}).get(share, 1))
        served[share] += 1
    return served


def backlog(*shares):
    queue = FairQueue(spent=True)
    for share in shares * 2:
        queue.push(share, share)
    return queue


def test_a_share_keeps_its_order():
    queue = FairQueue()
    for number in range(3):
        queue.push(A, number)
    assert [queue.pop() for _ in range(3)] == [0, 1, 2]


def test_shares_get_equal_time_rather_than_equal_turns():
    assert serve(backlog(A, B), 100, {A: 9}) == {A: 10, B: 90}


def test_a_namespace_gains_nothing_by_having_more_workflows():
    assert serve(backlog(A, B, ELSEWHERE), 100) == {A: 25, B: 25, ELSEWHERE: 50}


def test_an_idle_share_saves_up_no_turns():
    queue = backlog(A)
    serve(queue, 1_000)
    queue.push(B, B)
    queue.push(B, B)
    assert serve(queue, 20) == {A: 10, B: 10}


def test_shares_that_came_and_went_are_forgotten():
    queue = FairQueue(spent=True)
    for number in range(5_000):
        queue.push(share := ("default", str(number), ""), number)
        assert queue.pop() == number
        queue.charge(share, 1)
    assert len(queue._leaves) < 1_100
