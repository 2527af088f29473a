"""Counts what has been used of a rate, in a few groups whatever the limit."""

Spent = tuple[tuple[int, int], ...]
"""When some uses stop counting, and how many."""

_GROUPS = 100


def free_at_ms(now_ms: int, per_ms: int) -> int:
    tick_ms = max(per_ms // _GROUPS, 1)
    return -(-(now_ms + per_ms) // tick_ms) * tick_ms


def with_one_more(spent: Spent, free_ms: int) -> Spent:
    counts = dict(spent)
    return tuple(sorted((counts | {free_ms: counts.get(free_ms, 0) + 1}).items()))


def still_counting(spent: Spent, now_ms: int) -> Spent:
    return tuple(each for each in spent if each[0] > now_ms)


def total(spent: Spent) -> int:
    return sum(count for _, count in spent)
