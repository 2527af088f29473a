"""A request that would take long is refused with the limit that it met."""

from tests.support.definitions import chain, node

UNIQUE = {"uniqueItems": True, "properties": {"n": {"type": "integer"}}}
LONG_NUMBERS = str([10**30 + n for n in range(100_000)]).encode()
AS_JSON = {"Content-Type": "application/json"}


def test_an_input_that_is_too_slow_to_check_is_refused_and_the_next_is_served(gateway):
    name = gateway.deploy(chain(inputSchema=UNIQUE))
    hook = f"/webhooks/{name}"
    for path, body in ((hook, LONG_NUMBERS), (f"/api/v1/workflows/{name}/runs", b'{"input":%b}' % LONG_NUMBERS)):
        answer = gateway.http.post(path, content=body, headers=AS_JSON)
        assert answer.status_code == 413 and "CAUCE_MAX_CHECK_SECONDS" in answer.text
    assert gateway.http.post(hook, json={"n": "x"}).json()["errors"][0]["path"] == "n"
    text = "ñ" * 50_000
    assert gateway.http.post(hook, data={"n": "3", "text": text}).json() == {"n": 3, "text": text}


def test_an_idempotency_key_cannot_multiply_the_body(gateway):
    hook = gateway.hook(webhook={"idempotencyKey": "{{text}}" * 1000})
    answer = gateway.http.post(hook, json={"text": "x" * 1_000_000})
    assert answer.status_code == 413 and "CAUCE_MAX_PAYLOAD_BYTES" in answer.text


def test_the_editors_routes_refuse_what_is_too_complex(gateway):
    template = "{{[" + "1," * 150_000 + "]}}"
    document = chain(node("transform", output=template))
    for path, body in (
        ("validate", document),
        ("preview", {"template": template}),
        ("rename", {"definition": document, "ids": {"n0": "first"}}),
    ):
        assert "CAUCE_MAX_DEFINITION_STEPS" in gateway.http.post(f"/api/v1/{path}", json=body).text
