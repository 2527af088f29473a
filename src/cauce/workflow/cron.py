"""When a cron expression is due.

croniter matches wall-clock times, and this module maps them to instants. When clocks change:

- Skipped times fire once, right after the gap, unless the expression matches every hour anyway.
- A repeated time fires on its first pass only, unless the expression matches every hour or its minute field
  starts with `*`. Such frequent jobs fire on both passes, and so keep their spacing.
"""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, croniter

_MAX_CATCH_UP = 1_000
_GRACE_MS = 30_000
"""Even under `skip` the latest instant may fire this late. Never more than one, or `skip` would outdo `latest`."""


def due_instants(cron: str, timezone: str, missed_runs: str, mark_ms: int, now_ms: int) -> list[int]:
    """Those since the mark that still get a run, oldest first."""
    after_ms = max(mark_ms, now_ms - _GRACE_MS) if missed_runs == "skip" else mark_ms
    return last_instants(cron, timezone, after_ms, now_ms, _MAX_CATCH_UP if missed_runs == "all" else 1)


def next_instant(cron: str, timezone: str, after_ms: int) -> int | None:
    """The first instant later than `after_ms`, or None if there will be none. The arguments must be valid."""
    return next(instants(cron, timezone, after_ms), None)


def instants(cron: str, timezone: str, after_ms: int) -> Iterator[int]:
    """Every instant later than `after_ms`, in order."""
    calendar = _Calendar(cron, ZoneInfo(timezone))
    instant_s = after_ms // 1000
    try:
        while True:
            instant_s = calendar.next_after(instant_s)
            yield instant_s * 1000
    except CroniterBadDateError:
        return


def last_instants(cron: str, timezone: str, after_ms: int, until_ms: int, limit: int) -> list[int]:
    """The last `limit` instants later than `after_ms` and up to `until_ms`, without visiting all the earlier ones."""
    found: list[int] = []
    window_ms = limit * 1000
    while until_ms > after_ms and (wanted := limit - len(found)):
        start_ms = max(after_ms, until_ms - window_ms)
        first = [each for each in islice(instants(cron, timezone, start_ms), wanted + 1) if each <= until_ms]
        if len(first) > wanted:
            # It has met a dense stretch, such as every second of a month, and closes in on its end.
            after_ms, window_ms = first[0], (until_ms - first[0]) // 2
        else:
            found, until_ms, window_ms = first + found, start_ms, 2 * window_ms
    return found


class _Calendar:
    def __init__(self, cron: str, zone: ZoneInfo) -> None:
        self._matcher = croniter(cron)
        self._zone = zone
        hours = self._matcher.expanded[1]
        self._hourly = hours == ["*"] or len(hours) == 24
        self._frequent = self._hourly or cron.lstrip().startswith("*")

    def next_after(self, after_s: int) -> int:
        wall = datetime.fromtimestamp(after_s, self._zone).replace(tzinfo=None)
        ahead_s = next(each for each in self._instants_after(wall) if each > after_s)
        first_s, second_s = self._passes(wall)
        if self._frequent and after_s < second_s:
            # The clocks are about to go back, which brings times that are already behind round again.
            change_s = self._change_between(first_s, second_s)
            if ahead_s >= change_s:
                rewound = datetime.fromtimestamp(change_s, self._zone).replace(tzinfo=None) - timedelta(seconds=1)
                return next(each for each in self._instants_after(rewound) if each >= change_s)
        return ahead_s

    def _instants_after(self, wall: datetime) -> Iterator[int]:
        while True:
            wall = self._matcher.get_next(datetime, wall)
            first_s, second_s = self._passes(wall)
            if first_s <= second_s:
                yield first_s
                if self._frequent:
                    yield second_s
            elif not self._hourly:
                yield self._change_between(second_s, first_s)

    def _passes(self, wall: datetime) -> tuple[int, int]:
        """A wall time by the offsets before and after a change: rising if it repeats, falling if it is skipped."""
        local = wall.replace(tzinfo=self._zone)
        return int(local.replace(fold=0).timestamp()), int(local.replace(fold=1).timestamp())

    def _change_between(self, before_s: int, after_s: int) -> int:
        """The first instant that has the new offset."""

        def offset(instant_s: int) -> timedelta | None:
            return datetime.fromtimestamp(instant_s, self._zone).utcoffset()

        return before_s + bisect_left(range(before_s, after_s), True, key=lambda each: offset(each) != offset(before_s))
