"""`cauce deploy`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cauce.cli.connection import connect
from cauce.cli.connectors import IMPORT_TIMEOUT_S, describe_upload, upload
from cauce.cli.mistakes import Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url
from cauce.cli.output import Styled, counted, print_json, print_line, progress, remark
from cauce.cli.sources import SourceFile, check_sources, read_source
from cauce.workflow.definition.folders import distinct_files, documents_beside

if TYPE_CHECKING:
    from cauce.cli.api import Api


def deploy(
    paths: Annotated[list[Path], typer.Argument(help="Workflow files, or folders of them.", show_default=False)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only have the gateway check them.")] = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Deploy workflows. If any has a mistake, all mistakes are reported and nothing is deployed."""
    files = [read_source(path) for path in distinct_files(paths)]
    documents = {} if dry_run or any(file.errors for file in files) else _documents_for(files)
    with connect(url, token, **{"timeout_s": IMPORT_TIMEOUT_S} if documents else {}) as api:
        # This changes no deployed workflow, so it may come before the check, which needs it.
        for name, path in documents.items():
            remark(f"{path}: {describe_upload(upload(api, name, path))}")
        check_sources(
            files, lambda file: api.send("POST", "/validate", body=file.text, yaml=file.yaml, repeatable=True)
        )
        mistakes = sum(len(file.errors) for file in files)
        try:
            if not mistakes and not dry_run:
                _put(api, files)
        finally:
            # Also after a failure half-way, to tell which are in place.
            _report(files, as_json, dry_run)
    if mistakes:
        fail(f"{counted(mistakes, 'mistake')}; nothing was deployed", Exit.FAILED)


def _documents_for(files: list[SourceFile]) -> dict[str, Path]:
    """The OpenAPI documents that lie beside a workflow that names them."""
    found: dict[str, Path] = {}
    for one in {file.path.parent: file.path for file in files}.values():
        for name, path in documents_beside(one).items():
            named = any(file.path.parent == path.parent and name.encode() in file.text for file in files)
            if named and found.setdefault(name, path).read_bytes() != path.read_bytes():
                fail(f"{found[name]} and {path} differ, but would both be the connector {name}")
    return found


def _put(api: "Api", files: list[SourceFile]) -> None:
    with progress("Deploying", len(files)) as advance:
        for file in files:
            answer = api.send("PUT", "/workflows/{}", file.name or "", body=file.text, yaml=file.yaml, repeatable=True)
            file.version, file.changed = answer["version"], answer["changed"]
            advance()


def _report(files: list[SourceFile], as_json: bool, dry_run: bool) -> None:
    if as_json:
        keys = "name", "version", "changed", "errors", "warnings"
        print_json({"files": [{"file": str(file.path)} | {key: getattr(file, key) for key in keys} for file in files]})
        return
    for file in files:
        file.print_problems()
        if file.version:
            outcome = Styled("deployed", "green") if file.changed else Styled("unchanged", dim=True)
            print_line(f"{file.path}: ", outcome, f" {file.name}, version {file.version}")
        elif dry_run and not file.errors:
            print_line(f"{file.path}: ok")
