"""`cauce approvals`."""

from typing import Annotated, Any

import typer

from cauce.cli.completion import workflow_names
from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_json
from cauce.cli.output import collect, local_time, print_json, print_line, print_table, remark

app = typer.Typer(name="approvals", help="List and answer the questions that runs ask people.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="The id that `cauce approvals list` shows.")]
Fields = Annotated[
    str, typer.Option("--fields", "-f", metavar="JSON", help="What it asks for: JSON, @FILE, or - for stdin.")
]


@app.command("list")
def list_approvals(
    workflow: Annotated[str | None, typer.Option(help="Only this workflow's.", autocompletion=workflow_names)] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="Only this run's.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="The most to list, or 0 for all.")] = 20,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """List the open approvals, oldest first. The list may lag by seconds."""
    with connect(url, token) as api:
        most = limit + 1 if limit else None
        found = collect(api.items("approvals", "/approvals", limit=most, workflow=workflow, workflowId=run))
    shown = found[: limit or None]
    if as_json:
        print_json({"approvals": shown})
    elif shown:
        rows = ([each["id"], each["workflow"], local_time(each["openedAt"]), each["title"]] for each in shown)
        print_table(["ID", "WORKFLOW", "ASKED", "TITLE"], rows)
    else:
        remark("No approval is open.")
    if len(found) > len(shown):
        remark(f"These are the oldest {limit:,}; --limit 0 lists all.")


@app.command()
def show(approval_id: Id, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Show what an approval asks, or what became of it."""
    with connect(url, token) as api:
        approval = api.get("/approvals/{}", approval_id)
    if as_json:
        print_json(approval)
        return
    facts = {
        "Title": approval["title"],
        "Status": approval["status"] + (f" by {approval['by']}" if approval["by"] else ""),
        "Workflow": f"{approval['workflow']}, node {approval['nodeId']}",
        "Run": approval["workflowId"],
        "Asked": local_time(approval["openedAt"]),
        "Due": approval["dueAt"] and not approval["closedAt"] and local_time(approval["dueAt"]),
        "Closed": approval["closedAt"] and local_time(approval["closedAt"]),
    }
    for name, value in facts.items():
        if value:
            print_line(f"{name:10}", value)
    for key in ("details", "fields"):
        if approval[key] is not None:
            print_line()
            print_line(key.title())
            print_json(_without_content(approval[key]))


@app.command()
def approve(
    approval_id: Id, fields: Fields = "{}", url: Url = DEV_URL, token: Token = "", as_json: AsJson = False
) -> None:
    """Say yes, in the token's name. Only the first answer counts."""
    _answer(approval_id, True, fields, url, token, as_json)


@app.command()
def reject(
    approval_id: Id, fields: Fields = "{}", url: Url = DEV_URL, token: Token = "", as_json: AsJson = False
) -> None:
    """Say no, in the token's name. No field is required."""
    _answer(approval_id, False, fields, url, token, as_json)


def _answer(approval_id: str, approved: bool, fields: str, url: str, token: str, as_json: bool) -> None:
    body = {"approved": approved, "fields": read_json(fields, "--fields")}
    with connect(url, token) as api:
        approval = api.send("POST", "/approvals/{}", approval_id, body=body)
    if as_json:
        print_json(approval)
    else:
        print_line(f"{approval['status'].title()}: {approval['title']}")


def _without_content(value: Any) -> Any:
    """A file's bytes would fill the screen."""
    if isinstance(value, list):
        return [_without_content(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "filename" in value and isinstance(value.get("base64"), str):
        return value | {"base64": "… (--json has it)"}
    return {key: _without_content(each) for key, each in value.items()}
