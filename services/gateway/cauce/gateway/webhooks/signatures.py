"""The HMAC schemes with which providers sign a webhook's raw bytes."""

import base64
import hmac
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from cauce.gateway.problems import Problem
from cauce.workflow.definition.options import WebhookOptions

Headers = Mapping[bytes, bytes]

_TOLERANCE_S = 5 * 60
_MAX_TIMESTAMP_DIGITS = 12


class Claim(NamedTuple):
    """What a request's headers say was signed."""

    signatures: Sequence[bytes]
    """Any may match: a provider sends several while a secret is being replaced."""
    before_body: bytes = b""
    timestamp: bytes | None = None
    algorithm: str = "sha256"
    encoding: str = "hex"


def _header(headers: Headers, name: bytes) -> bytes:
    if value := headers.get(name):
        return value
    raise Problem(401, f"the header {name.decode()} is missing")


def _after(prefix: bytes, values: Sequence[bytes]) -> list[bytes]:
    return [value.removeprefix(prefix) for value in map(bytes.strip, values) if value.startswith(prefix)]


def _github(headers: Headers, _: WebhookOptions) -> Claim:
    return Claim(_after(b"sha256=", [_header(headers, b"x-hub-signature-256")]))


def _stripe(headers: Headers, _: WebhookOptions) -> Claim:
    elements = _header(headers, b"stripe-signature").split(b",")
    timestamp = b",".join(_after(b"t=", elements))
    return Claim(_after(b"v1=", elements), timestamp + b".", timestamp)


def _slack(headers: Headers, _: WebhookOptions) -> Claim:
    timestamp = _header(headers, b"x-slack-request-timestamp")
    return Claim(_after(b"v0=", [_header(headers, b"x-slack-signature")]), b"v0:%b:" % timestamp, timestamp)


def _standard(headers: Headers, _: WebhookOptions) -> Claim:
    # The standard grew out of Svix, which still sends it under its own names.
    prefix = b"svix-" if b"svix-signature" in headers and b"webhook-signature" not in headers else b"webhook-"
    message_id, timestamp = _header(headers, prefix + b"id"), _header(headers, prefix + b"timestamp")
    signatures = _after(b"v1,", _header(headers, prefix + b"signature").split())
    return Claim(signatures, b"%b.%b." % (message_id, timestamp), timestamp, encoding="base64")


def _custom(headers: Headers, options: WebhookOptions) -> Claim:
    form = options.signature
    assert form is not None, "a definition with auth hmac has a signature"
    signatures = _after(form.prefix.encode(), [_header(headers, form.header.lower().encode())])
    return Claim(signatures, algorithm=form.algorithm, encoding=form.encoding)


SCHEMES: Mapping[str, Callable[[Headers, WebhookOptions], Claim]] = {
    "github": _github,
    "meta": _github,
    "stripe": _stripe,
    "slack": _slack,
    "standard": _standard,
    "hmac": _custom,
}


def read_claim(headers: Headers, options: WebhookOptions, now_s: float) -> Claim:
    """Refuses all that can be refused without the body."""
    claim = SCHEMES[options.auth](headers, options)
    if not claim.signatures:
        raise Problem(401, f'the signature does not have the form of auth "{options.auth}"')
    if (stamp := claim.timestamp) is not None and not (
        stamp.isdigit() and len(stamp) <= _MAX_TIMESTAMP_DIGITS and abs(int(stamp) - now_s) <= _TOLERANCE_S
    ):
        raise Problem(401, f"the signature's timestamp is not within {_TOLERANCE_S} s of now")
    return claim


def verify(claim: Claim, auth: str, secret: str, *bodies: bytes) -> None:
    """Of a packed body, some senders sign the bytes that they send, and others those that they packed."""
    if not any(_matches(claim, auth, secret, body) for body in bodies):
        raise Problem(401, "the signature does not match")


def _matches(claim: Claim, auth: str, secret: str, body: bytes) -> bool:
    mac = hmac.new(_key(auth, secret), claim.before_body, claim.algorithm)
    mac.update(body)
    if claim.encoding == "hex":
        expected, shown = mac.hexdigest().encode(), [signature.lower() for signature in claim.signatures]
    else:
        expected, shown = base64.b64encode(mac.digest()), list(claim.signatures)
    return any(hmac.compare_digest(expected, signature) for signature in shown)


def _key(auth: str, secret: str) -> bytes:
    """Only Standard Webhooks encodes its key. Stripe's secrets have the same prefix, but are used as written."""
    if auth != "standard":
        return secret.encode()
    with suppress(ValueError):
        encoded = secret.strip().removeprefix("whsec_").rstrip("=")
        if key := base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            return key
    raise Problem(401, 'the webhook\'s secret is not in the form of auth "standard": whsec_ and base64')
