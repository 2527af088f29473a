"""The connectors whose documents lie beside a workflow's file, for the commands that need no server."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from cauce.connectors.lookup import Lazy
from cauce.connectors.model import Operation
from cauce.workflow.definition.folders import documents_beside
from cauce.workflow.limits import Limits
from cauce.workflow.pins import Connectors


def connectors_beside(path: Path, limits: Limits) -> Connectors:
    return Lazy(lambda: documents_beside(path), lambda name: _operations_in(documents_beside(path)[name], limits))


def _operations_in(path: Path, limits: Limits) -> Mapping[str, Operation]:
    try:
        found = _imported(path, path.stat().st_mtime_ns, limits)
    except OSError as error:
        found = str(error.strerror)
    if isinstance(found, str):
        raise ValueError(f"{path.name}: {found}")
    return found


@lru_cache(maxsize=8)
def _imported(path: Path, modified_ns: int, limits: Limits) -> Mapping[str, Operation] | str:
    """A failure is remembered too, or each node that names the connector would take its time again."""
    from cauce.connectors.openapi.importing import import_document

    with path.open("rb") as file:
        try:
            return import_document(file.read(limits.max_payload_bytes + 1), limits).connector.operations
        except ValueError as error:
            return str(error)
