"""`cauce runs cancel`, `retry` and `migrate`, for runs named by id or chosen by a filter."""

import sys
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli import operations, runs_each
from cauce.cli.completion import run_ids
from cauce.cli.connection import connect
from cauce.cli.mistakes import ApiError, Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Command, Token, Url, as_command
from cauce.cli.output import collect, counted, remark
from cauce.cli.run_change import Change, Errors, note_left_out, preview, report, tell_refusals
from cauce.cli.run_filter import OF_FAILED_RUNS, OF_OTHER_RUNS, Query, filtered
from cauce.cli.run_text import UNDER_WAY

if TYPE_CHECKING:
    from cauce.cli.api import Api

RunIds = Annotated[
    list[str] | None, typer.Argument(metavar="ID", help="Runs, unless a filter is given.", autocompletion=run_ids)
]
Everything = Annotated[bool, typer.Option("--all", help="Every run that qualifies, with no filter.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the runs, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Only a terminal is ever asked.")]
Rate = Annotated[float | None, typer.Option(min=0.001, help="Runs a second, with a filter. 200 by default.")]
Detach = Annotated[bool, typer.Option("--detach", help="With a filter, print the operation's id and do not wait.")]
Version = Annotated[int | None, typer.Option(min=1, help="Move each run to exactly this version.")]
Latest = Annotated[bool, typer.Option("--latest", help="Move each run to its workflow's current version.")]
Concurrency = Annotated[
    int | None, typer.Option(min=1, help="How many retried runs may be queued or running. 200 by default.")
]

_RUNS_PREVIEWED = 10


@dataclass(frozen=True, kw_only=True)
class _Manner:
    dry_run: bool
    yes: bool
    detach: bool
    as_json: bool
    rate: float | None


def _on_chosen_runs(describe: Callable[..., Change]) -> Command:
    """Makes a command that has the options of `describe` and of `_choose_and_change`."""
    own = signature(describe).parameters
    _, query, *shared = signature(_choose_and_change).parameters.values()

    def run(**given: Any) -> None:
        _choose_and_change(describe(**{name: given.pop(name) for name in own}), **given)

    return as_command(run, describe, [query, *own.values(), *shared])


def _choose_and_change(
    change: Change,
    query: Query,
    ids: RunIds = None,
    everything: Everything = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    rate: Rate = None,
    detach: Detach = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    manner = _Manner(dry_run=dry_run, yes=yes, detach=detach, as_json=as_json, rate=rate)
    _check_choice(change, ids, query, everything, manner)
    with connect(url, token) as api:
        _change(api, change, ids, query, manner)


@filtered(without=OF_FAILED_RUNS)
@_on_chosen_runs
def cancel() -> Change:
    """Cancel runs and their children, by id or by filter."""
    return Change("cancel", "cancelled", UNDER_WAY)


@filtered(without=OF_OTHER_RUNS)
@_on_chosen_runs
def retry(latest: Latest = False, version: Version = None, concurrency: Concurrency = None) -> Change:
    """Resume failed runs from the failed node, by id or by filter."""
    if latest and version:
        fail("give either --latest or --version", Exit.USAGE)
    return Change("retry", "retried", ("error",), "latest" if latest else str(version or "") or None, concurrency)


@filtered(without=OF_FAILED_RUNS)
@_on_chosen_runs
def migrate(version: Version = None) -> Change:
    """Move runs that have not ended to their workflow's current version, by id or by filter."""
    return Change("migrate", "migrated", UNDER_WAY, str(version or "latest"))


def _check_choice(change: Change, ids: list[str] | None, query: Query, everything: bool, manner: _Manner) -> None:
    if query.get("status") not in (None, *UNDER_WAY):
        raise typer.BadParameter(f"only a queued, running or waiting run can be {change.done}", param_hint="--status")
    if bool(ids) == (bool(query) or everything):
        fail("give either ids or a filter" if ids else "give ids, a filter such as --workflow, or --all", Exit.USAGE)
    if change.version not in (None, "latest") and not (ids or query.keys() & {"workflow", "cause"}):
        fail("each workflow numbers its own versions, so --version needs ids or --workflow", Exit.USAGE)
    if ids and (manner.rate or change.concurrency or manner.detach):
        fail("--rate, --concurrency and --detach need a filter", Exit.USAGE)


def _change(api: "Api", change: Change, ids: list[str] | None, query: Query, manner: _Manner) -> None:
    if ids:
        _change_named(api, change, list(dict.fromkeys(ids)), manner)
        return
    first = (run["workflowId"] for each in change.filters(query) for run in _first_runs(api, each))
    _warn_of_late_changes(api, change, first)
    if not (manner.dry_run or manner.yes) and sys.stdin.isatty():
        _confirm(api, change, query)
    if (operation := _start(api, change, query, manner)) is None:
        runs = runs_each.without_children(change, runs_each.find(api, change, query))
        if manner.dry_run:
            preview(change, runs, manner.as_json)
        else:
            _change_each(api, change, {run["workflowId"]: run for run in runs}, manner)
    elif manner.detach:
        operations.print_id(operation, manner.as_json)
    else:
        _see_through(api, change, query, operation, manner)


def _change_named(api: "Api", change: Change, ids: list[str], manner: _Manner) -> None:
    _warn_of_late_changes(api, change, ids)
    if not manner.dry_run:
        _change_each(api, change, dict.fromkeys(ids), manner)
        return
    runs = [run for run_id in ids if (run := api.get("/runs/{}", run_id))["status"] in change.statuses]
    # Only an engine can tell whether a run fits.
    if change.version and (operation := _start(api, change, {"workflowIds": ids}, manner)):
        errors = _errors(api, operations.follow(api, operation), with_done=False)
        runs = [run for run in runs if run["workflowId"] not in errors]
        tell_refusals(errors)
    preview(change, runs, manner.as_json)


def _change_each(api: "Api", change: Change, chosen: dict[str, Any], manner: _Manner) -> None:
    errors: Errors = {}
    try:
        runs_each.change_each(api, change, chosen, errors)
    finally:
        # Also after Ctrl-C or a lost gateway, to tell how far it got.
        report(change, {run_id: errors[run_id] for run_id in chosen if run_id in errors}, manner.as_json)
    if any(errors.values()):
        raise typer.Exit(Exit.FAILED)


def _start(api: "Api", change: Change, query: Query, manner: _Manner) -> Any:
    """None if requests for single runs must do: below format level 2, or for a dry run by a token that only reads."""
    pace = {key: value for key, value in (("rate", manner.rate), ("concurrency", change.concurrency)) if value}
    request = {"id": str(uuid.uuid4()), "action": change.verb, "filter": query, "dryRun": manner.dry_run}
    try:
        return api.send("POST", "/operations", body=request | change.body | pace, repeatable=True)
    except ApiError as error:
        too_old = error.status == 404 or (error.status == 409 and "format level" in str(error))
        can_do_without = not (pace or manner.detach or change.verb == "migrate")
        if can_do_without and (too_old or (error.status == 403 and manner.dry_run)):
            return None
        raise


def _see_through(api: "Api", change: Change, query: Query, operation: Any, manner: _Manner) -> None:
    interrupted = False
    try:
        operation = operations.follow(api, operation)
    except KeyboardInterrupt:
        interrupted = True
        operation = operations.follow(api, api.send("POST", "/operations/{}/stop", operation["id"], repeatable=True))
    if operation["error"]:
        fail(operation["error"])
    note_left_out(change, operation["leftOut"])
    errors = _errors(api, operation, with_done=True)
    if manner.dry_run:
        tell_refusals(errors)
        runs = [run for run in runs_each.find(api, change, query) if errors.get(run["workflowId"], "") is None]
        preview(change, runs, manner.as_json)
    else:
        report(change, errors, manner.as_json)
    if skipped := operation["skipped"]:
        remark(f"Skipped {counted(skipped, 'run')} that no longer matched, or needed no change.")
    if interrupted:
        raise KeyboardInterrupt
    if operation["status"] == "stopped":
        fail("the operation was stopped")
    if operation["refused"] and not manner.dry_run:
        raise typer.Exit(Exit.FAILED)


def _errors(api: "Api", operation: Any, *, with_done: bool) -> Errors:
    wanted = ("done", "refused") if with_done else ("refused",)
    runs = collect(api.items("runs", "/operations/{}/runs", operation["id"]))
    return {run["workflowId"]: run["reason"] for run in runs if run["outcome"] in wanted}


def _confirm(api: "Api", change: Change, query: Query) -> None:
    counts = [api.get("/run-count", excludeDrafts="true", **each) for each in change.filters(query)]
    total, exact = sum(each["count"] for each in counts), all(each["exact"] for each in counts)
    if total or not exact:
        runs = counted(total, "run") + ("" if exact else " or more")
        typer.confirm(f"{change.verb.capitalize()} {runs}?", abort=True, err=True)


def _first_runs(api: "Api", query: Query) -> list[Any]:
    runs: list[Any] = api.get("/runs", pageSize=_RUNS_PREVIEWED, **query)["runs"]
    return runs


def _warn_of_late_changes(api: "Api", change: Change, run_ids: Iterable[str]) -> None:
    """It asks about the first few runs only, since those of one failure are alike."""
    if change.version is None:
        return
    late: dict[str, None] = {}
    for run_id in islice(run_ids, _RUNS_PREVIEWED):
        # Whatever is wrong with the run, changing it will say.
        with suppress(ApiError):
            seen = api.get("/runs/{}/retry", run_id, version=None if change.version == "latest" else change.version)
            late |= dict.fromkeys(seen["finishedChanges"])
    if late:
        remark(f"These nodes have changed, but have run already and keep their old results: {', '.join(late)}.")
