"""The GitHub, Slack and Standard Webhooks cases are the examples that those providers publish."""

import base64
import hmac
from typing import NamedTuple

import pytest

from cauce.gateway.problems import Problem
from cauce.gateway.webhooks.signatures import SCHEMES, read_claim, verify
from cauce.workflow.definition.options import WebhookOptions


class Signed(NamedTuple):
    options: dict
    secret: str
    body: bytes
    headers: dict
    at_s: int | None = None

    def check(self):
        options = WebhookOptions.model_validate({"credential": "c"} | self.options)
        headers = {name.encode(): value.encode() for name, value in self.headers.items()}
        verify(read_claim(headers, options, self.at_s or 0), options.auth, self.secret, self.body)


STRIPE_V1 = hmac.digest(b"whsec_abcd", b'1492774577.{"id":1}', "sha256").hex()
CASES = {
    "github": Signed(
        {"auth": "github"},
        "It's a Secret to Everybody",
        b"Hello, World!",
        {"x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"},
    ),
    "slack": Signed(
        {"auth": "slack"},
        "8f742231b10e8888abcd99yyyzzz85a5",
        b"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V"
        b"&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text="
        b"&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN"
        b"&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
        {
            "x-slack-request-timestamp": "1531420618",
            "x-slack-signature": "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
        },
        1531420618,
    ),
    "standard": Signed(
        {"auth": "standard"},
        "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        b'{"test": 2432232314}',
        {
            "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
            "webhook-timestamp": "1614265330",
            "webhook-signature": "v1,b2xk v1a,b3RoZXI= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
        },
        1614265330,
    ),
    "stripe": Signed(
        {"auth": "stripe"},
        "whsec_abcd",
        b'{"id":1}',
        {"stripe-signature": f"t=1492774577,v1={'0' * 64},v1={STRIPE_V1},v0={'1' * 64}"},
        1492774577,
    ),
    "hmac": Signed(
        {"auth": "hmac", "signature": {"header": "X-Mac", "algorithm": "sha512", "encoding": "base64", "prefix": "m "}},
        "clé",
        b"\xff\x00",
        {"x-mac": "m " + base64.b64encode(hmac.digest("clé".encode(), b"\xff\x00", "sha512")).decode()},
    ),
}
CASES["meta"] = CASES["github"]._replace(options={"auth": "meta"})


def assert_refused(signed, saying=""):
    with pytest.raises(Problem, match=saying or None) as refusal:
        signed.check()
    assert refusal.value.status == 401


@pytest.mark.parametrize("scheme", SCHEMES)
def test_only_the_signed_bytes_and_the_right_secret_pass(scheme):
    signed = CASES[scheme]
    signed.check()
    assert_refused(signed._replace(body=signed.body + b" "), "does not match")
    assert_refused(signed._replace(secret=signed.secret[:-1] + "z"), "does not match")


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("garbage", ["", "é", "=,=", "t=1,t=2,v1=", "9" * 5000])
def test_every_header_is_needed_as_it_was_signed(scheme, garbage):
    signed = CASES[scheme]
    for name in signed.headers:
        assert_refused(signed._replace(headers=signed.headers | {name: garbage}))


@pytest.mark.parametrize("scheme", ["slack", "standard", "stripe"])
@pytest.mark.parametrize("direction", [-1, 1])
def test_a_timestamp_may_be_five_minutes_off(scheme, direction):
    signed = CASES[scheme]
    signed._replace(at_s=signed.at_s + direction * 300).check()
    assert_refused(signed._replace(at_s=signed.at_s + direction * 301), "timestamp")


def test_stripe_schemes_other_than_v1_are_ignored():
    assert_refused(CASES["stripe"]._replace(headers={"stripe-signature": f"t=1492774577,v0={STRIPE_V1}"}))


@pytest.mark.parametrize("secret", ["whsec_", "not base64!"])
def test_a_standard_secret_must_hold_a_key(secret):
    assert_refused(CASES["standard"]._replace(secret=secret), "whsec_ and base64")


def test_the_standard_headers_may_have_the_names_that_svix_gives_them():
    signed = CASES["standard"]
    signed = signed._replace(headers={name.replace("webhook", "svix"): value for name, value in signed.headers.items()})
    signed.check()
    assert_refused(signed._replace(body=b"{}"), "does not match")
