"""Notion, in the version of its API in which a database is queried by its own id."""

from cauce.connectors.hooks import Send
from cauce.connectors.model import Errors, Heading
from cauce.connectors.request import ApiRequest
from cauce.connectors.shipped._writing import (
    Api,
    body,
    by_cursor,
    consent,
    flag,
    integer,
    listing,
    parameter,
    polling,
    record,
    text,
)
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json


async def with_values(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    """Each page gains `values`: its properties as plain text, numbers and lists."""
    answer = await send(request)
    for page in answer.get("results", [answer]):
        if page.get("object") == "page":
            page["values"] = {name: _plain(each) for name, each in page.get("properties", {}).items()}
    return answer


def _plain(value: Json) -> Json:
    kind = value.get("type")
    content = value.get(kind)
    match kind, content:
        case "title" | "rich_text", list():
            return "".join(piece["plain_text"] for piece in content)
        case "select" | "status", {"name": name}:
            return name
        case "multi_select" | "files", list():
            return [each["name"] for each in content]
        case "people" | "relation", list():
            return [each["id"] for each in content]
        case "array", list():
            return list(map(_plain, content))
        case "formula" | "rollup", dict():
            return _plain(content)
        case "date", {"start": start, "end": None}:
            return start
    return content


_CONSENT = consent("https://api.notion.com/v1/oauth/authorize?owner=user", "https://api.notion.com/v1/oauth/token")
_api = Api(
    Heading("Notion", "Query databases, and read and write pages.", ({"type": "bearer"}, _CONSENT)),
    "https://api.notion.com/v1",
    Errors(reason="message", code="code", passing=("conflict_error",)),
    {"Notion-Version": parameter(text(), "header", default="2022-06-28")},
)
_PAGING = {"page_size": integer("Up to 100 on a page."), "start_cursor": text()}
_PROPERTIES = record(None, "By name, such as {Name: {title: [{text: {content: Hello}}]}}.")
_BLOCKS = listing(record(), "Such as {paragraph: {rich_text: [{text: {content: Hello}}]}}.")
_PAGE = {"id": "", "url": "", "created_time": "", "last_edited_time": "", "values": {}, "properties": {}}
_MORE = {"has_more": False, "next_cursor": ""}
# Notion rounds these times down to the minute.
_SINCE = {"timestamp": "created_time", "created_time": {"on_or_after": '{{dateAdd(_cursor ?? now(), -1, "hours")}}'}}

_api.add(
    "queryDatabase",
    "POST /databases/{databaseId}/query",
    "Search for the pages of a database",
    {"databaseId": text()},
    body(
        {
            "filter": record(None, "Such as {property: Done, checkbox: {equals: false}}."),
            "sorts": listing(record(), "Such as {property: Due, direction: ascending}."),
            **_PAGING,
        }
    ),
    {"results": [_PAGE]} | _MORE,
    with_values,
    paginate=by_cursor("results", "start_cursor", "next_cursor", "body"),
    poll=polling("{{id}}", {"body": {"filter": _SINCE}, "paginate": True}, cursor="{{created_time}}"),
)
_api.add(
    "getDatabase",
    "GET /databases/{databaseId}",
    "Get a database's title and properties",
    {"databaseId": text()},
    answer={"id": "", "url": "", "title": [{"plain_text": ""}], "properties": {}},
)
_api.add("getPage", "GET /pages/{pageId}", "Get a page's properties", {"pageId": text()}, None, _PAGE, with_values)
_api.add(
    "createPage",
    "POST /pages",
    "Create a page, in a database or under another page",
    None,
    body(
        {
            "parent!": record({"database_id": text(), "page_id": text(), "type": text()}),
            "properties!": _PROPERTIES,
            "children": _BLOCKS,
            "icon": record(),
        }
    ),
    _PAGE,
    with_values,
)
_api.add(
    "updatePage",
    "PATCH /pages/{pageId}",
    "Change a page's properties, or archive it",
    {"pageId": text()},
    body({"properties": _PROPERTIES, "archived": flag(), "icon": record()}),
    _PAGE,
    with_values,
)
_api.add(
    "listBlocks",
    "GET /blocks/{blockId}/children",
    "Get the content of a page or a block",
    {"blockId": text("A page's id will do.")} | _PAGING,
    answer={"results": [{"id": "", "type": "", "has_children": False}]} | _MORE,
    paginate=by_cursor("results", "start_cursor", "next_cursor"),
)
_api.add(
    "appendBlocks",
    "PATCH /blocks/{blockId}/children",
    "Add content to a page or a block",
    {"blockId": text("A page's id will do.")},
    body({"children!": _BLOCKS, "after": text("The block to follow, if not the last.")}),
    {"results": [{"id": "", "type": ""}]},
)
_api.add(
    "search",
    "POST /search",
    "Search pages and databases by title",
    None,
    body({"query": text(), "filter": record(None, "Such as {property: object, value: page}."), **_PAGING}),
    {"results": [_PAGE]} | _MORE,
    with_values,
    paginate=by_cursor("results", "start_cursor", "next_cursor", "body"),
)

CONNECTOR = _api.connector()
