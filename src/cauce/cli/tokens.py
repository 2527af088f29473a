"""`cauce tokens`."""

from enum import StrEnum, auto
from typing import Annotated

import typer

from cauce.cli.connection import connect
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import local_time, print_json, print_line, print_table, remark

app = typer.Typer(name="tokens", help="Create, list and revoke API tokens.", no_args_is_help=True)


class ScopeChoice(StrEnum):
    read = auto()
    run = auto()
    worker = auto()
    admin = auto()


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    scopes: Annotated[
        list[ScopeChoice], typer.Option("--scope", "-s", case_sensitive=False, help="What it may do. Repeat for more.")
    ],
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    with connect(url, token) as api:
        created = api.send("POST", "/tokens", body={"name": name, "scopes": scopes})
    if as_json:
        print_json(created)
    else:
        remark(f"Created token {created['id']} ({', '.join(created['scopes'])}). It is shown only this once:")
        print_line(created["token"])


@app.command("list")
def list_tokens(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List tokens."""
    with connect(url, token) as api:
        found = list(api.items("tokens", "/tokens"))
    if as_json:
        print_json({"tokens": found})
    elif found:
        rows = ([each["id"], each["name"], ",".join(each["scopes"]), local_time(each["createdAt"])] for each in found)
        print_table(["ID", "NAME", "SCOPES", "CREATED"], rows)
    else:
        remark("There are no tokens yet.")


@app.command()
def revoke(
    token_id: Annotated[str, typer.Argument(metavar="ID", help="The id that `cauce tokens list` shows.")],
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Revoke a token, on every gateway within two seconds."""
    with connect(url, token) as api:
        api.send("DELETE", "/tokens/{}", token_id)
    if as_json:
        print_json({"revoked": token_id})
    else:
        print_line(f"Revoked {token_id}.")
