"""Whether a caller may start a workflow by its webhook."""

import base64
import hmac
import time
from collections.abc import Mapping

from cauce.gateway.backend import Backend
from cauce.gateway.problems import Problem
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.callers import identify_starter
from cauce.gateway.web.exchange import Request
from cauce.gateway.webhooks.signatures import read_claim, verify
from cauce.gateway.webhooks.twilio import verify_twilio
from cauce.workflow.definition.options import WebhookOptions
from cauce.workflow.values import Json

_BASIC_CHALLENGE = [(b"www-authenticate", b'Basic realm="webhook", charset="UTF-8"')]


async def authenticate(backend: Backend, trigger: Trigger, options: WebhookOptions, request: Request) -> None:
    """Only a signature that looks right makes this read the body."""
    match options.auth:
        case "none":
            pass
        case "token":
            await identify_starter(backend, request)
        case "basic":
            _check_basic(secret_of(trigger, "basic"), request)
        case "header":
            _check_header(secret_of(trigger, "header"), request)
        case "twilio":
            secret = secret_of(trigger, "secret")["value"]
            await verify_twilio(request, secret, backend.settings.public_url, backend.offload)
        case _:
            secret = secret_of(trigger, "secret")["value"]
            claim = read_claim(request.headers, options, time.time())
            verify(claim, options.auth, secret, await request.body(), await request.raw_body())


def secret_of(trigger: Trigger, kind: str) -> Mapping[str, Json]:
    if trigger.secret is None or trigger.secret["type"] != kind:
        raise Problem(401, f'the webhook\'s credential is missing, unreadable, or not of the type "{kind}"')
    return trigger.secret


def _check_basic(secret: Mapping[str, Json], request: Request) -> None:
    scheme, _, shown = request.headers.get(b"authorization", b"").partition(b" ")
    expected = base64.b64encode(f"{secret['username']}:{secret['password']}".encode())
    if scheme.lower() != b"basic" or not hmac.compare_digest(shown.strip(), expected):
        raise Problem(401, "the user name or password is wrong or missing", headers=_BASIC_CHALLENGE)


def _check_header(secret: Mapping[str, Json], request: Request) -> None:
    shown = request.headers.get(secret["name"].lower().encode())
    if not shown or not hmac.compare_digest(shown, secret["value"].encode()):
        raise Problem(401, "the header that holds the webhook's secret is wrong or missing")
