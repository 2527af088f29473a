"""`cauce members` and `cauce people`."""

from typing import Annotated

import typer

from cauce.cli.connection import connect
from cauce.cli.mistakes import fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import local_time, print_json, print_line, print_table, remark
from cauce.cli.tokens import RoleChoice

app = typer.Typer(name="members", help="Give people and groups a role in a namespace.", no_args_is_help=True)
people = typer.Typer(name="people", help="See who is signed in, and end their sessions.", no_args_is_help=True)

_Who = Annotated[str, typer.Argument(metavar="WHO", help="A person's name as they sign in, or group:NAME.")]


@app.command("list")
def list_members(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List who has a role."""
    with connect(url, token) as api:
        found = api.get("/members")
    if as_json:
        print_json(found)
    elif found["members"]:
        rows = ([m["name"], m["role"], "CAUCE_OIDC_ROLES" if m["fixed"] else ""] for m in found["members"])
        print_table(["WHO", "ROLE", "FIXED BY"], rows)
    else:
        remark("Nobody has a role here yet.")


@app.command("set")
def set_member(
    who: _Who,
    role: Annotated[RoleChoice, typer.Argument(case_sensitive=False, help="What they may do.")],
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Give a role, in place of the one that they had."""
    with connect(url, token) as api:
        member = api.send("PUT", "/members/{}", who, body={"role": role}, repeatable=True)
    if as_json:
        print_json(member)
    else:
        print_line(f"{member['name']} now has the role {role}.")


@app.command()
def remove(who: _Who, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Take a role away, also from open sessions."""
    with connect(url, token) as api:
        api.send("DELETE", "/members/{}", who)
    if as_json:
        print_json({"removed": who})
    else:
        print_line(f"Removed {who}.")


@people.command("list")
def list_people(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List who is signed in."""
    with connect(url, token) as api:
        found = api.get("/people")
    if as_json:
        print_json(found)
    elif found["people"]:
        rows = (
            [p["name"], str(p["sessions"]), local_time(p["expiresAt"]), ",".join(p["groups"])] for p in found["people"]
        )
        print_table(["NAME", "SESSIONS", "UNTIL", "GROUPS"], rows)
    else:
        remark("Nobody is signed in.")


@people.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The name that `cauce people list` shows.")],
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """End all of a person's sessions, on every gateway within two seconds."""
    with connect(url, token) as api:
        ids = [each["id"] for each in api.get("/people")["people"] if each["name"].lower() == name.strip().lower()]
        for id in ids:
            api.send("DELETE", "/people/{}", id)
    if not ids:
        fail(f'nobody named "{name}" is signed in')
    if as_json:
        print_json({"revoked": name})
    else:
        print_line(f"Signed {name} out.")
