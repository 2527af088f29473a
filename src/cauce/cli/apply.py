"""`cauce apply`."""

import base64
from dataclasses import dataclass, field
from difflib import unified_diff
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.connection import connect
from cauce.cli.export import added_connectors, stored_document
from cauce.cli.mistakes import ApiError, Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import Styled, counted, json_text, print_json, print_line, remark
from cauce.cli.rehearse import print_report
from cauce.cli.sources import SourceFile, check_sources, read_source
from cauce.workflow.definition.folders import distinct_files, documents_under

if TYPE_CHECKING:
    from cauce.cli.api import Api

_TIMEOUT_S = 900
"""For importing documents and a rehearsal, in one request."""
_COLORS = {"create": "green", "update": "yellow", "delete": "red", "+": "green", "-": "red"}
_DONE = {"create": "created", "update": "updated", "delete": "deleted"}


@dataclass
class _Change:
    kind: str
    name: str
    action: str
    """`create`, `update`, `delete`, `none`, or `keep` for what the folder lacks and is not to be deleted."""
    path: Path | None = None
    content: bytes | None = None
    yaml: bool = False
    plan: dict[str, Any] = field(default_factory=dict)
    done: bool = False


def apply(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Workflows and OpenAPI documents.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the differences, and rehearse.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Also delete what the folder does not hold.")] = False,
    last: Annotated[int, typer.Option(min=0, max=10_000, help="How many runs of each a dry run rehearses.")] = 100,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Make a namespace's workflows and connectors match a folder. If any has a mistake, nothing is changed."""
    files = [read_source(path) for path in distinct_files([folder]) if path != folder]
    documents = _read_documents(folder)
    if not files and not documents:
        fail(f"{folder} holds no workflow and no OpenAPI document")
    unwanted = "delete" if delete else "keep"
    with connect(url, token, timeout_s=_TIMEOUT_S) as api:
        connectors = _plan_connectors(api, documents, unwanted)
        workflows = _plan_workflows(api, files, connectors, unwanted, last if dry_run else 0)
        for file in files:
            file.print_problems()
        if mistakes := sum(len(file.errors) for file in files):
            fail(f"{counted(mistakes, 'mistake')}; nothing was changed", Exit.FAILED)
        # Whatever a workflow may call comes before it, and goes after it.
        order = ["connector", "create", "update", "none", "keep", "delete"]
        changes = sorted(workflows + connectors, key=lambda each: order.index(_stage(each)))
        try:
            for change in [] if dry_run else changes:
                _carry_out(api, change)
        finally:
            # Also after a failure half-way, to tell which are in place.
            _print_json(changes) if as_json else _print(changes, dry_run)


def _stage(change: _Change) -> str:
    return "connector" if change.kind == "connector" and change.action in ("create", "update") else change.action


def _read_documents(folder: Path) -> dict[str, tuple[Path, bytes]]:
    from cauce.workflow.scalars import parse_name

    found: dict[str, tuple[Path, bytes]] = {}
    for name, path in documents_under(folder):
        try:
            first, content = found.setdefault(parse_name(name), (path, own := path.read_bytes()))
        except ValueError as error:
            fail(f"{path}: {error}")
        if content != own:
            fail(f"{first} and {path} differ, but would both be the connector {name}")
    return found


def _plan_connectors(api: "Api", documents: dict[str, tuple[Path, bytes]], unwanted: str) -> list[_Change]:
    added, changes = added_connectors(api), []
    for name, (path, content) in documents.items():
        action = "create" if name not in added else "none" if stored_document(api, name) == content else "update"
        changes.append(_Change("connector", name, action, path, content))
        if action != "none":
            try:
                api.send("POST", "/plan", body={"connectors": {name: _encoded(content)}}, repeatable=True)
            except ApiError as error:
                fail(f"{path}: {error}; nothing was changed", error.exit_code)
    return changes + [_Change("connector", name, unwanted) for name in added if name not in documents]


def _plan_workflows(
    api: "Api", files: list[SourceFile], connectors: list[_Change], unwanted: str, last: int
) -> list[_Change]:
    changes = []

    def plan(file: SourceFile) -> Any:
        named = (each for each in connectors if each.action in _DONE and _may_name(file, each.name))
        instead = {each.name: each.content and _encoded(each.content) for each in named}
        body = {"definition": _encoded(file.text), "yaml": file.yaml, "connectors": instead, "last": last}
        answer = api.send("POST", "/plan", body=body, repeatable=True)
        changes.append(_Change("workflow", file.name or "", answer["change"], file.path, file.text, file.yaml, answer))
        return answer

    check_sources(files, plan)
    wanted = {file.name for file in files}
    deployed = (each["name"] for each in api.items("workflows", "/workflows"))
    return changes + [_Change("workflow", name, unwanted) for name in deployed if name not in wanted]


def _may_name(file: SourceFile, connector: str) -> bool:
    """Any other name may be written with escapes."""
    return not connector.isascii() or connector.encode() in file.text.replace(b"\0", b"")


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _carry_out(api: "Api", change: _Change) -> None:
    route = f"/{change.kind}s/{{}}"
    if change.action == "delete":
        api.send("DELETE", route, change.name)
    elif change.action in _DONE:
        version = change.plan.get("version")
        api.send("PUT", route, change.name, body=change.content, yaml=change.yaml, repeatable=True, replaces=version)
    change.done = change.action in _DONE


def _print_json(changes: list[_Change]) -> None:
    shown = [
        {"kind": each.kind, "name": each.name, "action": each.action, "done": each.done}
        | {"file": each.path and str(each.path), "differences": _differences(each)}
        | {"warnings": each.plan.get("warnings", []), "rehearsal": each.plan.get("rehearsal")}
        for each in changes
    ]
    print_json({"changes": shown})


def _print(changes: list[_Change], dry_run: bool) -> None:
    for change in changes:
        if change.action == "keep":
            remark(f"The folder lacks the {change.kind} {change.name}, which stays; --delete would delete it.")
        elif change.done or (dry_run and change.action in _DONE):
            verb = f"would {change.action}" if dry_run else _DONE[change.action]
            print_line(Styled(verb, _COLORS[change.action]), f" {change.kind} {change.name}")
        for line in _differences(change) if dry_run else ():
            print_line(Styled(f"  {line}", _COLORS.get(line[0])))
        if report := change.plan.get("rehearsal"):
            print_report(report)
    due = [change for change in changes if change.action in _DONE]
    made = "to make" if dry_run else "made"
    count = len(due) if dry_run else sum(change.done for change in due)
    left = "" if dry_run or count == len(due) else f", {len(due) - count:,} not made"
    print_line(
        f"{counted(count, 'change')} {made}{left}, {sum(each.action == 'none' for each in changes):,} unchanged."
    )


def _differences(change: _Change) -> list[str]:
    if change.kind != "workflow" or change.action != "update":
        return []
    before, after = (json_text(change.plan[side], 2).split("\n") for side in ("before", "after"))
    lines = list(unified_diff(before, after, lineterm=""))[2:]
    return lines + [f"~ the operation {name} has changed" for name in change.plan["operations"]]
