"""Changing runs one request at a time: those named by id, and by filter where an operation is not to be had."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cauce.cli.mistakes import ApiError, Exit
from cauce.cli.output import collect, progress
from cauce.cli.run_change import Change, Errors, note_left_out
from cauce.cli.run_filter import Query

if TYPE_CHECKING:
    from cauce.cli.api import Api

_REQUESTS_IN_FLIGHT = 8


def find(api: "Api", change: Change, query: Query) -> list[Any]:
    """All of them before any is changed, since a change moves a run from one list to another."""
    found = collect(run for each in change.filters(query) for run in api.items("runs", "/runs", **each))
    return list({run["workflowId"]: run for run in found if not run.get("draft")}.values())


def without_children(change: Change, runs: list[Any]) -> list[Any]:
    """A parent that is retried resumes its child, so retrying both could try the child twice."""
    ids = {run["workflowId"] for run in runs}
    parents = [run for run in runs if change.verb != "retry" or run["parent"] not in ids]
    note_left_out(change, len(runs) - len(parents))
    return parents


def change_each(api: "Api", change: Change, chosen: dict[str, Any], errors: Errors) -> None:
    """`chosen` has each run as it was listed, or None if it was named. `errors` is filled as they are done."""

    def apply(run_id: str) -> None:
        try:
            _send(api, change, run_id, chosen[run_id])
            errors[run_id] = None
        except ApiError as error:
            if error.exit_code is not Exit.FAILED:
                raise
            # A run that a filter found may have ended since, which is all that cancelling is for.
            if chosen[run_id] is None or change.verb != "cancel" or error.status != 409:
                errors[run_id] = str(error)

    _for_each(list(chosen), apply, change.verb.capitalize())


def _send(api: "Api", change: Change, run_id: str, listed: Any) -> None:
    """Retrying one run of a family resumes others that were listed, and those must not be retried a second time."""

    def went_on() -> bool:
        in_family = change.verb == "retry" and listed is not None and listed["parent"] is not None
        return in_family and api.get("/runs/{}", run_id)["endedAt"] != listed["endedAt"]

    try:
        if not went_on():
            api.send("POST", f"/runs/{{}}/{change.verb}", run_id, body=change.body)
    except ApiError as error:
        if error.status != 409 or not went_on():
            raise


def _for_each(run_ids: list[str], apply: Callable[[str], None], doing: str) -> None:
    from concurrent.futures import ThreadPoolExecutor

    threads = ThreadPoolExecutor(_REQUESTS_IN_FLIGHT)
    try:
        with progress(doing, len(run_ids)) as advance:
            for _ in threads.map(apply, run_ids):
                advance()
    finally:
        threads.shutdown(cancel_futures=True)
