"""Where a run goes when any partition will do.

An engine's batch costs one row for each partition in it. So under load its partitions take turns at getting all its new
runs. The turns go by the clock, which makes gateways agree without a word.
"""

from random import Random

from cauce.engine_client.directory import Directory

_TURN_MS = 250
_BUSY_STARTS = 20
"""In one turn. Fewer would seldom share a batch."""


class Placement:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._random = Random()
        self._turn = 0
        self._starts = 0
        self._busy = False

    def choose(self, now_ms: int) -> int:
        """0 for no preference."""
        if (turn := now_ms // _TURN_MS) != self._turn:
            self._busy = turn == self._turn + 1 and self._starts >= _BUSY_STARTS
            self._turn, self._starts = turn, 0
        self._starts += 1
        if not (self._busy or self._starts > _BUSY_STARTS) or not self._directory.all_owned:
            return 0
        of_one_engine = self._random.choice(self._directory.siblings)
        return of_one_engine[turn % len(of_one_engine)]
