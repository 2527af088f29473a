"""`cauce namespaces`."""

from typing import Annotated

import typer

from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_json
from cauce.cli.output import json_text, print_json, print_line, print_table

app = typer.Typer(name="namespaces", help="Make namespaces, and set their limits.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The namespace's name.", show_default=False)]


@app.command("set")
def set_namespace(
    name: Name,
    settings: Annotated[
        str | None,
        typer.Argument(metavar="[JSON]", help="Its description, env and limits: JSON, @FILE, or - for stdin."),
    ] = None,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Make a namespace, or replace its settings. Without any, one that exists stays as it is."""
    body = {} if settings is None else read_json(settings, "JSON")
    with connect(url, token) as api:
        others = [] if settings else api.items("namespaces", "/namespaces")
        found = next((each for each in others if each["name"] == name), None)
        found = found or api.send("PUT", "/namespaces/{}", name, body=body, repeatable=True)
    if as_json:
        print_json(found)
    else:
        print_line(f"The namespace {name} is ready. Choose it with --namespace or CAUCE_NAMESPACE.")


@app.command("list")
def list_namespaces(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List the namespaces."""
    with connect(url, token) as api:
        found = list(api.items("namespaces", "/namespaces"))
    if as_json:
        print_json({"namespaces": found})
    else:
        rows = (
            [each["name"], json_text(each["limits"]) if each["limits"] else "", each["description"]] for each in found
        )
        print_table(["NAME", "LIMITS", "DESCRIPTION"], rows)


@app.command()
def show(name: Name, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Show a namespace's settings, and what it stores."""
    with connect(url, token) as api:
        print_json(api.get("/namespaces/{}", name))


@app.command()
def delete(name: Name, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Delete a namespace that is empty."""
    with connect(url, token) as api:
        api.send("DELETE", "/namespaces/{}", name)
    if as_json:
        print_json({"deleted": name})
    else:
        print_line(f"Deleted {name}.")
