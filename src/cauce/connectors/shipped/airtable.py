"""Airtable."""

from cauce.connectors.model import Errors, Heading
from cauce.connectors.rendering import in_query_language
from cauce.connectors.shipped._writing import (
    Api,
    body,
    by_cursor,
    choice,
    consent,
    flag,
    integer,
    listing,
    parameter,
    polling,
    record,
    text,
)
from cauce.workflow.context import Context
from cauce.workflow.values import Json


def formula(source: Json, context: Context, others: Json) -> Json:
    return in_query_language(source, context)


_CONSENT = consent(
    "https://airtable.com/oauth2/v1/authorize",
    "https://airtable.com/oauth2/v1/token",
    "data.records:read data.records:write schema.bases:read",
)
_api = Api(
    Heading("Airtable", "Read and write records.", ({"type": "bearer"}, _CONSENT)),
    "https://api.airtable.com/v0",
    Errors(reason="error"),
)
_BASE = {"baseId": text("It starts with app.")}
_TABLE = _BASE | {"table": text("The table's name or id.")}
_ONE = _TABLE | {"recordId": text("It starts with rec.")}
_FIELDS = {"fields!": record(None, "Values by the field's name.")}
_TYPECAST = {"typecast": flag("Convert text to the field's type, and add choices that are missing.")}
_RECORD = {"id": "", "createdTime": "", "fields": {}}
_SINCE = """IS_AFTER(CREATED_TIME(), '{{dateAdd(_cursor ?? now(), -1, "hours")}}')"""

_api.add(
    "listRecords",
    "GET /{baseId}/{table}",
    "Search for records",
    _TABLE
    | {
        "filterByFormula": parameter(text("Such as {Email} = '{{email}}'. Templates are escaped."), escape=formula),
        "view": text(),
        "fields": parameter(listing(text(), "Only these fields."), style="deepObject"),
        "sort": parameter(listing(record({"field!": text(), "direction": choice("asc desc")})), style="deepObject"),
        "maxRecords": integer(),
        "pageSize": integer("Up to 100 on a page."),
        "offset": text(),
    },
    answer={"records": [_RECORD], "offset": ""},
    paginate=by_cursor("records", "offset", "offset"),
    poll=polling("{{id}}", {"params": {"filterByFormula": _SINCE}, "paginate": True}, cursor="{{createdTime}}"),
)
_api.add("getRecord", "GET /{baseId}/{table}/{recordId}", "Get a record", _ONE, answer=_RECORD)
_api.add("createRecord", "POST /{baseId}/{table}", "Create a record", _TABLE, body(_FIELDS | _TYPECAST), _RECORD)
_api.add(
    "updateRecord",
    "PATCH /{baseId}/{table}/{recordId}",
    "Change some fields of a record",
    _ONE,
    body(_FIELDS | _TYPECAST),
    _RECORD,
)
_api.add(
    "upsertRecords",
    "PATCH /{baseId}/{table}",
    "Create or update up to 10 records, matched by some of their fields",
    _TABLE,
    body(
        {
            "performUpsert!": record({"fieldsToMergeOn!": listing(text())}),
            "records!": listing(record(_FIELDS | {"id": text()})),
            **_TYPECAST,
        }
    ),
    {"records": [_RECORD], "createdRecords": [""], "updatedRecords": [""]},
)
_api.add("deleteRecord", "DELETE /{baseId}/{table}/{recordId}", "Delete a record", _ONE, None, {"deleted": True})
_api.add(
    "listBases",
    "GET /meta/bases",
    "List the bases",
    {"offset": text()},
    answer={"bases": [{"id": "", "name": ""}], "offset": ""},
    paginate=by_cursor("bases", "offset", "offset"),
)
_api.add(
    "listTables",
    "GET /meta/bases/{baseId}/tables",
    "List a base's tables and their fields",
    _BASE,
    answer={"tables": [{"id": "", "name": "", "fields": [{"id": "", "name": "", "type": ""}]}]},
)

CONNECTOR = _api.connector()
