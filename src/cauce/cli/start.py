"""`cauce start`."""

import math
import time
import uuid
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.completion import workflow_names
from cauce.cli.connection import connect
from cauce.cli.connectors import connectors_at
from cauce.cli.files import InputFiles, send_file, with_files
from cauce.cli.mistakes import Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_duration_s, read_json, read_limits
from cauce.cli.output import print_json, print_line, remark
from cauce.cli.run_text import UNDER_WAY, fail_unless_successful
from cauce.cli.workflow_file import checked_workflow

if TYPE_CHECKING:
    from cauce.cli.api import Api

_LONGEST_HOLD_S = 30


def start(
    workflow: Annotated[
        str, typer.Argument(help="A deployed workflow, or with --draft a file.", autocompletion=workflow_names)
    ],
    input: Annotated[
        str | None,
        typer.Option("--input", "-i", metavar="JSON", help="The input: JSON, @FILE, or - for stdin. By default {}."),
    ] = None,
    trigger: Annotated[
        str | None, typer.Option(metavar="ID", help="Start as this trigger would: at its node, and with its input.")
    ] = None,
    files: InputFiles = None,
    run_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The run's id. A known one starts no second run.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", "-w", help="Wait for the run's end, and print its output.")] = False,
    timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Wait, but only this long: 30s, 1h. The run goes on.")
    ] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Run a file on the cluster, without deploying it.")] = False,
    stop_after: Annotated[
        str | None, typer.Option(metavar="NODE", help="With --draft: run only this node and those that lead to it.")
    ] = None,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Start a run, and print its id once it is committed."""
    if run_id == "":  # Most likely a shell variable that is not set, and a repeat would then start a second run.
        raise typer.BadParameter("it is empty", param_hint="--id")
    # With an id of our own, the request is safe to repeat: after a failure, and to go on waiting.
    request: dict[str, Any] = {"workflowId": run_id or str(uuid.uuid4())}
    request |= {} if input is None else {"input": read_json(input, "--input")}
    request |= {"trigger": trigger} if trigger else {}
    _check_stop_after(draft, stop_after)
    route = ["/draft-runs"] if draft else ["/workflows/{}/runs", workflow]
    deadline = time.monotonic() + (math.inf if timeout is None else read_duration_s(timeout, "--timeout"))
    wait = wait or timeout is not None
    with connect(url, token) as api:
        request |= {"input": with_files(request.get("input", {}), files, partial(send_file, api))} if files else {}
        if draft:
            definition = checked_workflow(Path(workflow), read_limits(), connectors_at(api)).document
            request |= {"definition": definition, "stopAfter": stop_after}

        def ask(wait_s: float) -> Any:
            body = request | {"wait": min(wait_s, _LONGEST_HOLD_S)}
            return api.send("POST", *route, body=body, repeatable=True)

        run = ask(0)
        if wait:
            remark(f"Waiting for run {run['workflowId']}")
            while run["status"] in UNDER_WAY and (left_s := deadline - time.monotonic()) > 0:
                run = ask(left_s)
        if stop_after and wait and run["status"] == "success":
            _fail_unless_visited(api, run["workflowId"], stop_after)
    if as_json:
        print_json(run)
    elif not wait:
        print_line(run["workflowId"])
    elif run["status"] == "success":
        print_json(run["output"])
    if wait and run["status"] in UNDER_WAY:
        fail(f"the run is still {run['status']} after {timeout}; it goes on", Exit.TIMED_OUT)
    if wait:
        fail_unless_successful(run)


def _check_stop_after(draft: bool, stop_after: str | None) -> None:
    if stop_after is not None and not (draft and stop_after):
        raise typer.BadParameter("it is empty" if draft else "it needs --draft", param_hint="--stop-after")


def _fail_unless_visited(api: "Api", run_id: str, node_id: str) -> None:
    if all(node["nodeId"] != node_id for node in api.get("/runs/{}/nodes", run_id)["nodes"]):
        fail(f"the run took another path, and never came to {node_id}")
