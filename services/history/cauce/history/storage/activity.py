"""The rollup behind the overview: how many runs ended in each minute, how long they took, and what models used."""

from cauce.workflow.usage import Usage

MINUTE_MS = 60_000

_SIGNIFICANT_BITS = 3


class Activity:
    def __init__(self) -> None:
        self._counts: dict[tuple[int, str, str | None, int], list[int]] = {}
        self._usage: dict[tuple[int, str], Usage] = {}

    def add(self, workflow: str, error_type: str | None, started_ms: int, ended_ms: int, runs: int = 1) -> None:
        """With `runs` at -1 it takes an ending back, which is why the ranges must stay as they were stored."""
        took_ms = max(ended_ms - started_ms, 0)
        # The middle of a range that is at most a quarter as wide as its start.
        dropped = max(took_ms.bit_length() - _SIGNIFICANT_BITS, 0)
        duration_ms = (took_ms >> dropped << dropped) + (1 << dropped >> 1)
        count = self._counts.setdefault((ended_ms - ended_ms % MINUTE_MS, workflow, error_type, duration_ms), [0, 0])
        count[0] += runs
        count[1] += runs * took_ms

    def columns(self) -> list[list[object]]:
        """Minute, workflow, error type, duration, runs and total time; none if no run ended."""
        rows = ((*key, *count) for key, count in self._counts.items())
        return [list(column) for column in zip(*rows, strict=True)]

    def add_usage(self, workflow: str, at_ms: int, usage: Usage) -> None:
        key = at_ms - at_ms % MINUTE_MS, workflow
        self._usage[key] = self._usage.get(key, Usage()) + usage

    def usage_columns(self) -> list[list[object]]:
        """Minute, workflow, tokens in and out, and cost."""
        rows = ((*key, each.input_tokens, each.output_tokens, each.cost_usd) for key, each in self._usage.items())
        return [list(column) for column in zip(*rows, strict=True)]
