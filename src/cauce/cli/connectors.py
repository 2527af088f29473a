"""`cauce connectors`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.connection import connect
from cauce.cli.mistakes import fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_limits
from cauce.cli.output import counted, json_text, print_json, print_line, print_table, remark

if TYPE_CHECKING:
    from cauce.cli.api import Api
    from cauce.workflow.pins import Connectors

app = typer.Typer(
    name="connectors", help="Add APIs from their OpenAPI documents, and look at them.", no_args_is_help=True
)

ConnectorName = Annotated[str, typer.Argument(help="The connector's name.", show_default=False)]
IMPORT_TIMEOUT_S = 300


@app.command()
def add(
    name: ConnectorName,
    file: Annotated[Path, typer.Argument(help="An OpenAPI 3 or Swagger 2 document, or - for stdin.", allow_dash=True)],
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Add a connector, or replace it. Deployed workflows keep the old operations until they are deployed again."""
    with connect(url, token, timeout_s=IMPORT_TIMEOUT_S) as api:
        added = upload(api, name, file)
    if as_json:
        print_json(added)
    else:
        print_line(describe_upload(added))


@app.command("list")
def list_connectors(url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """List the connectors."""
    with connect(url, token) as api:
        found = api.get("/connectors")
    if as_json:
        print_json(found)
        return
    rows = (
        [each["name"], str(each["version"] or "shipped"), str(each["operationCount"]), each["title"]]
        for each in found["connectors"]
    )
    print_table(["NAME", "VERSION", "OPERATIONS", "TITLE"], rows)


@app.command()
def show(
    name: ConnectorName,
    operation: Annotated[str | None, typer.Argument(help="An operation's id, to see what it takes.")] = None,
    search: Annotated[str, typer.Option(metavar="WORDS", help="List only the operations that have these.")] = "",
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Show a connector's credentials and operations, or one operation."""
    with connect(url, token) as api:
        found = (
            api.get("/connectors/{}/operations/{}", name, operation) if operation else api.get("/connectors/{}", name)
        )
        if search and not operation:
            found |= api.get("/connector-operations", connector=name, search=search, limit=1_000)
    if as_json:
        print_json(found)
    elif operation:
        _print_operation(found)
    else:
        print_line(": ".join(filter(None, (found["title"], found["description"]))))
        for credential in found["credentials"]:
            print_line(f"Credential: {json_text(credential)}")
        print_line()
        print_table(
            ["OPERATION", "SUMMARY"],
            ([each["id"], each["summary"] or f"{each['method']} {each['path']}"] for each in found["operations"]),
        )


@app.command()
def delete(name: ConnectorName, url: Url = DEV_URL, token: Token = "", as_json: AsJson = False) -> None:
    """Delete a connector. Deployed workflows keep their operations."""
    with connect(url, token) as api:
        api.send("DELETE", "/connectors/{}", name)
    if as_json:
        print_json({"deleted": name})
    else:
        print_line(f"Deleted {name}.")


def upload(api: "Api", name: str, file: Path) -> Any:
    limits = read_limits()
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
        document = stream.read(limits.max_payload_bytes + 1)
    if len(document) > limits.max_payload_bytes:
        fail(f"{file} has more bytes than {limits.describe('max_payload_bytes')}")
    added = api.send("PUT", "/connectors/{}", name, body=document, yaml=file.suffix != ".json", repeatable=True)
    for warning in added["warnings"]:
        remark(": ".join(filter(None, (str(file), "warning", warning["path"], warning["message"]))))
    return added


def describe_upload(added: Any) -> str:
    state = "Added" if added["changed"] else "Unchanged:"
    return f"{state} {added['name']}, version {added['version']}, with {counted(added['operationCount'], 'operation')}."


def connectors_at(api: "Api") -> "Connectors":
    """Those that the gateway offers. Only what a definition names is fetched."""
    from cauce.connectors.lookup import Lazy

    def operations(name: str) -> Lazy[Any]:
        return Lazy(
            lambda: {each["id"] for each in api.get("/connectors/{}", name)["operations"]},
            lambda id: api.get("/connectors/{}/operations/{}", name, id),
        )

    return Lazy(lambda: {each["name"] for each in api.get("/connectors")["connectors"]}, operations)


def _print_operation(operation: Any) -> None:
    print_line(f"{operation['method']} {operation['server']}{operation['path']}")
    print_line(operation.get("description") or operation.get("summary", ""))
    parameters = operation.get("parameters", {})
    rows = [
        _row(f"params.{key}", each.get("schema", {}), each.get("required") and "default" not in each)
        for key, each in parameters.items()
    ]
    if (body := operation.get("body")) is not None:
        schema = body.get("schema", {})
        fields = schema.get("properties", {})
        rows += [_row(f"body.{key}", each, key in schema.get("required", ())) for key, each in fields.items()]
        rows += [] if fields else [_row("body", schema, body.get("required"))]
    if rows:
        print_line()
        print_table(["KEY", "TAKES", "REQUIRED", "MEANING"], rows)


def _row(key: str, schema: Any, required: bool) -> list[str]:
    types = schema.get("enum") or schema.get("type", "any")
    takes = " | ".join(map(str, types[:6] + ["…"] * (len(types) > 6))) if isinstance(types, list) else types
    return [key, takes, "yes" if required else "", schema.get("description", "")]
