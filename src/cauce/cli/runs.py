"""`cauce runs`."""

from typing import Annotated

import typer

from cauce.cli import runs_bulk, runs_export, runs_follow, runs_show
from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import collect, print_json, print_line, remark
from cauce.cli.run_filter import OF_OTHER_RUNS, Query, filtered
from cauce.cli.run_text import print_causes, print_runs

_MOST_COUNTED = 10_000_000

app = typer.Typer(name="runs", help="Find, inspect, cancel, retry and migrate runs.", no_args_is_help=True)


@app.command("list")
@filtered()
def list_runs(
    query: Query,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="The most to list, or 0 for all.")] = 20,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """List runs, newest first. The list may lag by seconds."""
    with connect(url, token) as api:
        runs = collect(api.items("runs", "/runs", limit=limit + 1 if limit else None, **query))
    shown = runs[: limit or None]
    if as_json:
        print_json({"runs": shown})
    elif shown:
        print_runs(shown)
    else:
        remark("No runs match." if query else "There are no runs yet.")
    if len(runs) > len(shown):
        remark(f"These are the newest {limit:,}; --limit 0 lists all.")


@app.command()
@filtered()
def count(query: Query, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Count runs."""
    with connect(url, token) as api:
        counted = api.get("/run-count", upTo=_MOST_COUNTED, **query)
    if as_json:
        print_json(counted)
    else:
        print_line(str(counted["count"]))
    if not counted["exact"]:
        remark("Time ran out, so there may be more. A narrower filter, such as --since, counts them all.")


@app.command()
@filtered(without=OF_OTHER_RUNS)
def failures(query: Query, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Group failed runs by cause, the largest group first."""
    with connect(url, token) as api:
        found = api.get("/failures", **query)
    if as_json:
        print_json(found)
    elif found["causes"]:
        print_causes(found["causes"])
    else:
        remark("No failed runs match." if query else "There are no failed runs.")
    if not found["complete"]:
        remark("These are the largest groups among the latest failures.")


app.command()(runs_show.show)
app.command()(runs_follow.follow)
app.command()(runs_bulk.cancel)
app.command()(runs_bulk.retry)
app.command()(runs_bulk.migrate)
app.command()(runs_export.export)
