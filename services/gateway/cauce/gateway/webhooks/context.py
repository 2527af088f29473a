"""What a run learns of its request besides the data: `_request`, and the idempotency key."""

import hashlib
import re
from functools import lru_cache

from cauce.credentials.redaction import names_a_secret
from cauce.gateway.problems import Problem, invalid
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.connection import HEAD_TOO_LARGE, MAX_HEAD_BYTES
from cauce.gateway.web.exchange import Request
from cauce.service.clock import now_ms
from cauce.workflow.definition.options import WebhookOptions
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext, Template, to_text
from cauce.workflow.values import MISSING, Json, check_size, dumps

_MAX_KEY_CHARS = 200


def describe_request(
    request: Request, query: dict[str, Json], trigger: Trigger, options: WebhookOptions
) -> tuple[Json, bytes]:
    """`_request` as a value and as JSON, without the headers and query fields that hold secrets."""
    headers = {
        shown: value.decode(errors="replace") for name, value in request.headers.items() if (shown := _public(name))
    }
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


def idempotency_key(
    request: Request, query: dict[str, Json], template: Template | None, data: Json, described: Json, limits: Limits
) -> str:
    """The workflow's own key if it yields one, else the caller's. A long one is replaced by its hash."""
    key = ""
    if template:
        seen = _with_those_named(template.source.lower(), described, request, query)
        key = _render(template, StaticContext(data, request=seen, now_ms=now_ms(), limits=limits))
        if key and seen is not described:
            return _hash(key)  # Keys are stored, and this one may hold a secret.
    key = key or request.header(b"idempotency-key")
    return key if len(key) <= _MAX_KEY_CHARS else _hash(key)


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _with_those_named(source: str, described: Json, request: Request, query: dict[str, Json]) -> Json:
    """`_request`, with the headers and query fields that were left out of it and that the key's text names."""
    if "_request" not in source:
        return described
    headers = {name.decode("latin-1"): value.decode(errors="replace") for name, value in request.headers.items()}
    for part, fields in (("headers", headers), ("query", query)):
        left_out = fields.keys() - described[part].keys()
        if named := {name: fields[name] for name in left_out if name.lower() in _words(source)}:
            described = described | {part: described[part] | named}
    return described


@lru_cache(maxsize=256)
def _words(source: str) -> frozenset[str]:
    """Its identifiers and what it has in quotes."""
    return frozenset(re.findall(r"\w+", source) + re.split(r"""["'`]""", source))


def _render(template: Template, context: StaticContext) -> str:
    """Empty if any value is missing, since what is left of the key would make different calls the same."""
    try:
        values = [part if isinstance(part, str) else part.probe(context) for part in template.parts]
    except NodeError as error:
        raise invalid("webhook.idempotencyKey", error.message) from None
    return "" if any(value in (MISSING, None) for value in values) else _joined(values, context.limits)


def _joined(values: list[Json], limits: Limits) -> str:
    texts, length = [], 0
    for text in map(to_text, values):
        check_size(length := length + len(text), limits)
        texts.append(text)
    return "".join(texts)
