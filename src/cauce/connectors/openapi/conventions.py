"""Habits that OpenAPI has no words for, recognised only where an operation leaves no doubt."""

from collections.abc import Mapping

from cauce.connectors.model import Errors, Parameter
from cauce.connectors.openapi.document import list_of
from cauce.connectors.openapi.shapes import Shape, Shapes
from cauce.workflow.values import Json

# A query parameter, and the field of an answer that holds its next value.
_CURSORS = (
    ("pageToken", "nextPageToken"),
    ("page_token", "next_page_token"),
    ("nextToken", "nextToken"),
    ("NextToken", "NextToken"),
    ("cursor", "next_cursor"),
    ("cursor", "nextCursor"),
    ("start_cursor", "next_cursor"),
)
_NEXT_URLS = ("nextLink", "@odata.nextLink", "next")


def paging_of(
    parameters: Mapping[str, Parameter], answer: Shape, headers: Mapping[str, Json], shapes: Shapes
) -> dict[str, Json] | None:
    if answer.types == {"array"}:
        return {} if "link" in map(str.lower, headers) else None
    fields = {name: shapes.of(schema) for name, schema in answer.properties.items()}
    lists = [name for name, shape in fields.items() if shape.types == {"array"}]
    if len(lists) > 1:
        lists = [name for name in lists if name in ("items", "data", "results", "value")]
    if len(lists) != 1 or not (lists[0].isascii() and lists[0].isidentifier()):
        return None
    items = {"items": f"{{{{_page.body.{lists[0]}}}}}"}
    query = {each.name for each in parameters.values() if each.place == "query"}
    for parameter, field in _CURSORS:
        if parameter in query and field in fields:
            return items | {"query": {parameter: f"{{{{_page.body.{field}}}}}"}}
    if "starting_after" in query and "has_more" in fields:
        last = f"{{{{_page.body.{lists[0]}.at(-1).id}}}}"
        return items | {"query": {"starting_after": last}, "while": "{{_page.body.has_more}}"}
    for field in _NEXT_URLS:
        if field in fields and fields[field].types == {"string"} and (field != "next" or fields[field].format == "uri"):
            return items | {"url": f'{{{{_page.body["{field}"]}}}}'}
    return items if "link" in map(str.lower, headers) else None


def errors_of(answer: Shape, shapes: Shapes) -> Errors | None:
    """Slack's: a good answer has `ok: true`, and so a 200 may be a failure."""
    choices = list_of(shapes.of(answer.properties.get("ok")).enum)
    return Errors(ok="ok", reason="error") if len(choices) == 1 and choices[0] is True else None
