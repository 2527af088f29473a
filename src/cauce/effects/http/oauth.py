"""OAuth 2.0 tokens from the client credentials grant (RFC 6749, section 4.4)."""

import asyncio
import base64
import time
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from urllib.parse import quote_plus

import httpx
from cachetools import LRUCache

from cauce.effects.http.answer import raise_for_status, read_body
from cauce.effects.http.client import describe, send
from cauce.effects.http.urls import parse_url
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, dumps

_DEFAULT_LIFETIME_S = 300
_USABLE_SHARE = 0.9
"""Of a token's lifetime, so that it does not expire on its way."""


@dataclass
class _Token:
    value: str = ""
    usable_until_s: float = 0
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)


async def access_token(credential: Mapping[str, Json], context: EffectContext, refused: str | None = None) -> str:
    """A token other than the `refused` one. Effects that need one at the same moment share one request."""
    tokens = await context.shared(_token_cache)
    # Keyed by every field, so that a changed credential gets a token of its own.
    token = tokens.setdefault(dumps(credential), _Token())
    async with token.fetching:
        if token.value == refused or time.monotonic() >= token.usable_until_s:
            token.value, lifetime_s = await _fetch(credential, context)
            token.usable_until_s = time.monotonic() + lifetime_s * _USABLE_SHARE
    context.mask(token.value)
    return token.value


def basic_authorization(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def _token_cache() -> AbstractAsyncContextManager[LRUCache[bytes, _Token]]:
    return nullcontext(LRUCache(maxsize=1024))


async def _fetch(credential: Mapping[str, Json], context: EffectContext) -> tuple[str, float]:
    form = {"grant_type": "client_credentials"} | {k: credential[k] for k in ("scope", "audience") if k in credential}
    headers = {"Accept": "application/json", "User-Agent": "Cauce"}
    client_id, secret = credential["clientId"], credential["clientSecret"]
    if credential["clientAuth"] == "body":
        form |= {"client_id": client_id, "client_secret": secret}
    else:
        headers["Authorization"] = basic_authorization(quote_plus(client_id), quote_plus(secret))
        context.mask(headers["Authorization"].removeprefix("Basic "))
    request = httpx.Request("POST", parse_url(credential["tokenUrl"]), headers=headers, data=form)
    answer = await send(request, context)
    raise_for_status(answer, context.limits)
    grant = read_body(answer, context.limits)
    if not isinstance(grant, dict) or not isinstance(grant.get("access_token"), str):
        raise NodeError(ErrorType.HTTP_ERROR, f"{describe(request)} answered {answer.status} with no access_token")
    with suppress(KeyError, TypeError, ValueError):
        return grant["access_token"], float(grant["expires_in"])
    return grant["access_token"], _DEFAULT_LIFETIME_S
