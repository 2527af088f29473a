"""Workflow files on their way to a gateway."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cauce.cli.mistakes import ApiError, Exit
from cauce.cli.options import read_limits
from cauce.cli.output import progress, remark
from cauce.workflow.definition.folders import YAML_SUFFIXES
from cauce.workflow.wording import no_such


@dataclass
class SourceFile:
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

    def print_problems(self) -> None:
        for error in self.errors:
            remark(": ".join(filter(None, (str(self.path), error["path"], error["message"]))))
        for warning in self.warnings:
            remark(": ".join(filter(None, (str(self.path), "warning", warning["path"], warning["message"]))))


def read_source(path: Path) -> SourceFile:
    """Only far enough to learn the name: the gateway judges the rest, since its plug-ins may not be installed here."""
    from cauce.workflow.definition.load import load_document
    from cauce.workflow.definition.problems import DefinitionError, DuplicateKeys

    file, limits = SourceFile(path, yaml=path.suffix.lower() in YAML_SUFFIXES), read_limits()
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


def check_sources(files: Sequence[SourceFile], ask: Callable[[SourceFile], Any]) -> None:
    """Notes each file's mistakes and warnings, as `ask` has the gateway tell them, and any name that is used twice."""
    first_named: dict[str, Path] = {}
    with progress("Checking", len(files)) as advance:
        for file in files:
            if not file.errors:
                _validate(file, ask)
            if file.name and (first := first_named.setdefault(file.name, file.path)) != file.path:
                file.refuse(f'"{file.name}" is also the name in {first}', "name")
            advance()
    coming = {no_such("workflow", name) for name in first_named}
    for file in files:
        file.warnings = [warning for warning in file.warnings if warning["message"] not in coming]


def _validate(file: SourceFile, ask: Callable[[SourceFile], Any]) -> None:
    try:
        answer = ask(file)
        file.errors += answer["errors"]
        file.warnings = answer.get("warnings", [])  # An older gateway gives none.
    except ApiError as error:
        if error.exit_code is not Exit.FAILED:
            raise
        file.refuse(str(error))
