"""Finds the trigger whose page is asked for, and lets its visitor in."""

import base64
import hmac
import math
import time
from collections import deque
from contextlib import suppress

from cachetools import LRUCache

from cauce.gateway.backend import Backend
from cauce.gateway.problems import Problem, not_found
from cauce.gateway.roles import Caller, TokenScope, Via
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.callers import identify_starter, signed_in_visitor
from cauce.gateway.web.exchange import Request
from cauce.workflow.values import dumps
from cauce.workflow.visitors import VisitedTrigger

_CHALLENGE = [(b"www-authenticate", b'Basic realm="Cauce", charset="UTF-8"')]
_starts: LRUCache[tuple[str, str, str], deque[float]] = LRUCache(10_000)


def find_trigger(workflow: Trigger, type: str, request: Request) -> tuple[str, VisitedTrigger]:
    """The one that `?trigger=` names, or else the first of its type."""
    wanted = dict(request.query).get("trigger")
    for id, each in workflow.triggers.items():
        if each.type.type == type and each.config.active and wanted in (None, id):
            return id, each.config
    raise not_found(type, workflow.workflow)


async def admit(backend: Backend, request: Request, config: VisitedTrigger) -> bytes:
    """The run's `_request`, as JSON."""
    if config.auth != "signin":
        await _check_secret(backend, request, config)
        return b"null"
    caller = await signed_in_visitor(backend, request)
    if not (caller.is_among(config.allow) if config.allow else _belongs(caller, backend.namespace)):
        raise Problem(403, f"you are signed in as {caller.name}, and this is not open to you")
    return dumps({"user": {"name": caller.name, "groups": caller.groups}})


def _belongs(caller: Caller, namespace: str) -> bool:
    """A person has a role there. A token must be one that may start runs."""
    return bool(caller.standing_in(namespace)) and (
        caller.via is Via.SIGN_IN or caller.within(namespace).may(TokenScope.RUN)
    )


async def _check_secret(backend: Backend, request: Request, config: VisitedTrigger) -> None:
    if config.auth == "none":
        return
    # A browser sends the password by itself, whichever site's page makes the request.
    if request.method == "POST" and request.header(b"sec-fetch-site") in ("cross-site", "same-site"):
        raise Problem(403, "it can be sent only from its own page")
    scheme, _, shown = request.headers.get(b"authorization", b"").partition(b" ")
    pair = b""
    with suppress(ValueError):
        pair = base64.b64decode(shown) if scheme.lower() == b"basic" else b""
    if config.credential is not None:
        secret = await backend.triggers.secret(config.credential) or {}
        if secret.get("type") != "basic" or not hmac.compare_digest(
            pair, f"{secret['username']}:{secret['password']}".encode()
        ):
            raise Problem(401, "the user name or password is wrong or missing", headers=_CHALLENGE)
        return
    if pair:
        request.headers[b"authorization"] = b"Bearer " + pair.partition(b":")[2]
    try:
        await identify_starter(backend, request, page=True)
    except Problem as problem:
        if problem.status != 401:
            raise
        raise Problem(401, "give any user name, and an API token as the password", headers=_CHALLENGE) from None


def count_start(backend: Backend, workflow: Trigger, id: str, config: VisitedTrigger) -> None:
    starts = _starts.setdefault((backend.namespace, workflow.workflow, id), deque())
    now_s, rate = time.monotonic(), config.rate_limit
    while starts and starts[0] <= now_s - rate.per_ms / 1000:
        starts.popleft()
    if len(starts) >= rate.limit:
        wait_s = math.ceil(starts[0] + rate.per_ms / 1000 - now_s)
        raise Problem(429, f"too many have been sent just now; try again in {wait_s:,} s")
    starts.append(now_s)
