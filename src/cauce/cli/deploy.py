"""`cauce deploy`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cauce.cli.connection import connect
from cauce.cli.connectors import IMPORT_TIMEOUT_S, describe_upload, upload
from cauce.cli.mistakes import ApiError, Exit, fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_limits
from cauce.cli.output import Styled, counted, print_json, print_line, progress, remark
from cauce.workflow.definition.folders import YAML_SUFFIXES, distinct_files, documents_beside
from cauce.workflow.wording import no_such

if TYPE_CHECKING:
    from cauce.cli.api import Api


@dataclass
class _File:
    path: Path
    text: bytes = b""
    yaml: bool = False
    name: str | None = None
    version: int | None = None
    changed: bool = False
    errors: list[dict[str, str]] = field(default_factory=list)
    warnings: list[dict[str, str]] = field(default_factory=list)

    def refuse(self, message: str, path: str = "") -> None:
        self.errors.append({"path": path, "message": message})


def deploy(
    paths: Annotated[list[Path], typer.Argument(help="Workflow files, or folders of them.", show_default=False)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only have the gateway check them.")] = False,
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Deploy workflows. If any has a mistake, all mistakes are reported and nothing is deployed."""
    files = [_read(path) for path in distinct_files(paths)]
    documents = {} if dry_run or any(file.errors for file in files) else _documents_for(files)
    with connect(url, token, **{"timeout_s": IMPORT_TIMEOUT_S} if documents else {}) as api:
        # This changes no deployed workflow, so it may come before the check, which needs it.
        for name, path in documents.items():
            remark(f"{path}: {describe_upload(upload(api, name, path))}")
        _check(api, files)
        mistakes = sum(len(file.errors) for file in files)
        try:
            if not mistakes and not dry_run:
                _put(api, files)
        finally:
            # Also after a failure half-way, to tell which are in place.
            _report(files, as_json, dry_run)
    if mistakes:
        fail(f"{counted(mistakes, 'mistake')}; nothing was deployed", Exit.FAILED)


def _read(path: Path) -> _File:
    """Only far enough to learn the name: the gateway judges the rest, since its plug-ins may not be installed here."""
    from cauce.workflow.definition.load import load_document
    from cauce.workflow.definition.problems import DefinitionError, DuplicateKeys

    file, limits = _File(path, yaml=path.suffix.lower() in YAML_SUFFIXES), read_limits()
    try:
        with path.open("rb") as stream:
            file.text = stream.read(limits.max_definition_bytes + 1)
        document = load_document(file.text, limits, yaml=file.yaml)
        if isinstance(document, dict) and "name" in document:
            file.name = str(document["name"])
    except IsADirectoryError:
        file.refuse("the folder holds no .json, .yaml or .yml workflow")
    except OSError as error:
        file.refuse(f"cannot read the file: {error.strerror}")
    except DuplicateKeys:
        pass  # The gateway reports them together with any other mistakes.
    except DefinitionError as error:
        for problem in error.problems:
            file.refuse(problem.message, problem.path)
    return file


def _documents_for(files: list[_File]) -> dict[str, Path]:
    """The OpenAPI documents that lie beside a workflow that names them."""
    found: dict[str, Path] = {}
    for one in {file.path.parent: file.path for file in files}.values():
        for name, path in documents_beside(one).items():
            named = any(file.path.parent == path.parent and name.encode() in file.text for file in files)
            if named and found.setdefault(name, path).read_bytes() != path.read_bytes():
                fail(f"{found[name]} and {path} differ, but would both be the connector {name}")
    return found


def _check(api: "Api", files: list[_File]) -> None:
    first_named: dict[str, Path] = {}
    with progress("Checking", len(files)) as advance:
        for file in files:
            if not file.errors:
                _validate(api, file)
            if file.name and (first := first_named.setdefault(file.name, file.path)) != file.path:
                file.refuse(f'"{file.name}" is also the name in {first}', "name")
            advance()
    coming = {no_such("workflow", name) for name in first_named}
    for file in files:
        file.warnings = [warning for warning in file.warnings if warning["message"] not in coming]


def _validate(api: "Api", file: _File) -> None:
    try:
        answer = api.send("POST", "/validate", body=file.text, yaml=file.yaml, repeatable=True)
        file.errors += answer["errors"]
        file.warnings = answer.get("warnings", [])  # An older gateway gives none.
    except ApiError as error:
        if error.exit_code is not Exit.FAILED:
            raise
        file.refuse(str(error))


def _put(api: "Api", files: list[_File]) -> None:
    with progress("Deploying", len(files)) as advance:
        for file in files:
            answer = api.send("PUT", "/workflows/{}", file.name or "", body=file.text, yaml=file.yaml, repeatable=True)
            file.version, file.changed = answer["version"], answer["changed"]
            advance()


def _report(files: list[_File], as_json: bool, dry_run: bool) -> None:
    if as_json:
        keys = "name", "version", "changed", "errors", "warnings"
        print_json({"files": [{"file": str(file.path)} | {key: getattr(file, key) for key in keys} for file in files]})
        return
    for file in files:
        for error in file.errors:
            remark(": ".join(filter(None, (str(file.path), error["path"], error["message"]))))
        for warning in file.warnings:
            remark(": ".join(filter(None, (str(file.path), "warning", warning["path"], warning["message"]))))
        if file.version:
            outcome = Styled("deployed", "green") if file.changed else Styled("unchanged", dim=True)
            print_line(f"{file.path}: ", outcome, f" {file.name}, version {file.version}")
        elif dry_run and not file.errors:
            print_line(f"{file.path}: ok")
