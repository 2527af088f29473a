"""`cauce backfill`."""

from typing import Annotated

import typer

from cauce.cli.completion import workflow_names
from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_time
from cauce.cli.output import counted, print_json, print_line


def backfill(
    workflow: Annotated[str, typer.Argument(metavar="WORKFLOW", autocompletion=workflow_names)],
    since: Annotated[str, typer.Option("--from", metavar="TIME", help="The first: 7d or 2030-01-31T09:00.")],
    to: Annotated[str, typer.Option(metavar="TIME", help="The last.", show_default="now")] = "0s",
    trigger: Annotated[str | None, typer.Option(metavar="ID", help="Which schedule, if it has several.")] = None,
    rerun: Annotated[bool, typer.Option("--rerun", help="Also the instants that have had a run.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the runs, and start none.")] = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Start a run for each past instant of a schedule that has had none."""
    period = {"from": read_time(since, "--from"), "to": read_time(to, "--to")}
    body = period | {"trigger": trigger, "rerun": rerun, "dryRun": dry_run}
    with connect(url, token) as api:
        answer = api.send("POST", "/workflows/{}/backfill", workflow, body=body)
    if as_json:
        print_json(answer)
    else:
        runs, instants = counted(answer["runs"], "run"), counted(answer["instants"], "instant")
        print_line(f"{'Would start' if dry_run else 'Started'} {runs}, for a period with {instants}.")
