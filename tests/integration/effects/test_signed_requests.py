"""The types `jwt` and `aws`."""

import base64
import json
import logging
import time
from urllib.parse import parse_qsl

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, utils
from cryptography.hazmat.primitives.serialization import PrivateFormat

from cauce.credential_types.aws import service_and_region
from cauce.service.logs import configure_logging
from tests.support.keys import pem_of, rsa_key, service_account
from tests.support.mock_api import reply
from tests.support.s3 import KEYS, running_s3


def verified(token, key):
    """Its header and claims, checked without the library that signed it."""
    signed, _, signature = token.rpartition(".")
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in (*signed.split("."), signature))
    if isinstance(key, ec.EllipticCurvePrivateKey):
        signature = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
        key.public_key().verify(signature, signed.encode(), ec.ECDSA(hashes.SHA256()))
    else:
        key.public_key().verify(signature, signed.encode(), padding.PKCS1v15(), hashes.SHA256())
    return json.loads(header), json.loads(claims)


def echo(request):
    return reply(request.headers["Authorization"])


async def test_a_service_account_trades_its_signature_for_a_token_that_is_kept(nodes, api):
    token_url = api.route("/token", reply({"access_token": "issued-token", "expires_in": 3599}))
    name = nodes.credential("google", type="jwt", privateKey=json.dumps(service_account(token_url)), scope="a b")
    for _ in range(2):
        assert await nodes.output("http", url=api.route("/data", echo), credential=name) == "Bearer ***"
    grant, *calls = api.requests
    form = dict(parse_qsl(grant.body.decode()))
    header, claims = verified(form.pop("assertion"), rsa_key())
    assert form == {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer"}
    assert header == {"alg": "RS256", "kid": "key-7", "typ": "JWT"}
    assert (claims["iss"], claims["aud"], claims["scope"]) == ("robot@shop.example", token_url, "a b")
    assert claims["iat"] < time.time() and claims["exp"] - claims["iat"] == 210
    assert [call.headers["Authorization"] for call in calls] == ["Bearer issued-token"] * 2


async def test_a_refused_assertion_gives_the_reason_and_is_not_shown(nodes, api):
    def refuse(request):
        return reply({"error": "invalid_grant", "error_description": f"bad: {request.body.decode()}"}, 400)

    name = nodes.credential("google", **service_account(api.route("/token", refuse)))
    error = await nodes.failure("http", url=api.url, credential=name)
    assert "invalid_grant" in error.message and "eyJ" not in f"{error.message} {error.details}"
    assert (error.refused, len(api.requests)) == (True, 1)


async def test_a_github_app_gets_a_new_installation_token_after_a_401(nodes, api):
    api.route("/api/v3/app/installations/42/access_tokens", *(reply({"token": f"ghs_token{n}"}, 201) for n in "12"))
    api.route("/api/v3/repos/a/b/issues", reply(status=401), reply())
    key, base = pem_of(rsa_key(), PrivateFormat.TraditionalOpenSSL), f"{api.url}/api/v3/repos/a/b"
    name = nodes.credential("app", type="jwt", privateKey=key, issuer=123, installationId="42", baseUrl=base)
    await nodes.output("http", url="issues", credential=name)
    tokens = [request.headers["Authorization"].removeprefix("Bearer ") for request in api.requests]
    assert (api.requests[0].method, verified(tokens[0], rsa_key())[1]["iss"]) == ("POST", "123")
    assert tokens[1::2] == ["ghs_token1", "ghs_token2"]


async def test_without_a_token_url_the_jwt_itself_is_sent(nodes, api):
    key = ec.generate_private_key(ec.SECP256R1())
    fields = {"privateKey": pem_of(key), "issuer": "me", "audience": "store", "claims": {"bid": 7, "jti": None}}
    name = nodes.credential("store", type="jwt", **fields)
    assert await nodes.output("http", url=api.route("/", echo), credential=name) == "Bearer ***"
    header, claims = verified(api.requests[0].headers["Authorization"].removeprefix("Bearer "), key)
    assert (header["alg"], claims["aud"], claims["bid"], "jti" in claims) == ("ES256", "store", 7, False)


@pytest.fixture(scope="module")
def s3():
    with running_s3() as url:
        yield url


async def test_a_real_s3_server_takes_the_signatures(nodes, s3):
    name = nodes.credential("store", type="aws", service="s3", baseUrl=f"{s3}/reports", **KEYS)
    await nodes.output("http", method="PUT", credential=name)
    for key in ("plain.txt", "año 2026/a+b (1)&=%.txt", "~!*'@:,;$.txt"):
        text, url = key * 30_000, "{{key}}"
        await nodes.output("http", {"key": key}, method="PUT", url=url, body=text, bodyType="text", credential=name)
        assert await nodes.output("http", {"key": key}, url=url, credential=name) == text
    await nodes.output(
        "http", method="PUT", url="as (typed)+1.json", body=[1], headers={"X-Amz-Meta-A": "b  c"}, credential=name
    )
    for query in ("prefix=año 2026/&list-type=2", "list-type=2&prefix=a%c3%b1o+2026/&fetch-owner"):
        assert "<KeyCount>1</KeyCount>" in await nodes.output("http", url=f"?{query}", credential=name)


async def test_a_real_s3_server_refuses_another_secret(nodes, s3):
    name = nodes.credential("store", type="aws", service="s3", **KEYS | {"secretAccessKey": "another-secret"})
    assert "SignatureDoesNotMatch" in (await nodes.failure("http", url=s3, credential=name)).details["body"]


async def test_neither_signature_nor_session_token_is_shown_or_logged(nodes, api, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    configure_logging("engine", "debug", "text")
    name = nodes.credential("aws", type="aws", service="sqs", region="eu-west-1", sessionToken="for-a-while", **KEYS)
    url = api.route("/", lambda request: reply([request.headers[k] for k in ("Authorization", "X-Amz-Security-Token")]))
    authorization, token = await nodes.output("http", url=url, credential=name)
    assert "/eu-west-1/sqs/aws4_request" in authorization and authorization.endswith("Signature=***")
    assert (token, "for-a-while" in capsys.readouterr().err) == ("***", False)


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("s3.amazonaws.com", "s3 us-east-1"),
        ("my.bucket.s3.eu-west-1.amazonaws.com", "s3 eu-west-1"),
        ("bucket.s3-us-west-2.amazonaws.com", "s3 us-west-2"),
        ("bucket.s3.dualstack.us-gov-west-1.amazonaws.com", "s3 us-gov-west-1"),
        ("sqs.cn-north-1.amazonaws.com.cn", "sqs cn-north-1"),
        ("abc.execute-api.ap-southeast-2.amazonaws.com", "execute-api ap-southeast-2"),
        ("search-logs.eu-south-2.es.amazonaws.com", "es eu-south-2"),
        ("abc.lambda-url.us-east-2.on.aws", "lambda us-east-2"),
        ("email.eu-west-1.amazonaws.com", "ses eu-west-1"),
        ("iam.amazonaws.com", "iam us-east-1"),
    ],
)
def test_an_aws_host_names_its_service_and_region(host, expected):
    assert " ".join(service_and_region({}, host)) == expected


async def test_any_other_host_needs_a_service(nodes, api):
    error = await nodes.failure("http", url=api.url, credential=nodes.credential("aws", type="aws", **KEYS))
    assert ("names no AWS service" in error.message, api.requests) == (True, [])
