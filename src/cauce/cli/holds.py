"""`cauce pause`, `cauce resume` and `cauce holds`."""

from typing import Annotated

import typer

from cauce.cli.completion import credential_names, workflow_names
from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import local_time, print_json, print_line, print_table, remark

Workflow = Annotated[str | None, typer.Argument(autocompletion=workflow_names, show_default=False)]
Credential = Annotated[
    str | None, typer.Option(help="A credential, in place of a workflow.", autocompletion=credential_names)
]


def pause(workflow: Workflow = None, credential: Credential = None, url: Url = DEV_URL, token: Token = "") -> None:
    """Hold a workflow's runs, or the calls through a credential. Nothing is refused or lost."""
    print_line(f"Paused the {_change('pause', workflow, credential, url, token)}. Calls under way will finish.")


def resume(workflow: Workflow = None, credential: Credential = None, url: Url = DEV_URL, token: Token = "") -> None:
    """Let what was paused go on, in order and within its limits."""
    print_line(f"Resumed the {_change('resume', workflow, credential, url, token)}.")


def holds(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List what is paused."""
    with connect(url, token) as api:
        found = api.get("/holds")
    if as_json:
        print_json(found)
    elif found["holds"]:
        rows = ([each["kind"], each["name"], local_time(each["pausedAt"])] for each in found["holds"])
        print_table(["KIND", "NAME", "PAUSED"], rows)
    else:
        remark("Nothing is paused.")


def _change(action: str, workflow: str | None, credential: str | None, url: str, token: str) -> str:
    if (workflow is None) == (credential is None):
        raise typer.BadParameter("name either a workflow or a --credential")
    kind, name = ("credential", credential or "") if workflow is None else ("workflow", workflow)
    with connect(url, token) as api:
        api.send("POST", f"/{kind}s/{{}}/{action}", name, repeatable=True)
    return f"{kind} {name}"
