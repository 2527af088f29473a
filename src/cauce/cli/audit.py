"""`cauce audit`."""

from typing import Annotated

import typer

from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_time
from cauce.cli.output import json_text, local_time, print_json, print_table, remark

_SHOWN = 50


def audit(
    actor: Annotated[str | None, typer.Option(help="Only what this person or token did.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as workflow.deploy, or workflow for all of those.")] = None,
    target: Annotated[str | None, typer.Option(help="Only what was done to this name or id.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 24h, or an ISO time.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="As --since.")] = None,
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", help="For an admin of the cluster.")] = False,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, help=f"At most this many.  [default: {_SHOWN}]")
    ] = None,
    export: Annotated[bool, typer.Option("--export", help="Print all that match, as one JSON object a line.")] = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Show who did what, newest first."""
    period = {"since": since and read_time(since, "--since"), "until": until and read_time(until, "--until")}
    wanted = {"actor": actor, "action": action, "target": target, "allNamespaces": "true" if all_namespaces else None}
    with connect(url, token) as api:
        events = api.items("events", "/audit", limit=limit or (None if export else _SHOWN), **wanted, **period)
        if export:
            for event in events:
                print_json(event, None)
            return
        found = list(events)
    if as_json:
        print_json({"events": found})
    elif found:
        columns = [*(["namespace"] if all_namespaces else []), "actor", "action", "target", "outcome"]
        rows = (
            [
                local_time(e["at"]),
                *(e[name] or "-" for name in columns),
                json_text(e["details"]) if e["details"] else "",
            ]
            for e in found
        )
        print_table(["AT", *map(str.upper, columns), "DETAILS"], rows)
    else:
        remark("Nothing matches.")
