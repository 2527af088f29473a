"""Twilio signs the URL that it calls, followed by a form's sorted fields. For any other body, the URL holds a hash."""

import base64
import hashlib
import hmac
from collections.abc import Iterator
from functools import partial

from cauce.effects.files import parse_content_type
from cauce.gateway.offload import SMALL_BODY_BYTES, UNPROVEN, Offload
from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import FORM, Request, parse_form

BODY_HASH = "bodySHA256"


async def verify_twilio(request: Request, secret: str, public_url: str, offload: Offload) -> None:
    if not (shown := request.headers.get(b"x-twilio-signature")):
        raise Problem(401, "the header x-twilio-signature is missing")
    fields = await _signed_fields(request, offload)
    path, query = request.scope["raw_path"], request.scope["query_string"]
    for origin in _origins(request.header(b"host"), public_url):
        signed = b"".join([origin.encode(), path, b"?" if query else b"", query, fields])
        if hmac.compare_digest(base64.b64encode(hmac.digest(secret.encode(), signed, "sha1")), shown):
            return
    raise Problem(401, "the signature does not match. It covers the URL, so behind a proxy set CAUCE_PUBLIC_URL")


async def _signed_fields(request: Request, offload: Offload) -> bytes:
    body = await request.body()
    if (digest := dict(request.query).get(BODY_HASH)) is not None:
        if digest.lower() != hashlib.sha256(body).hexdigest():
            raise Problem(401, f"the body does not match {BODY_HASH}")
        return b""
    media_type, charset = parse_content_type(request.header(b"content-type"))
    if body and media_type != FORM:
        raise Problem(401, f"a body that is not a form is signed by {BODY_HASH} in the query, which is missing")
    parse = partial(parse_form, body, charset, "the form")
    fields = parse() if len(body) <= SMALL_BODY_BYTES else await offload.run(UNPROVEN, parse)
    return "".join(name + value for name, value in sorted(set(fields))).encode()


def _origins(host: str, public_url: str) -> Iterator[str]:
    """A proxy hides the scheme, and Twilio signs some of its products' URLs with the port and others without."""
    for url in filter(None, (public_url.rstrip("/"), f"https://{host}", f"http://{host}")):
        scheme, _, rest = url.partition("://")
        authority, slash, prefix = rest.partition("/")
        name, _, port = authority.rpartition(":")
        other = name if port.isdigit() else f"{authority}:{443 if scheme == 'https' else 80}"
        yield url
        yield f"{scheme}://{other}{slash}{prefix}"
