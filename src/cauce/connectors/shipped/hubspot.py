"""HubSpot's CRM, whose kinds of object all have the same operations."""

from cauce.connectors.model import Errors, Heading
from cauce.connectors.shipped._writing import (
    Api,
    anything,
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

_CONSENT = consent(
    "https://app.hubspot.com/oauth/authorize",
    "https://api.hubapi.com/oauth/v1/token",
    " ".join(f"crm.objects.{kind}.{use}" for kind in ("contacts", "companies", "deals") for use in ("read", "write"))
    + " crm.objects.owners.read",
    clientAuth="body",
)
_api = Api(
    Heading("HubSpot", "Find and keep contacts, companies, deals and tickets.", ({"type": "bearer"}, _CONSENT)),
    "https://api.hubapi.com",
    Errors(reason="message"),
)
_AT = "/crm/v3/objects/{objectType}"
_KIND = {"objectType": text("contacts, companies, deals, tickets, notes, or the id of a type of your own.")}
_ONE = _KIND | {"id": text()}
_BY = {"idProperty": text("The unique property that id is a value of, such as email.")}
_WANTED = {"properties": parameter(listing(text(), "Those to get, if not the usual few."), explode=False)}
_PROPERTIES = {"properties!": record(None, "Values by internal name, such as {email: ana@example.com}.")}
_PAGE = {"limit": integer("Up to 100 on a page."), "after": text()}
_FILTER = record(
    {
        "propertyName!": text(),
        "operator!": text("Such as EQ, GT, IN or CONTAINS_TOKEN."),
        "value": anything(),
        "highValue": anything(),
        "values": listing({}),
    }
)
_OBJECT = {"id": "", "properties": {}, "createdAt": "", "updatedAt": "", "archived": False}
_MORE = {"paging": {"next": {"after": ""}}}
# A search finds a new object only after a while, so each poll looks back.
_SINCE = {
    "propertyName": "createdate",
    "operator": "GTE",
    "value": '{{String(Date.parse(dateAdd(_cursor ?? now(), -1, "hours")))}}',
}

_api.add(
    "listObjects",
    f"GET {_AT}",
    "List contacts, companies, deals or tickets",
    _KIND | _WANTED | {"archived": flag()} | _PAGE,
    answer={"results": [_OBJECT]} | _MORE,
    paginate=by_cursor("results", "after", "paging.next.after"),
)
_api.add(
    "searchObjects",
    f"POST {_AT}/search",
    "Search for contacts, companies, deals or tickets",
    _KIND,
    body(
        {
            "query": text("Words to look for."),
            "filterGroups": listing(record({"filters!": listing(_FILTER)}), "All the filters of any one must match."),
            "sorts": listing({}),
            "properties": listing(text()),
            **_PAGE,
        }
    ),
    {"total": 0, "results": [_OBJECT]} | _MORE,
    paginate=by_cursor("results", "after", "paging.next.after", "body"),
    poll=polling(
        "{{id}}",
        {"body": {"filterGroups": [{"filters": [_SINCE]}], "limit": 100}, "paginate": True},
        cursor="{{createdAt}}",
    ),
)
_api.add(
    "getObject", f"GET {_AT}/{{id}}", "Get a contact, company, deal or ticket", _ONE | _BY | _WANTED, None, _OBJECT
)
_api.add(
    "createObject",
    f"POST {_AT}",
    "Create a contact, company, deal, ticket or note",
    _KIND,
    body(_PROPERTIES | {"associations": listing(record())}),
    _OBJECT,
)
_api.add(
    "updateObject",
    f"PATCH {_AT}/{{id}}",
    "Change a contact, company, deal or ticket",
    _ONE | _BY,
    body(_PROPERTIES),
    _OBJECT,
)
_api.add(
    "upsertObjects",
    f"POST {_AT}/batch/upsert",
    "Create or update up to 100 contacts or others, matched by a unique property",
    _KIND,
    body({"inputs!": listing(record({"id!": text(), **_BY, **_PROPERTIES}))}),
    {"results": [_OBJECT | {"new": False}]},
)
_api.add("deleteObject", f"DELETE {_AT}/{{id}}", "Archive a contact, company, deal or ticket", _ONE)
_api.add(
    "associate",
    "PUT /crm/v4/objects/{objectType}/{id}/associations/default/{toObjectType}/{toId}",
    "Link two objects, such as a contact and a company",
    _ONE | {"toObjectType": text(), "toId": text()},
)
_api.add(
    "listOwners",
    "GET /crm/v3/owners",
    "List the people who can own an object",
    {"email": text()} | _PAGE,
    answer={"results": [{"id": "", "email": "", "firstName": "", "lastName": ""}]} | _MORE,
    paginate=by_cursor("results", "after", "paging.next.after"),
)

CONNECTOR = _api.connector()
