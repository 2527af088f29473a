"""`cauce credentials`. No message here repeats an argument's value, in case it is a misplaced secret."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.completion import credential_names
from cauce.cli.connection import connect
from cauce.cli.mistakes import ApiError, Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import counted, local_time, print_json, print_line, print_table, remark

if TYPE_CHECKING:
    from cauce.cli.api import Api

app = typer.Typer(name="credentials", help="Store, list and delete credentials.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The credential's name.", autocompletion=credential_names)]


@app.command("set")
def set_credential(
    name: Name,
    kind: Annotated[
        str,
        typer.Argument(metavar="TYPE", help="bearer, basic, header, query, oauth2, url, postgres, smtp or secret."),
    ],
    fields: Annotated[
        list[str] | None, typer.Argument(metavar="FIELD=VALUE", help="The fields that are not secret.")
    ] = None,
    from_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Read the secret from this environment variable.")
    ] = None,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Create a credential, or replace all of it.

    Its secret comes from --from-env, else from stdin if that is piped, else from a hidden prompt. It is never an
    argument, which other users and the shell's history would see.

    \b
    cauce credentials set shop bearer baseUrl=https://shop.example/v1
    cauce credentials set orders postgres --from-env DATABASE_URL
    """
    with connect(url, token) as api:
        schemas = {each["type"]: each["schema"] for each in api.get("/credential-types")["types"]}
        if (kind := kind.lower()) not in schemas:
            fail(f"TYPE must be one of {', '.join(schemas)}", Exit.USAGE)
        credential = _gather(schemas[kind], fields or [], from_env) | {"type": kind}
        before = _stored_fields(api, name)
        stored = api.send("PUT", "/credentials/{}", name, body=credential, repeatable=True)
        after = _stored_fields(api, name) if before else {}
    if changed := [field for field in before if field not in credential and before[field] != after.get(field)]:
        remark(f"Not given, and so no longer set: {', '.join(changed)}.")
    if as_json:
        print_json(stored)
    else:
        print_line(f"Stored {stored['name']}, version {stored['version']}.")


@app.command("list")
def list_credentials(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List credentials. Their secrets cannot be read back."""
    with connect(url, token) as api:
        found = list(api.items("credentials", "/credentials"))
    if as_json:
        print_json({"credentials": found})
    elif found:
        rows = ([each["name"], each["type"], each["keyId"], local_time(each["updatedAt"])] for each in found)
        print_table(["NAME", "TYPE", "KEY", "UPDATED"], rows)
    else:
        remark("There are no credentials yet.")


@app.command()
def delete(name: Name, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Delete a credential. Nodes that name it fail from then on."""
    with connect(url, token) as api:
        users = _users(api, name)
        api.send("DELETE", "/credentials/{}", name)
    if users:
        remark(f"These workflows still name it, and will fail there: {', '.join(users)}.")
    if as_json:
        print_json({"deleted": name})
    else:
        print_line(f"Deleted {name}.")


@app.command()
def reseal(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Encrypt every credential under the newest key, so that older keys can be dropped."""
    with connect(url, token) as api:
        outcome = api.send("POST", "/credentials:reseal", repeatable=True)
    if as_json:
        print_json(outcome)
    else:
        print_line(f"Resealed {counted(outcome['resealed'], 'credential')}; all are under the key {outcome['keyId']}.")


def _stored_fields(api: "Api", name: str) -> Any:
    """There are none if it is new, or its key is lost."""
    with suppress(ApiError):
        return api.get("/credentials/{}", name)["fields"]
    return {}


def _users(api: "Api", name: str) -> list[str]:
    """A gateway that has yet to be upgraded cannot tell."""
    with suppress(ApiError):
        return sorted({use["workflow"] for use in api.get("/credential-uses")["uses"] if use["credential"] == name})
    return []


def _gather(schema: Any, arguments: list[str], from_env: str | None) -> dict[str, str]:
    described = {field: about for field, about in schema["properties"].items() if field != "type"}
    secret = next(field for field, about in described.items() if about.get("writeOnly"))
    plain = [field for field in described if field != secret]
    fields = {}
    for field, equals, value in (argument.partition("=") for argument in arguments):
        if not equals or field not in plain:
            allowed = f"expected FIELD=VALUE with one of {', '.join(plain)}" if plain else "this type takes no fields"
            fail(f"{allowed}; its {secret} comes from a prompt, stdin or --from-env", Exit.USAGE)
        fields[field] = value
    for field in plain:
        if field in schema["required"] and field not in fields:
            if not sys.stdin.isatty():
                fail(f"this type needs {field}=VALUE", Exit.USAGE)
            fields[field] = typer.prompt(field, err=True)
    # Only a password is optional, and it goes with a user name.
    required = secret in schema["required"]
    if required or from_env is not None or "username" in fields:
        fields[secret] = _read_secret(secret, from_env, required)
    return fields


def _read_secret(field: str, variable: str | None, required: bool) -> str:
    if variable is not None:
        return os.environ.get(variable) or fail(
            "the variable of --from-env is empty or not exported; give its name, without a $", Exit.USAGE
        )
    if sys.stdin.isatty():
        default = None if required else ""
        return str(typer.prompt(field, default=default, show_default=False, hide_input=True, err=True))
    try:
        secret = sys.stdin.buffer.read().decode("utf-8-sig").removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError:
        fail(f"the {field} on stdin is not UTF-8 text", Exit.USAGE)
    if required and not secret:
        fail(f"expected the {field} on stdin, but it is empty", Exit.USAGE)
    return secret
