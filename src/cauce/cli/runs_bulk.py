"""`cauce runs cancel` and `cauce runs retry`, for runs named by id or chosen by a filter."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.completion import run_ids
from cauce.cli.connection import connect
from cauce.cli.mistakes import ApiError, Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import collect, counted, print_json, print_line, progress, remark
from cauce.cli.run_filter import OF_FAILED_RUNS, OF_OTHER_RUNS, Query, filtered
from cauce.cli.run_text import UNDER_WAY, print_runs

if TYPE_CHECKING:
    from cauce.cli.api import Api

RunIds = Annotated[
    list[str] | None, typer.Argument(metavar="ID", help="Runs, unless a filter is given.", autocompletion=run_ids)
]
Everything = Annotated[bool, typer.Option("--all", help="Every run that qualifies, with no filter.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the runs, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Only a terminal is ever asked.")]

_REQUESTS_IN_FLIGHT = 8
_RUNS_PREVIEWED = 10


@dataclass(frozen=True)
class _Change:
    verb: str
    done: str
    statuses: tuple[str, ...]
    """Those of the runs that it applies to."""
    body: Any = None


@filtered(without=OF_FAILED_RUNS)
def cancel(
    query: Query,
    ids: RunIds = None,
    everything: Everything = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Cancel runs and their children, by id or by filter."""
    if query.get("status") not in (None, *UNDER_WAY):
        raise typer.BadParameter("only a queued, running or waiting run can be cancelled", param_hint="--status")
    _check_choice(ids, bool(query) or everything)
    with connect(url, token) as api:
        _change(api, _Change("cancel", "cancelled", UNDER_WAY), ids, query, dry_run=dry_run, yes=yes, as_json=as_json)


@filtered(without=OF_OTHER_RUNS)
def retry(
    query: Query,
    ids: RunIds = None,
    everything: Everything = False,
    latest: Annotated[bool, typer.Option("--latest", help="Move each run to its workflow's current version.")] = False,
    version: Annotated[int | None, typer.Option(min=1, help="Move each run to exactly this version.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Resume failed runs from the failed node, by id or by filter."""
    _check_choice(ids, bool(query) or everything)
    if latest and version:
        fail("give either --latest or --version", Exit.USAGE)
    if version and not (ids or "workflow" in query):
        fail("each workflow numbers its own versions, so --version needs ids or --workflow", Exit.USAGE)
    wanted = "latest" if latest else version
    change = _Change("retry", "retried", ("error",), {"version": str(wanted)} if wanted else {})
    with connect(url, token) as api:
        _change(api, change, ids, query, dry_run=dry_run, yes=yes, as_json=as_json)


def _warn_of_late_changes(api: "Api", run_ids: list[str], version: str) -> None:
    """It asks about the first few runs only, since those of one failure are alike."""
    late: dict[str, None] = {}
    for run_id in run_ids[:_RUNS_PREVIEWED]:
        # Whatever is wrong with the run, retrying it will say.
        with suppress(ApiError):
            preview = api.get("/runs/{}/retry", run_id, version=None if version == "latest" else version)
            late |= dict.fromkeys(preview["finishedChanges"])
    if late:
        remark(f"These nodes have changed, but have run already and keep their old results: {', '.join(late)}.")


def _check_choice(ids: list[str] | None, has_filter: bool) -> None:
    if bool(ids) == has_filter:
        fail("give either ids or a filter" if ids else "give ids, a filter such as --workflow, or --all", Exit.USAGE)


def _change(
    api: "Api",
    change: _Change,
    ids: list[str] | None,
    query: dict[str, str],
    *,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    ids = list(dict.fromkeys(ids or ()))
    if dry_run:
        runs = [api.get("/runs/{}", run_id) for run_id in ids] or _find(api, change, query)
        runs = [run for run in runs if run["status"] in change.statuses]
        _preview(change, runs, as_json)
        if change.body:
            _warn_of_late_changes(api, [run["workflowId"] for run in runs], change.body["version"])
        return
    found = {} if ids else {run["workflowId"]: run for run in _find(api, change, query)}
    chosen = ids or list(found)
    if change.body:
        _warn_of_late_changes(api, chosen, change.body["version"])
    if chosen and not ids and not yes and sys.stdin.isatty():
        typer.confirm(f"{change.verb.capitalize()} {counted(len(chosen), 'run')}?", abort=True, err=True)
    errors: dict[str, str | None] = {}

    def apply(run_id: str) -> None:
        try:
            _send(api, change, run_id, found.get(run_id))
            errors[run_id] = None
        except ApiError as error:
            if error.exit_code is not Exit.FAILED:
                raise
            # A run that a filter found may have ended since, which is all that cancelling is for.
            if ids or change.verb != "cancel" or error.status != 409:
                errors[run_id] = str(error)

    try:
        _for_each(chosen, apply, change.verb.capitalize())
    finally:
        # Also after Ctrl-C or a lost gateway, to tell how far it got.
        _report(change, {run_id: errors[run_id] for run_id in chosen if run_id in errors}, as_json)
    if any(errors.values()):
        raise typer.Exit(Exit.FAILED)


def _send(api: "Api", change: _Change, run_id: str, listed: Any) -> None:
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


def _find(api: "Api", change: _Change, query: dict[str, str]) -> list[Any]:
    """All of them before any is changed, since a change moves a run from one list to another."""
    filters: list[dict[str, Any]] = [query] if "status" in query else [query | {"status": s} for s in change.statuses]
    found = collect(run for each in filters for run in api.items("runs", "/runs", **each))
    runs = {run["workflowId"]: run for run in found if change.verb == "cancel" or not run.get("draft")}
    if change.verb == "cancel":
        return list(runs.values())
    # A parent that is retried resumes its child, so retrying both could try the child twice.
    parents = [run for run in runs.values() if run["parent"] not in runs]
    if children := len(runs) - len(parents):
        remark(f"Leaving out {counted(children, 'child run')} of runs that are retried too.")
    return parents


def _for_each(run_ids: list[str], apply: Callable[[str], None], doing: str) -> None:
    from concurrent.futures import ThreadPoolExecutor

    threads = ThreadPoolExecutor(_REQUESTS_IN_FLIGHT)
    try:
        with progress(doing, len(run_ids)) as advance:
            for _ in threads.map(apply, run_ids):
                advance()
    finally:
        threads.shutdown(cancel_futures=True)


def _preview(change: _Change, runs: list[Any], as_json: bool) -> None:
    if as_json:
        print_json({"runs": runs})
    elif runs:
        print_runs(runs)
    remark(f"Would {change.verb} {counted(len(runs), 'run')}.")


def _report(change: _Change, errors: dict[str, str | None], as_json: bool) -> None:
    done = [run_id for run_id, error in errors.items() if error is None]
    refused = [{"workflowId": run_id, "message": error} for run_id, error in errors.items() if error]
    if as_json:
        print_json({change.done: done, "refused": refused})
        return
    for refusal in refused:
        remark(f"{refusal['workflowId']}: {refusal['message']}")
    print_line(
        f"{change.done.capitalize()} {counted(len(done), 'run')}", f", {len(refused):,} refused." if refused else "."
    )
