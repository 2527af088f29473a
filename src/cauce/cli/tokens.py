"""`cauce tokens`."""

from enum import StrEnum, auto
from typing import Annotated, Any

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


class RoleChoice(StrEnum):
    viewer = auto()
    approver = auto()
    operator = auto()
    editor = auto()
    owner = auto()


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    scopes: Annotated[
        list[ScopeChoice] | None,
        typer.Option("--scope", "-s", case_sensitive=False, help="What it may do. Repeat for more."),
    ] = None,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
    role: Annotated[RoleChoice | None, typer.Option(case_sensitive=False, help="In place of scopes.")] = None,
    expires_in: Annotated[str | None, typer.Option(metavar="DURATION", help="Such as 90d. By default, never.")] = None,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    if bool(scopes) == bool(role):
        raise typer.BadParameter("give either --scope or --role")
    terms = {"scopes": scopes, "role": role, "expiresIn": expires_in}
    with connect(url, token) as api:
        created = api.send("POST", "/tokens", body={"name": name} | {key: each for key, each in terms.items() if each})
    if as_json:
        print_json(created)
    else:
        remark(f"Created token {created['id']} ({role or ', '.join(created['scopes'])}). It is shown only this once:")
        print_line(created["token"])


@app.command("list")
def list_tokens(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List tokens."""
    with connect(url, token) as api:
        found = list(api.items("tokens", "/tokens"))
    if as_json:
        print_json({"tokens": found})
    elif found:
        print_table(["ID", "NAME", "SCOPES", "CREATED", "EXPIRES", "LAST USED"], map(_row, found))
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


def _row(token: Any) -> list[str]:
    times = (local_time(token[key]) if token.get(key) else "never" for key in ("createdAt", "expiresAt", "lastUsedAt"))
    return [token["id"], token["name"], ",".join(token["scopes"]) or f"role:{token['role']}", *times]
