"""What particular senders do before and while they deliver."""

import base64
import gzip
import hashlib
import hmac
import json
import time

import jsonschema_rs
import pytest

from cauce.workflow.limits import Limits
from tests.support.definitions import chain, node

SECRET = "a-signing-secret"
JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
GZIPPED = JSON | {"Content-Encoding": "gzip"}


@pytest.fixture
def signed_hook(gateway):
    def deploy(auth, *nodes, schema=None, **webhook):
        webhook |= {"auth": auth, "credential": gateway.credential(type="secret", value=SECRET)}
        return gateway.hook(*nodes, webhook=webhook, inputSchema=schema)

    return deploy


def outcome(response):
    """Its status and text, and whether it started a run."""
    return response.status_code, response.text, "Cauce-Run-Id" in response.headers


def by_slack(body):
    now = str(int(time.time()))
    digest = hmac.digest(SECRET.encode(), f"v0:{now}:{body}".encode(), "sha256").hex()
    return JSON | {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": f"v0={digest}"}


def by_hub(body):
    return {"X-Hub-Signature-256": "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()}


def by_twilio(signed):
    return {"X-Twilio-Signature": base64.b64encode(hmac.digest(SECRET.encode(), signed.encode(), "sha1")).decode()}


def test_slack_verifies_an_address_whatever_the_workflow_expects(gateway, signed_hook):
    hook, post = signed_hook("slack", mode="async", schema={"required": ["event"]}), gateway.anonymous.post
    body = json.dumps({"type": "url_verification", "challenge": "<c>"})
    answer = post(hook, content=body, headers=by_slack(body))
    assert (outcome(answer), answer.headers["Content-Type"]) == ((200, "<c>", False), "text/plain; charset=utf-8")
    assert post(hook, content=body, headers=JSON).status_code == 401
    assert outcome(post(hook, data={"ssl_check": "1", "token": "t"})) == (200, "", False)
    assert post(hook, data={"command": "/x"}).status_code == 401
    assert post(hook + "?ssl_check=1", content='{"event": 1}', headers=by_slack('{"event": 1}')).status_code == 202


@pytest.mark.parametrize(("webhook", "right", "wrong"), [({}, SECRET, "é"), ({"verifyToken": "mine"}, "mine", SECRET)])
def test_meta_is_echoed_its_challenge_and_signs_its_events(gateway, signed_hook, webhook, right, wrong):
    def challenge(token):
        query = {"hub.mode": "subscribe", "hub.challenge": "42", "hub.verify_token": token}
        return outcome(gateway.anonymous.get(hook, params=query))

    hook = signed_hook("meta", methods="POST", **webhook)
    assert (challenge(right), challenge(wrong)[0]) == ((200, "42", False), 403)
    assert gateway.anonymous.post(hook, content=b"[1]", headers=JSON | by_hub(b"[1]")).json() == [1]
    assert gateway.anonymous.post(hook, content=b"[2]", headers=JSON | by_hub(b"[1]")).status_code == 401
    gateway.api("DELETE", hook.replace("webhooks", "workflows"))
    assert challenge(right)[0] == 404


def test_cloudevents_get_consent_if_they_may_post(gateway):
    asking = {"WebHook-Request-Origin": "events.example"}
    answer = gateway.anonymous.options(gateway.hook(), headers=asking)
    assert (answer.status_code, answer.headers["WebHook-Allowed-Origin"]) == (200, "events.example")
    assert "POST" in answer.headers["Allow"] and answer.headers["WebHook-Allowed-Rate"] == "*"
    answer = gateway.anonymous.options(gateway.hook(webhook={"methods": "GET"}), headers=asking)
    assert "WebHook-Allowed-Origin" not in answer.headers


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("hooks.example", "https://hooks.example", 200),
        ("hooks.example", "https://hooks.example:443", 200),
        ("hooks.example:8443", "https://hooks.example", 200),
        ("hooks.example:8080", "http://hooks.example:8080", 200),
        ("hooks.example", "https://other.example", 401),
    ],
)
def test_twilio_signs_the_address_that_it_was_given(gateway, signed_hook, host, origin, status):
    hook = signed_hook("twilio")
    headers = by_twilio(f"{origin}{hook}Bodyhi") | {"Host": host}
    assert gateway.anonymous.post(hook, data={"Body": "hi"}, headers=headers).status_code == status


def test_twilio_signs_the_query_the_fields_and_the_hash_of_json(gateway, signed_hook):
    hook, post = signed_hook("twilio"), gateway.anonymous.post
    headers = FORM | by_twilio(f"{gateway.url}{hook}?a=1%202Bodyñ +To1To2")
    answer = post(hook + "?a=1%202", content="To=2&Body=%C3%B1+%2B&To=1", headers=headers)
    assert answer.json() == {"a": "1 2", "Body": "ñ +", "To": ["2", "1"]}
    assert post(hook + "?a=1%203", content="To=2&Body=%C3%B1+%2B&To=1", headers=headers).status_code == 401
    assert post(hook + "?a=1%202", content="To=2&Body=other&To=1", headers=headers).status_code == 401

    hashed = f"{hook}?bodySHA256={hashlib.sha256(b'{}').hexdigest()}"
    assert post(hashed, content="{}", headers=JSON | by_twilio(gateway.url + hashed)).json() == {}
    assert post(hashed, content="[]", headers=JSON | by_twilio(gateway.url + hashed)).status_code == 401
    assert post(hook, content="{}", headers=JSON | by_twilio(gateway.url + hook)).status_code == 401
    assert post(hook).status_code == 401


@pytest.mark.parametrize(
    ("key", "place", "name"),
    [
        ('{{_request.headers["i-twilio-idempotency-token"]}}', "headers", "I-Twilio-Idempotency-Token"),
        ("q-{{_request.query.deliveryToken.trim()}}", "params", "deliveryToken"),
    ],
)
def test_a_key_may_be_built_on_what_the_run_never_sees(gateway, key, place, name):
    hook = gateway.hook(node("transform", output="{{_request}}"), webhook={"idempotencyKey": key})
    answers = [gateway.http.post(hook, json=[], **{place: {name: token}}) for token in ("hush-1", "hush-1", "hush-2")]
    first, again, other = (answer.headers["Cauce-Run-Id"] for answer in answers)
    assert first == again != other
    logs = [gateway.api("GET", f"/partitions/{partition}/log?workflowId={first}") for partition in (1, 2)]
    assert "RunStarted" in str(logs) and "hush" not in str(logs) + answers[0].text


def test_a_packed_body_is_limited_once_unpacked(gateway):
    def post(content):
        return gateway.http.post(hook, content=content, headers=GZIPPED)

    hook = gateway.hook()
    assert post(gzip.compress(b'{"a": 1}')).json() == {"a": 1}
    assert post(gzip.compress(b'{"a": 1}')[:-4]).status_code == 400
    refusal = post(gzip.compress(b" " * Limits().max_payload_bytes + b"1"))
    assert refusal.status_code == 413 and "CAUCE_MAX_PAYLOAD_BYTES" in refusal.text


def test_a_packed_body_may_be_signed_before_or_after_packing(gateway, signed_hook):
    hook, packed = signed_hook("github"), gzip.compress(b"[1]")
    answers = [
        gateway.anonymous.post(hook, content=packed, headers=GZIPPED | by_hub(each)) for each in (packed, b"[1]", b"")
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 401]


def test_only_a_form_and_the_query_are_read_as_the_schema_wants(gateway):
    hook = gateway.hook(inputSchema={"properties": {"n": {"type": "integer"}, "ok": {"type": "boolean"}}})
    typed = {"n": 12, "ok": True, "zip": "007"}
    assert gateway.http.get(hook + "?n=12&ok=true&zip=007").json() == typed
    assert gateway.http.post(hook + "?n=12", data={"ok": "on", "zip": "007"}).json() == typed
    assert gateway.http.post(hook, files={"n": (None, "12")}).json() == {"n": 12}
    assert gateway.http.post(hook + "?n=12", json={"ok": True, "zip": "007"}).json() == typed
    assert gateway.http.post(hook + "?ok=1", json={"n": "12"}).json()["errors"][0]["path"] == "n"


def test_a_workflow_without_a_webhook_starts_in_other_ways(gateway):
    workflow = chain()
    hook = f"/webhooks/{gateway.deploy(workflow)}"
    assert gateway.http.post(hook).status_code == 200
    gateway.deploy(workflow | {"webhook": False})
    answers = [
        gateway.http.request(method, hook, headers={"Origin": "https://a.example"})
        for method in ("POST", "HEAD", "OPTIONS")
    ]
    assert [answer.status_code for answer in answers] == [404] * 3
    assert gateway.start(workflow["name"])["workflowId"]
    schema = jsonschema_rs.validator_for(gateway.api("GET", "/schema"))
    assert [schema.is_valid(workflow | {"webhook": value}) for value in (False, {}, True, {"x": 1})] == [
        True,
        True,
        False,
        False,
    ]
