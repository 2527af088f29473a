"""`cauce triggers`."""

from typing import Annotated, Any

import typer

from cauce.cli.completion import workflow_names
from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import Cell, Styled, counted, local_time, print_json, print_line, print_table, remark


def triggers(
    workflow: Annotated[
        str | None, typer.Argument(help="Only this workflow's.", autocompletion=workflow_names, show_default=False)
    ] = None,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """List triggers and schedules: when each fires next, how it went the last time, and open incidents."""
    with connect(url, token) as api:
        if workflow is not None:
            api.get("/workflows/{}", workflow)
        schedules = api.get("/schedules", includeInactive="true")["schedules"]
        found = [_as_trigger(each) for each in schedules if workflow in (None, each["workflow"])]
        found += api.get("/triggers", workflow=workflow)["triggers"]
    found.sort(key=lambda each: each["workflow"])
    if as_json:
        print_json({"triggers": found})
    elif found:
        print_table(["WORKFLOW", "ID", "TYPE", "NEXT", "LAST", "RESULT"], map(_row, found))
        if incidents := [_incident_row(each, incident) for each in found for incident in each.get("incidents", ())]:
            print_line("")
            print_table(["OPEN INCIDENT OF", "SINCE", "FOUND"], incidents)
    else:
        remark("There are no triggers or schedules.")


def _as_trigger(schedule: Any) -> Any:
    """A workflow's own `schedule`, under the id that its runs show."""
    return {
        "workflow": schedule["workflow"],
        "version": schedule["version"],
        "id": "schedule",
        "type": "schedule",
        "active": schedule["active"],
        "schedule": schedule["schedule"],
        "timezone": schedule["timezone"],
        "everyMs": None,
        "lastAt": schedule["lastAt"],
        "lastError": None,
        "lastRuns": schedule["lastAt"] and 1,
        "nextAt": next(iter(schedule["nextTimes"]), None),
        "pollingSince": None,
        "incidents": [],
    }


def _row(trigger: Any) -> list[Cell]:
    runs, error = trigger["lastRuns"], trigger["lastError"]
    started = None if runs is None else f"started {counted(runs, 'run')}" if runs else "nothing new"
    result = (
        Styled(f"{started}; {error}" if runs and not trigger["pollingSince"] else error, "red") if error else started
    )
    last = trigger["lastAt"] and local_time(trigger["lastAt"])
    return [trigger["workflow"], trigger["id"], trigger["type"], _next(trigger), last, result]


def _incident_row(trigger: Any, incident: Any) -> list[Cell]:
    return [f"{trigger['workflow']}/{trigger['id']}", local_time(incident["since"]), Styled(incident["message"], "red")]


def _next(trigger: Any) -> Cell:
    if not trigger["active"]:
        return Styled("off", dim=True)
    if trigger["pollingSince"]:
        return f"polling since {local_time(trigger['pollingSince'])}"
    return local_time(trigger["nextAt"]) if trigger["nextAt"] else None
