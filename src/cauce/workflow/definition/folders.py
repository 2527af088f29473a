"""Which files of a folder are workflows. It loads no parser, since `cauce dev` keeps it in memory."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (".json", *YAML_SUFFIXES)

_DOCUMENT_NAME = re.compile(r"([^.].*)\.openapi\.(json|yaml|yml)", re.IGNORECASE)


def workflow_files(path: Path) -> Iterator[Path]:
    """The file itself, or a folder's JSON and YAML files at any depth, except hidden ones, tests and documents."""
    if not path.is_dir():
        yield path
    yield from (file for file in _visible_files(path) if is_workflow_name(file.name))


def documents_under(folder: Path) -> Iterator[tuple[str, Path]]:
    """The OpenAPI documents at any depth, each with the name of its connector."""
    return ((name, file) for file in _visible_files(folder) if (name := connector_named_by(file.name)))


def _visible_files(path: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "node_modules")
        yield from (Path(folder, name) for name in sorted(names))


def distinct_files(paths: Iterable[Path]) -> list[Path]:
    """Each file once. A folder that holds none stands for itself, so that it can be reported."""
    return list({file.resolve(): file for path in paths for file in list(workflow_files(path)) or [path]}.values())


def is_workflow_name(name: str) -> bool:
    is_other = name[0] == "." or ".test." in name.lower() or connector_named_by(name)
    return name.lower().endswith(SUFFIXES) and not is_other


def connector_named_by(name: str) -> str | None:
    """`shop` for the file `shop.openapi.yaml`."""
    return match[1] if (match := _DOCUMENT_NAME.fullmatch(name)) else None


def documents_beside(path: Path) -> dict[str, Path]:
    """The OpenAPI documents in a file's folder, by the name of their connector."""
    try:
        return {name: file for file in sorted(path.parent.iterdir()) if (name := connector_named_by(file.name))}
    except OSError:
        return {}
