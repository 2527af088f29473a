"""What a run learns of its request besides the data: `_request`, and the idempotency key."""

import hashlib
from functools import lru_cache

from cauce.credentials.redaction import names_a_secret
from cauce.gateway.problems import Problem, invalid
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.connection import HEAD_TOO_LARGE, MAX_HEAD_BYTES
from cauce.gateway.web.exchange import Request
from cauce.service.clock import now_ms
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext, Template, to_text
from cauce.workflow.values import MISSING, Json, dumps

_MAX_KEY_CHARS = 200


def describe_request(request: Request, query: dict[str, Json], trigger: Trigger) -> tuple[Json, bytes]:
    """`_request` as a value and as JSON, without the headers and query fields that hold secrets."""
    headers = {
        shown: value.decode(errors="replace") for name, value in request.headers.items() if (shown := _public(name))
    }
    options = trigger.options.webhook
    if options.signature:
        headers.pop(options.signature.header.lower(), None)
    elif options.auth == "header" and trigger.secret:
        headers.pop(trigger.secret["name"].lower(), None)
    if query:
        query = {name: value for name, value in query.items() if not names_a_secret(name)}
    described = {"method": request.method, "headers": headers, "query": query}
    if len(encoded := dumps(described)) > MAX_HEAD_BYTES:
        raise Problem(431, HEAD_TOO_LARGE)
    return described, encoded


@lru_cache(maxsize=1024)
def _public(name: bytes) -> str:
    text = name.decode("latin-1")
    return "" if names_a_secret(text) else text


def idempotency_key(request: Request, template: Template | None, data: Json, described: Json, limits: Limits) -> str:
    """The workflow's own key if it yields one, else the caller's. A long one is replaced by its hash."""
    key = template and _render(template, StaticContext(data, request=described, now_ms=now_ms(), limits=limits))
    key = key or request.header(b"idempotency-key")
    return key if len(key) <= _MAX_KEY_CHARS else hashlib.sha256(key.encode()).hexdigest()


def _render(template: Template, context: StaticContext) -> str:
    """Empty if any value is missing, since what is left of the key would make different calls the same."""
    try:
        values = [part if isinstance(part, str) else part.probe(context) for part in template.parts]
    except NodeError as error:
        raise invalid("webhook.idempotencyKey", error.message) from None
    return "" if any(value in (MISSING, None) for value in values) else "".join(map(to_text, values))
