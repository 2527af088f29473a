"""`cauce export`."""

import base64
import json
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cauce.cli.connection import connect
from cauce.cli.mistakes import fail
from cauce.cli.options import DEV_URL, AsJson, Token, Url, read_limits
from cauce.cli.output import counted, print_json, print_line, remark
from cauce.cli.sources import SourceFile, read_source
from cauce.workflow.definition.folders import connector_named_by, documents_under, is_workflow_name, workflow_files

if TYPE_CHECKING:
    from cauce.cli.api import Api

_MAX_STEM_BYTES = 200


def export(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where to write. It is made if it is missing.")],
    url: Url = DEV_URL,
    token: Token = "",
    as_json: AsJson = False,
) -> None:
    """Write a namespace's workflows and connectors to a folder, as `cauce apply` takes them. No file is deleted."""
    with connect(url, token) as api:
        names = [each["name"] for each in api.items("workflows", "/workflows")]
        definitions = {name: api.get("/workflows/{}", name)["definition"] for name in names}
        documents = {name: stored_document(api, name) for name in added_connectors(api)}
    folder.mkdir(parents=True, exist_ok=True)
    contents = dict([*_workflow_files(folder, definitions), *_document_files(folder, documents)])
    written = [path for path, content in contents.items() if not path.exists() or path.read_bytes() != content]
    for path in written:
        _replace(path, contents[path])
    if as_json:
        print_json({"files": [{"file": str(path), "written": path in written} for path in contents]})
        return
    for path in written:
        print_line(f"wrote {path}")
    print_line(f"{counted(len(written), 'file')} written, {len(contents) - len(written):,} unchanged.")


def added_connectors(api: "Api") -> list[str]:
    return [each["name"] for each in api.get("/connectors")["connectors"] if not each["shipped"]]


def stored_document(api: "Api", connector: str) -> bytes:
    return base64.b64decode(api.get("/connectors/{}/document", connector)["document"])


def _workflow_files(folder: Path, definitions: dict[str, Any]) -> Iterator[tuple[Path, bytes]]:
    """A workflow that has a file keeps it, with its comments if it has not changed."""
    sources = {source.name: source for source in map(read_source, workflow_files(folder))}
    taken = {path.name.casefold() for path in folder.iterdir()}
    for name, definition in definitions.items():
        source = sources.pop(name, None)
        yield (
            (source.path, _rewritten(source, definition))
            if source
            else (folder / _new_name(name, taken), _json(definition))
        )
    for source in sources.values():
        remark(f"{source.path} is no workflow of this namespace, and stays.")


def _new_name(workflow: str, taken: set[str]) -> str:
    """One that is taken for a workflow's, and that differs from the others by more than case."""
    stem = workflow.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    stem = stem if is_workflow_name(f"{stem}.json") else stem.replace(".", "_")
    names = (f"{stem}-{number}.json" if number > 1 else f"{stem}.json" for number in count(1))
    taken.add((name := next(each for each in names if each.casefold() not in taken)).casefold())
    return name


def _rewritten(source: SourceFile, definition: Any) -> bytes:
    import yaml

    from cauce.workflow.definition.load import load_document

    def holds_it(text: bytes) -> bool:
        return _json(load_document(text, read_limits(), yaml=source.yaml)) == _json(definition)

    if holds_it(source.text):
        return source.text
    if source.yaml and holds_it(text := yaml.safe_dump(definition, sort_keys=False, allow_unicode=True).encode()):
        return text
    return _json(definition)  # Which is YAML too.


def _json(definition: Any) -> bytes:
    return json.dumps(definition, ensure_ascii=False, indent=2).encode() + b"\n"


def _document_files(folder: Path, documents: dict[str, bytes]) -> Iterator[tuple[Path, bytes]]:
    present = list(documents_under(folder))
    for name, content in documents.items():
        new = f"{name}.openapi.{'json' if content.lstrip().startswith(b'{') else 'yaml'}"
        if connector_named_by(new) != name:
            fail(f"the connector {name} cannot have a file, since one that begins with a dot is hidden")
        for path in [path for each, path in present if each == name] or [folder / new]:
            yield path, content


def _replace(path: Path, content: bytes) -> None:
    """A full disk leaves the old file whole."""
    draft = (path := path.resolve()).with_name(f".cauce-export-{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
