"""`cauce credentials`. No message here repeats an argument's value, in case it is a misplaced secret."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.completion import credential_names
from cauce.cli.connection import connect
from cauce.cli.mistakes import ApiError, Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import counted, local_time, print_json, print_line, print_table, remark

if TYPE_CHECKING:
    from cauce.cli.api import Api

app = typer.Typer(name="credentials", help="Store, connect, test and delete credentials.", no_args_is_help=True)

_ARGUMENT = re.compile(r"(?P<field>\w+)(?:\.(?P<part>\w+))?(?P<how>[=@])(?P<value>.*)", re.DOTALL)
_CONSENT_WAIT_S = 30 * 60
_CONSENT_POLL_S = 0.5

Name = Annotated[str, typer.Argument(help="The credential's name.", autocompletion=credential_names)]


@app.command("set")
def set_credential(
    name: Name,
    kind: Annotated[str, typer.Argument(metavar="TYPE", help="Such as bearer, oauth2, jwt, aws, postgres or smtp.")],
    fields: Annotated[
        list[str] | None,
        typer.Argument(metavar="FIELD=VALUE", help="The fields that are not secret. FIELD@FILE reads any from a file."),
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
    cauce credentials set google jwt privateKey@service-account.json rateLimit.limit=60 rateLimit.per=1m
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
        rows = (
            [each["name"], each["type"], each["keyId"], local_time(each["updatedAt"]), _consent(each).get("status", "")]
            for each in found
        )
        print_table(["NAME", "TYPE", "KEY", "UPDATED", "CONSENT"], rows)
    else:
        remark("There are no credentials yet.")


@app.command("connect")
def connect_credential(
    name: Name,
    browser: Annotated[bool, typer.Option(help="Open the address in a browser, if this is a terminal.")] = True,
    wait: Annotated[bool, typer.Option(help="Wait until the user has consented.")] = True,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Ask a user's consent for an oauth2 credential. The address works once, within 30 minutes, in any browser."""
    with connect(url, token) as api:
        before = _consent(api.get("/credentials/{}", name)).get("givenAt")
        asked = api.send("POST", "/credentials/{}/authorize", name, repeatable=True)
        remark(f"The provider must know the redirect URI {asked['redirectUri']}. To consent, open:")
        if as_json:
            print_json(asked)
        else:
            print_line(asked["url"])
        sys.stdout.flush()
        if browser and sys.stdin.isatty() and sys.stdout.isatty():
            typer.launch(asked["url"])
        give_up_at = time.monotonic() + _CONSENT_WAIT_S
        while wait and _consent(api.get("/credentials/{}", name)).get("givenAt") in (before, None):
            if time.monotonic() > give_up_at:
                fail("nobody has consented, and the address has expired")
            time.sleep(_CONSENT_POLL_S)
    if wait:
        remark(f"Connected {name}.")


@app.command("test")
def test_credential(
    name: Name,
    address: Annotated[
        str, typer.Argument(help="To GET with it, perhaps relative to its baseUrl.", show_default=False)
    ] = "",
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Have an engine log in or get a token with a credential, or call an address with it."""
    with connect(url, token) as api:
        verdict = api.send("POST", "/credentials/{}/test", name, body={"url": address}, repeatable=True)
    if as_json:
        print_json(verdict)
    else:
        print_line(f"{'Passed' if verdict['ok'] else 'Failed'}: {verdict['message']}")
    if not verdict["ok"]:
        raise typer.Exit(Exit.FAILED)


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


def _consent(credential: Any) -> Any:
    return credential.get("consent") or {}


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


def _gather(schema: Any, arguments: list[str], from_env: str | None) -> dict[str, Any]:
    described = {field: about for field, about in schema["properties"].items() if field != "type"}
    secret = next(field for field, about in described.items() if about.get("writeOnly"))
    fields = _read_arguments(arguments, described, secret)
    for field in schema["required"]:
        if field not in (*fields, "type", secret):
            if not sys.stdin.isatty():
                fail(f"this type needs {field}=VALUE", Exit.USAGE)
            fields[field] = typer.prompt(field, err=True)
    required = secret in schema["required"]
    # An optional secret goes with a name.
    named = "username" in fields or "clientId" in fields or (secret == "clientKey" and not sys.stdin.isatty())
    if secret not in fields and (required or from_env is not None or named):
        if described[secret].get("x-cauce") == "file" and from_env is None and sys.stdin.isatty():
            fail(f"give the {secret} as {secret}@FILE", Exit.USAGE)
        if (value := _read_secret(secret, from_env, required)) or "username" in fields:
            fields[secret] = value
    return fields


def _read_arguments(arguments: list[str], described: dict[str, Any], secret: str) -> dict[str, Any]:
    plain = [field for field, about in described.items() if not about.get("writeOnly")]
    fields: dict[str, Any] = {}
    for argument in arguments:
        match = _ARGUMENT.fullmatch(argument)
        if match is None or match["field"] not in (described if match["how"] == "@" else plain):
            expected = f"expected FIELD=VALUE with one of {', '.join(plain)}, or FIELD@FILE"
            fail(f"{expected}; its {secret} comes from a prompt, stdin or --from-env", Exit.USAGE)
        field, part = match["field"], match["part"]
        value = _read_file(field, match["value"]) if match["how"] == "@" else match["value"]
        if part:
            fields[field] = (fields[field] if isinstance(fields.get(field), dict) else {}) | {part: value}
        else:
            fields[field] = _read_object(field, value) if described[field].get("type") == "object" else value
    return fields


def _read_object(field: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        fail(f"expected {field}.NAME=VALUE, or {field} as a JSON object", Exit.USAGE)


def _read_file(field: str, path: str) -> str:
    try:
        return Path(path).expanduser().read_text("utf-8-sig").removesuffix("\n")
    except OSError as error:
        fail(f"the file for {field} cannot be read: {error.strerror}", Exit.USAGE)
    except (UnicodeDecodeError, RuntimeError):
        fail(f"the file for {field} is not UTF-8 text; a .p12 or DER file must first be turned into PEM", Exit.USAGE)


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
