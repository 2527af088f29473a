"""`cauce operations`: the bulk changes that `cauce runs` has started."""

import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.connection import connect
from cauce.cli.mistakes import ApiError
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import Cell, Styled, json_text, local_time, print_json, print_line, print_table, progress, remark

if TYPE_CHECKING:
    from cauce.cli.api import Api

app = typer.Typer(
    name="operations", help="Follow and stop bulk retries, cancellations and migrations.", no_args_is_help=True
)

Id = Annotated[str, typer.Argument(metavar="ID", help="The operation's id.")]

_FIRST_POLL_S = 0.05
_SLOWEST_POLL_S = 1


@app.command("list")
def list_operations(
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="The most to list, or 0 for all.")] = 20,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """List operations, newest first."""
    with connect(url, token) as api:
        operations = list(api.items("operations", "/operations", limit=limit or None))
    if as_json:
        print_json({"operations": operations})
    elif operations:
        print_table(["ID", "ACTION", "STATUS", "STARTED", "RUNS", "FILTER"], map(_row, operations))
    else:
        remark("There are no operations.")


@app.command()
def show(
    id: Id,
    wait: Annotated[bool, typer.Option("--wait", "-w", help="Until it has ended. Ctrl-C leaves it going.")] = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Show how far an operation has got."""
    with connect(url, token) as api:
        operation = api.get("/operations/{}", id)
        _print(follow(api, operation) if wait else operation, as_json)


@app.command()
def stop(id: Id, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Have an operation act on no further runs. What it has done stays."""
    with connect(url, token) as api:
        _print(follow(api, api.send("POST", "/operations/{}/stop", id, repeatable=True)), as_json)


def follow(api: "Api", operation: Any) -> Any:
    """The operation once it has ended."""
    pause_s = _FIRST_POLL_S

    def again() -> Any:
        nonlocal pause_s
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.25, _SLOWEST_POLL_S)
        try:
            return api.get("/operations/{}", operation["id"])
        except ApiError as error:
            raise ApiError(error.status, f"{error}. The operation {operation['id']} goes on") from None

    while operation["status"] == "selecting":
        operation = again()
    with progress(operation["action"].capitalize(), operation["matched"], shown := _settled(operation)) as advance:
        while not operation["endedAt"]:
            operation = again()
            for _ in range(shown, shown := _settled(operation)):
                advance()
    return operation


def print_id(operation: Any, as_json: bool) -> None:
    if as_json:
        print_json(operation)
    else:
        print_line(operation["id"])


def _settled(operation: Any) -> int:
    return int(operation["done"] + operation["refused"] + operation["skipped"])


def _action(operation: Any) -> str:
    which = "the latest version" if operation["version"] == "latest" else f"version {operation['version']}"
    version = f" {'on' if operation['action'] == 'retry' else 'to'} {which}" if operation["version"] else ""
    return f"{operation['action']}{version}{' (dry run)' if operation['dryRun'] else ''}"


def _filter(operation: Any) -> str:
    """A role that sees no data is not given it."""
    return "***" if operation["filter"] is None else json_text(operation["filter"])


def _counts(operation: Any) -> str:
    others = [f"{operation[key]:,} {key}" for key in ("refused", "skipped") if operation[key]]
    return ", ".join([f"{operation['done']:,} of {operation['matched']:,} done", *others])


def _row(operation: Any) -> list[Cell]:
    started, chosen = local_time(operation["createdAt"]), _filter(operation)
    return [operation["id"], _action(operation), operation["status"], started, _counts(operation), chosen]


def _print(operation: Any, as_json: bool) -> None:
    if as_json:
        print_json(operation)
        return
    facts = [
        ("Action", _action(operation)),
        ("Filter", _filter(operation)),
        ("Started", f"{local_time(operation['createdAt'])}, by {operation['by']}"),
        ("Status", ": ".join(filter(None, (operation["status"], operation["error"])))),
        ("Runs", _counts(operation)),
        *(("Refused", f"{r['count']:,}, such as {r['example']}: {r['reason']}") for r in operation["refusals"]),
    ]
    for name, value in facts:
        print_line(Styled(name.ljust(9), dim=True), value)
