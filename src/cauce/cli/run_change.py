"""A change to runs, and the words in which its results are told."""

from dataclasses import dataclass
from typing import Any

from cauce.cli.output import counted, print_json, print_line, remark
from cauce.cli.run_filter import Query
from cauce.cli.run_text import print_runs

Errors = dict[str, str | None]
"""By run: why it was refused, or None if it was changed."""


@dataclass(frozen=True)
class Change:
    verb: str
    done: str
    statuses: tuple[str, ...]
    """Those of the runs that it applies to."""
    version: str | None = None
    concurrency: int | None = None

    @property
    def body(self) -> dict[str, str]:
        return {"version": self.version} if self.version else {}

    def filters(self, query: Query) -> list[Query]:
        return [query] if "status" in query else [query | {"status": status} for status in self.statuses]


def note_left_out(change: Change, children: int) -> None:
    if children:
        remark(f"Leaving out {counted(children, 'child run')} of runs that are {change.done} too.")


def preview(change: Change, runs: list[Any], as_json: bool) -> None:
    if as_json:
        print_json({"runs": runs})
    elif runs:
        print_runs(runs)
    remark(f"Would {change.verb} {counted(len(runs), 'run')}.")


def tell_refusals(errors: Errors) -> None:
    for run_id, error in errors.items():
        if error:
            remark(f"{run_id}: {error}")


def report(change: Change, errors: Errors, as_json: bool) -> None:
    done = [run_id for run_id, error in errors.items() if error is None]
    refused = [{"workflowId": run_id, "message": error} for run_id, error in errors.items() if error]
    if as_json:
        print_json({change.done: done, "refused": refused})
        return
    tell_refusals(errors)
    print_line(
        f"{change.done.capitalize()} {counted(len(done), 'run')}", f", {len(refused):,} refused." if refused else "."
    )
