import json
import random

import msgspec
import pytest
import yaml

from cauce.connectors.model import Errors, Operation
from cauce.connectors.openapi.importing import import_document
from cauce.connectors.openapi.process import import_apart
from cauce.connectors.packing import INDEX, pack, read_index, read_operation
from cauce.workflow.limits import Limits
from cauce.workflow.values import dumps
from tests.support.connectors import (
    INTEGER,
    SERVER,
    TEXT,
    content,
    imported,
    openapi,
    operation,
    param,
    record,
    request_for,
)
from tests.support.mock_api import MockApi


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body_schema(schema, **schemas):
    return operation(requestBody=content(schema), top={"components": {"schemas": schemas}}).body.schema


SHOP = openapi(
    {
        "/orders/{id}": {
            "parameters": [{"$ref": "#/components/parameters/id"}],
            "put": {
                "operationId": "putOrder",
                "summary": "Guardar un año",
                "parameters": [param("tags", schema={"type": "array", "items": TEXT}, explode=False)],
                "requestBody": content(ref("Order")),
                "responses": {"200": content({"allOf": [ref("Order"), {"oneOf": [record(ok={"enum": [True]})]}]})},
                "security": [{"user": []}],
            },
        }
    },
    components={
        "parameters": {"id": param("id", "path", INTEGER)},
        "schemas": {"Order": record(["sku"], sku=TEXT, parent=ref("Order"))},
        "securitySchemes": {"user": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}}},
    },
)
SWAGGER = {
    "swagger": 2.0,
    "host": "shop.example",
    "basePath": "/v1",
    "schemes": ["http", "https"],
    "produces": ["application/xml", "application/json"],
    "securityDefinitions": {
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "login": {"type": "basic"},
        "user": {"type": "oauth2", "flow": "accessCode", "authorizationUrl": "https://a.example", "tokenUrl": "t"},
    },
    "definitions": {"Order": record(["sku"], sku=TEXT)},
    "paths": {
        "/orders": {
            "parameters": [{"name": "ids", "in": "query", "type": "array", "items": INTEGER}],
            "get": {
                "parameters": [
                    {"name": how, "in": "query", "type": "array", "collectionFormat": how}
                    for how in ("ssv", "tsv", "pipes", "multi")
                ],
                "responses": {"200": {"schema": {"$ref": "#/definitions/Order"}}},
            },
            "post": {"parameters": [{"name": "o", "in": "body", "schema": {"$ref": "#/definitions/Order"}}]},
            "put": {"parameters": [{"name": "tags", "in": "formData", "type": "array", "required": True}]},
            "patch": {"parameters": [{"name": "scan", "in": "formData", "type": "file"}]},
        }
    },
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "write", [lambda value: "\n" + json.dumps(value, indent=1, ensure_ascii=False), yaml.safe_dump]
)
def test_every_way_to_save_a_document_gives_the_same(write, encoding):
    assert imported(write(SHOP).replace("\n", "\r\n").encode(encoding)) == imported(SHOP)


def test_an_operation_is_read_back_without_the_others():
    connector = imported(SWAGGER).connector
    parts = pack(connector, b"").parts
    assert read_index(parts[INDEX]) == connector.index()
    assert [msgspec.convert(read_operation(part), Operation) for part in parts[1:-1]] == [
        *connector.operations.values()
    ]


def test_swagger():
    connector = imported(SWAGGER).connector
    get, post, put, patch = connector.operations.values()
    request = request_for(get, params={key: [1, 2] for key in get.parameters})
    assert request["url"] == f"{SERVER}/orders?ids=1,2&ssv=1%202&tsv=1%092&pipes=1%7C2&multi=1&multi=2"
    assert (request["headers"], list(get.answer["properties"])) == ({"Accept": "application/json"}, ["sku"])
    assert (post.body.encoding, post.body.schema["required"], patch.body.encoding) == ("json", ["sku"], "multipart")
    assert request_for(put, body={"tags": ["a", "b"]}).items() >= {"bodyType": "form", "body": {"tags": "a,b"}}.items()
    assert connector.heading.credentials == (
        {"type": "header", "name": "X-Key"},
        {"type": "basic"},
        {
            "type": "oauth2",
            "grant": "authorization_code",
            "authorizeUrl": "https://a.example",
            "tokenUrl": f"{SERVER}/t",
        },
    )


def test_ids_that_are_missing_or_taken_come_from_the_route():
    paths = {"/a/{id}": {"get": {}, "put": {"operationId": "x"}, "post": {"operationId": "x"}}, "/a/id": {"get": {}}}
    result = imported(openapi(paths | {"/b": {"get": {"operationId": "get_a_id_2"}}}))
    assert list(result.connector.operations) == ["get_a_id", "x", "post_a_id", "get_a_id_3", "get_a_id_2"]
    assert result.warnings == [("POST /a/{id}", 'the operationId "x" is taken, so this operation is named "post_a_id"')]


@pytest.mark.parametrize(
    ("servers", "expected"),
    [
        (
            [{"url": "https://{zone}.shop.example/", "variables": {"zone": {"default": "eu"}}}],
            "https://eu.shop.example",
        ),
        ([{"url": "http://shop.example"}, {"url": "https://shop.example"}], "https://shop.example"),
        ([{"url": "/v1"}, {"url": "//shop.example"}], "https://shop.example"),
        ([{"url": "https://{yours}.shop.example"}], ""),
        (None, ""),
    ],
)
def test_the_server(servers, expected):
    assert operation(top={"servers": servers}).server == expected


def test_the_path_decides_which_parameters_it_has():
    read = operation(param("gone", "path"), param("id"), param("", "query"), path="/a/{id}/{key+}#Action=Get")
    assert {key: (each.place, each.reserved) for key, each in read.parameters.items()} == {
        "id": ("path", False),
        "key": ("path", True),
        "query.id": ("query", False),
    }
    assert read.path == "/a/{id}/{key}"


def test_other_documents_are_never_fetched(tmp_path):
    (tmp_path / "order.json").write_text(json.dumps(record(sku=TEXT)))
    with MockApi() as api:
        places = [api.route("/order.json"), (tmp_path / "order.json").as_uri(), str(tmp_path / "order.json")]
        result = imported(
            openapi({f"/{n}": {"put": {"requestBody": content({"$ref": at})}} for n, at in enumerate(places)})
        )
    assert not api.requests
    assert [each.body.schema for each in result.connector.operations.values()] == [{}] * 3
    assert result.warnings and all("never fetched" in message for _, message in result.warnings)


def test_composition_allows_all_that_the_schema_does():
    cat, dog = record(["kind", "lives"], kind={"const": "cat"}, lives=INTEGER), record(["kind"], kind={"enum": ["dog"]})
    stamped = record(["id", "name"], id=INTEGER | {"readOnly": True}, name={"type": ["string", "null"]})
    assert body_schema({"allOf": [ref("Stamped"), {"oneOf": [cat, dog]}]}, Stamped=stamped) == {
        "type": "object",
        "required": ["name", "kind"],
        "properties": {"id": INTEGER, "name": TEXT, "kind": {"enum": ["cat", "dog"]}, "lives": INTEGER},
    }
    assert body_schema({"anyOf": [INTEGER, TEXT | {"enum": [""]}]}) == {"type": ["string", "integer"]}


def test_schemas_that_contain_themselves_or_multiply_are_cut():
    assert body_schema(ref("A"), A=ref("B"), B={"allOf": [ref("A")]}) == {}
    tree = body_schema(ref("Node"), Node=record(**{f"child{n}": ref("Node") for n in range(30)}))
    assert len(tree["properties"]) == 30 and len(dumps(tree)) < 20_000
    doubling = {f"S{n}": {"allOf": [ref(f"S{n + 1}")] * 2, "properties": {"a": ref(f"S{n + 1}")}} for n in range(3_000)}
    assert len(dumps(body_schema(ref("S0"), **doubling))) < 20_000


def test_an_object_that_is_cut_is_left_open():
    wide = record(**{f"f{n}": TEXT for n in range(1_000)}) | {"additionalProperties": False}
    assert body_schema(wide)["additionalProperties"] is True


LIST = {"type": "array", "items": record(id=TEXT)}


@pytest.mark.parametrize(
    ("parameter", "response", "paginate"),
    [
        ("page", content(LIST) | {"headers": {"Link": {}}}, {}),
        ("page", content(LIST), None),
        ("pageToken", content(record(a=LIST, b=LIST, nextPageToken=TEXT)), None),
        (
            "pageToken",
            content(record(files=LIST, nextPageToken=TEXT)),
            {"items": "{{_page.body.files}}", "query": {"pageToken": "{{_page.body.nextPageToken}}"}},
        ),
        (
            "starting_after",
            content(record(data=LIST, has_more={"type": "boolean"})),
            {
                "items": "{{_page.body.data}}",
                "query": {"starting_after": "{{_page.body.data.at(-1).id}}"},
                "while": "{{_page.body.has_more}}",
            },
        ),
        (
            "top",
            content(record(value=LIST, **{"@odata.nextLink": TEXT})),
            {"items": "{{_page.body.value}}", "url": '{{_page.body["@odata.nextLink"]}}'},
        ),
    ],
)
def test_paging_is_recognised_only_where_it_is_plain(parameter, response, paginate):
    assert operation(param(parameter), method="get", responses={"200": response}).paginate == paginate


def test_an_answer_that_must_say_ok_may_be_a_failure():
    assert imported(SHOP).connector.operations["putOrder"].errors == Errors(ok="ok", reason="error")
    assert operation(responses={"200": content(record(ok={"type": "boolean"}))}).errors is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "expected an OpenAPI"),
        (b"<html>Sign in</html>", "expected an OpenAPI"),
        (b'{"name": "a workflow"}', 'neither "openapi" nor "swagger"'),
        (b'{"openapi": "3.0.0",}', "JSON"),
        (b"openapi: 3.0.0\npaths:\n\t/a: {}", "line 3"),
        (b"swagger: '1.2'", 'the version "1.2"'),
        (b"openapi: 3.1.0\nwebhooks: {}", "no operation"),
        (b"openapi: 3.1.0\npaths: {/a: {$ref: a.yaml}}", "never fetched"),
        (b"title: a\xf1o", "UTF-8"),
        (b'{"a":' * 5_000, "nested deeper"),
        (b" " * 100_001, "CAUCE_MAX_PAYLOAD_BYTES"),
        (b"a0: &a0 [x]\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(60)), "aliases"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_document_is_refused_with_its_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        import_document(data, Limits(max_payload_bytes=100_000))


async def test_an_import_that_takes_too_long_is_ended():
    outcome = await import_apart(b"a: [" + b"1," * 8_000_000 + b"]", Limits(), max_seconds=1)
    assert outcome.packed is None and "more than 1 s" in outcome.refusal


@pytest.mark.parametrize("document", [SHOP, SWAGGER], ids=["openapi", "swagger"])
def test_no_part_of_another_kind_breaks_the_import(document):
    def places(value):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            if isinstance(child, dict | list):
                yield from places(child)

    chance = random.Random(7)
    strange = [None, True, 0, 1.5, "", "a\nb", "#", [], [[]], [{}], {}, {"$ref": "#/paths"}, {"$ref": 1}, {"a": {}}]
    read = 0
    for _ in range(1_500):
        changed = json.loads(json.dumps(document))
        for parent, key in chance.sample(list(places(changed["paths"])) + list(places(changed)), 3):
            parent[key] = chance.choice(strange)
        try:
            connector = imported(changed).connector
        except ValueError as error:
            assert "expected an OpenAPI" in str(error) or "no operation" in str(error)
        else:
            read += len([msgspec.convert(read_operation(part), Operation) for part in pack(connector, b"").parts[1:-1]])
    assert read > 1_000
