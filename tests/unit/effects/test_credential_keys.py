"""Keys and certificates, as people paste them."""

import json

import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, PrivateFormat

from cauce.credentials.registry import above, parse_credential
from tests.support.keys import client_identity, pem_of, rsa_key, service_account

KEY = pem_of(rsa_key())
IDENTITY = client_identity(trustme.CA().create_child_ca())
LOCKED = BestAvailableEncryption(b"word")


@pytest.mark.parametrize(
    "pasted",
    [
        "\ufeff" + KEY.replace("\n", "\r\n"),
        KEY.replace("\n", " "),
        KEY.replace("\n", ""),
        json.dumps(KEY),
        "Bag Attributes\n    friendlyName: a-key\n" + KEY.replace("\n", "\n    "),
    ],
    ids=["windows", "spaces", "one line", "escaped", "indented"],
)
def test_a_key_survives_being_pasted(pasted):
    assert parse_credential({"type": "jwt", "issuer": "me", "privateKey": pasted})["privateKey"] == KEY


def test_a_service_account_is_taken_whole_as_text_or_as_an_object():
    file = service_account()
    stored = parse_credential(file)
    assert (stored["type"], stored["issuer"], stored["tokenUrl"]) == ("jwt", file["client_email"], file["token_uri"])
    assert "auth/spreadsheets" in stored["scope"]
    for given in (file, f"\ufeff{json.dumps(file, indent=2)}\r\n"):
        assert parse_credential({"type": "jwt", "privateKey": given, "keyId": "of the last key"}) == stored


def test_a_key_among_the_certificates_is_stored_only_as_the_secret():
    own, issuer = IDENTITY["clientCertificate"].split("-----\n-----")
    everything = f"-----{issuer}{IDENTITY['clientKey']}{own}-----"
    for field in IDENTITY:
        stored = parse_credential({"type": "certificate", field: everything, "caCertificate": everything})
        assert {key: stored[key] for key in IDENTITY} == IDENTITY
        assert "PRIVATE" not in stored["caCertificate"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"privateKey": KEY[:900]}, "one whole private key"),
        ({"privateKey": KEY[:900] + KEY[1000:]}, "one whole private key"),
        ({"privateKey": "-----BEGIN X-----" * 100_000}, "at most"),
        ({"privateKey": pem_of(rsa_key(), encryption=LOCKED)}, "passphrase"),
        ({"privateKey": pem_of(rsa_key(), PrivateFormat.TraditionalOpenSSL, LOCKED)}, "passphrase"),
        ({"privateKey": pem_of(ed25519.Ed25519PrivateKey.generate())}, "expected RSA"),
        ({"privateKey": json.dumps(service_account())[:-9]}, "all of the service account"),
        ({"privateKey": '{"web": {"client_secret": "MII"}}'}, "belongs in the type oauth2"),
        ({"privateKey": service_account(), "subject": "ann"}, "scope"),
        ({"algorithm": "ES256"}, "signs with RS256"),
        ({"issuer": None}, "issuer"),
        ({"clientCertificate": IDENTITY["clientCertificate"]}, "go together"),
        (IDENTITY | {"clientKey": KEY}, "not the key of"),
        ({"caCertificate": KEY}, "caCertificate: expected whole certificates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_wrong_with_a_key_is_named_and_not_quoted(fields, said):
    with pytest.raises(ValueError, match=said) as caught:
        parse_credential({"type": "jwt", "issuer": "me", "privateKey": KEY} | fields)
    assert "MII" not in str(caught.value)


OAUTH = {"type": "oauth2", "tokenUrl": "https://id.example", "clientId": "a", "clientSecret": "b"}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        (OAUTH, None),
        (OAUTH | {"refreshToken": "c"}, "refreshToken"),
        (OAUTH | {"authorizeUrl": "https://id.example"}, "authorizeUrl"),
        (OAUTH | {"rateLimit": {"limit": 1}}, "rateLimit"),
        (OAUTH | IDENTITY, "clientCertificate"),
        ({"type": "smtp", "host": "mail", "caCertificate": IDENTITY["clientCertificate"]}, "caCertificate"),
        ({"type": "aws", "accessKeyId": "a", "secretAccessKey": "b"}, "aws"),
        ({"type": "certificate"} | IDENTITY, "certificate"),
        (service_account(), "jwt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_first_release_would_misread_needs_level_2(fields, named):
    too_new = above(1, stored := parse_credential(fields))
    assert (too_new and too_new[0].split()[-1], above(2, stored)) == (named, None)
