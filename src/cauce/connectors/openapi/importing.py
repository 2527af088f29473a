"""From a document's bytes to a connector."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cauce.connectors.model import Connector, Heading, Operation
from cauce.connectors.openapi.document import Document, object_of, prose_of, text_of
from cauce.connectors.openapi.operations import OperationReader
from cauce.workflow.limits import Limits
from cauce.workflow.scalars import MAX_NAME_CHARS
from cauce.workflow.values import Json
from cauce.workflow.wording import show

MAX_OPERATIONS = 20_000

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")


class Imported(NamedTuple):
    connector: Connector
    warnings: list[tuple[str, str]]
    """The operation at which each came up, and its message."""


class _Found(NamedTuple):
    method: str
    path: str
    item: dict[str, Json]
    operation: dict[str, Json]


def import_document(data: bytes, limits: Limits) -> Imported:
    """Raises ValueError with a message for the user."""
    document = Document(data, limits)
    found = list(_operations_in(document))
    reader = OperationReader(document)
    operations: dict[str, Operation] = {}
    for each, id in zip(found, _ids(found, document), strict=True):
        document.place = f"{each.method.upper()} {each.path[:MAX_NAME_CHARS]}"
        try:
            operations[id] = reader.read(*each)
        except ValueError as error:
            document.warn(f"the operation {show(id)} is left out: {error}")
    if not operations:
        raise ValueError("; ".join(['the document has no operation under "paths"', *list(document.warnings)[:1]]))
    if not all(operation.server for operation in operations.values()):
        document.place = "servers"
        document.warn("no whole address is given, so nodes need a credential with a baseUrl")
    info = object_of(document.root.get("info"))
    title, description = prose_of(info.get("title"), 120), prose_of(info.get("description"), 300)
    connector = Connector(Heading(title, description, reader.security.credentials()), operations)
    return Imported(connector, [(place, message) for message, place in document.warnings.items()])


def _operations_in(document: Document) -> Iterator[_Found]:
    count = 0
    for path, given in (object_of(document.root.get("paths")) | object_of(document.root.get("x-ms-paths"))).items():
        document.place = path[:MAX_NAME_CHARS]
        item = {} if path.startswith("x-") else document.resolved(given) | object_of(given)
        for method, operation in item.items():
            if method.lower() in _METHODS and isinstance(operation, dict):
                if (count := count + 1) > MAX_OPERATIONS:
                    raise ValueError(f"the document has more than {MAX_OPERATIONS:,} operations")
                yield _Found(method.lower(), path, item, document.resolved(operation))


def _ids(found: list[_Found], document: Document) -> Iterator[str]:
    """One that is missing or taken is made from the method and the path, which keeps it when others come and go."""
    given = [text_of(each.operation.get("operationId")) for each in found]
    given = [id if id.isprintable() and len(id) <= MAX_NAME_CHARS else "" for id in given]
    reserved, taken, repeats = set(given), {""}, dict[str, int]()
    for each, own in zip(found, given, strict=True):
        id = own
        if id in taken:
            id = stem = "_".join([each.method, *re.findall(r"[^\W_]+", each.path)])[: MAX_NAME_CHARS - 10]
            while id in taken or id in reserved:
                repeats[stem] = repeats.get(stem, 1) + 1
                id = f"{stem}_{repeats[stem]}"
            if own:
                document.place = f"{each.method.upper()} {each.path[:MAX_NAME_CHARS]}"
                document.warn(f"the operationId {show(own)} is taken, so this operation is named {show(id)}")
        taken.add(id)
        yield id
