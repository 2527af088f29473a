import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.credentials import redact_request
from cauce.credentials.keyring import Keyring, KeyringError, describe
from cauce.credentials.registry import parse_credential
from cauce.credentials.scrubber import Scrubber
from cauce.workflow.values import dumps

SECRET = 'pa"ss/wörd &<12345>'
FIELDS = {"type": "bearer", "token": "hush-hush"}
OLD, NEW = Keyring.generate(), Keyring.generate()


def test_a_sealed_credential_shows_only_its_type_and_key():
    keyring = Keyring.parse(OLD)
    body = keyring.seal("shop", FIELDS)
    assert keyring.open("shop", body) == FIELDS
    assert describe(body) == {"type": "bearer", "keyId": OLD.partition(":")[0]}
    assert b"hush" not in body + base64.b64decode(json.loads(body)["ciphertext"])
    assert body != keyring.seal("shop", FIELDS)


def test_it_opens_only_unchanged_under_its_name_and_key():
    keyring = Keyring.parse(OLD)
    body = keyring.seal("shop", FIELDS)
    impostor = Keyring.parse(f"{keyring.key_id}:{NEW.partition(':')[2]}")
    for ring, name, sealed in [
        (keyring, "other", body),
        (keyring, "shop", body.replace(b"bearer", b"secret")),
        (keyring, "shop", body[:-5]),
        (impostor, "shop", body),
        (Keyring.parse(NEW), "shop", body),
    ]:
        with pytest.raises(KeyringError):
            ring.open(name, sealed)


def test_rotation():
    old, both = Keyring.parse(OLD), Keyring.parse(f"{NEW}, {OLD}\n")
    resealed = both.seal("shop", both.open("shop", old.seal("shop", FIELDS)))
    assert Keyring.parse(NEW).open("shop", resealed) == FIELDS
    assert both.read_link(None, old.link_token(None, ["order 7", "sí"])) == ["order 7", "sí"]


@pytest.mark.parametrize(
    "text",
    ["", "k1", "k1:c2hvcnQ=", NEW.partition(":")[2], f"{NEW},{NEW}"],
    ids=["empty", "no key", "short key", "no id", "id twice"],
)
def test_a_bad_keyring_names_the_setting_and_no_key(text):
    with pytest.raises(KeyringError, match="CAUCE_CREDENTIAL_KEYS") as caught:
        Keyring.parse(text)
    assert NEW.partition(":")[2] not in str(caught.value)


def test_an_approval_token_is_stable_and_cannot_be_forged():
    keyring = Keyring.parse(OLD)
    token = keyring.link_token(None, ["7", "yes"])
    assert token == keyring.link_token(None, ["7", "yes"]) == quote(token, safe="")
    for forged in ("", "ñ", token[1:], token[::-1], Keyring.parse(NEW).link_token(None, ["7", "yes"])):
        with pytest.raises(KeyringError):
            keyring.read_link(None, forged)


def test_fields_are_taken_as_people_type_them():
    assert parse_credential({"type": "Bearer", "token": "hush-hush\n"}) == FIELDS
    assert parse_credential({"type": "smtp", "host": "mail", "port": "25"})["port"] == 25


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"type": "hush"}, "type"),
        ({"type": "bearer"}, "token"),
        ({"type": "bearer", "token": "hush\nhush"}, "token"),
        ({"type": "bearer", "token": "x", "base_url": "hush"}, "baseUrl"),
        ({"type": "url", "url": "https://a:hush/"}, "url"),
        ({"type": "postgres", "url": "mysql://a:hush@db"}, "url"),
        ({"type": "smtp", "host": "mail", "security": "hush"}, "security"),
        (["hush"], "object"),
    ],
)
def test_an_error_names_the_field_and_never_its_value(fields, named):
    with pytest.raises(ValueError, match=named) as caught:
        parse_credential(fields)
    assert "hush" not in str(caught.value)


def scrubbed(value, secret=SECRET):
    scrubber = Scrubber()
    scrubber.add(secret)
    assert scrubber.finds_any(dumps(value))
    return scrubber.scrub(value)


@pytest.mark.parametrize(
    "encode",
    [
        str,
        quote,
        quote_plus,
        html.escape,
        lambda text: json.dumps(text)[1:-1],
        lambda text: text.encode().hex(),
        lambda text: base64.b64encode(text.encode()).decode(),
    ],
)
def test_common_encodings_are_masked(encode):
    assert scrubbed({encode(SECRET): [f"x{encode(SECRET)}x", 1]}) == {"***": ["x***x", 1]}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.binary(max_size=9), st.binary(max_size=9))
def test_a_secret_in_a_file_is_masked_and_the_rest_is_kept(before, after):
    file = scrubbed({"base64": base64.b64encode(before + SECRET.encode() + after).decode()})
    assert base64.b64decode(file["base64"]) == before + b"***" + after


def test_a_short_secret_spares_longer_words_and_numbers():
    assert scrubbed(["pw=test", "latest"], "test") == ["pw=***", "latest"]
    assert scrubbed([1], "1") == [1]
    assert scrubbed([123456789], "123456789") == ["***"]


def test_a_request_is_shown_without_literal_secrets():
    secret = dict.fromkeys(["Authorization", "cookie", "X-API-Key", "X-Auth-Token", "Proxy-Authorization"], "hush")
    plain = {"Accept": "*/*", "Idempotency-Key": "7", "X-Author": "ann"}
    request = {"url": "https://ann:p@ss@shop.test/a@b?api_key=hush&pageToken=2&q=x", "headers": secret | plain}
    assert redact_request(request) == {
        "url": "https://ann:***@shop.test/a@b?api_key=***&pageToken=2&q=x",
        "headers": dict.fromkeys(secret, "***") | plain,
    }
    assert request["headers"]["cookie"] == "hush"
    assert redact_request([1]) == [1]


@pytest.mark.parametrize("password", ["hu@sh", "hu/sh", "12/sh", "hu@s/h", "hu%sh", "hu sh", "hu%ffsh", "hu@s?h"])
def test_a_database_address_that_would_be_misread_is_refused(password):
    with pytest.raises(ValueError, match="write @ as %40") as caught:
        parse_credential({"type": "postgres", "url": f"postgresql://ann:{password}@db.test/shop"})
    assert password not in str(caught.value)


@pytest.mark.parametrize(
    "address", ["ann:h%40%2F#?:@db.test/shop", "a:1,[::1]:2/shop?user=ann@corp", "/shop?host=/run/postgresql", ""]
)
def test_libpq_s_forms_of_address_are_taken(address):
    assert parse_credential({"type": "postgres", "url": f"postgresql://{address}"})["url"].endswith(address)
