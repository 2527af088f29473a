"""Asks an OAuth 2.0 provider for tokens (RFC 6749), and keeps those of the client credentials grant."""

import asyncio
import base64
import time
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote_plus, urlencode

from cachetools import LRUCache

from cauce.effects.files import parse_content_type
from cauce.effects.http.answer import details_of, raise_for_status
from cauce.effects.http.client import send
from cauce.effects.http.messages import Answer, Outgoing
from cauce.effects.http.urls import parse_url
from cauce.effects.issued import Issued, Revoked
from cauce.effects.media import read_json
from cauce.effects.text import decode_text
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps

_ERROR_FIELDS = ("error", "error_description")
_REVOKED = ("invalid_grant", "invalid_refresh_token", "bad_refresh_token", "token_revoked")
"""The standard's word, and those of Slack, GitHub and HubSpot."""
_SECRETS_OF_A_GRANT = ("code", "code_verifier", "refresh_token")
_DEFAULT_USABLE_S = 270
_LONGEST_LIFETIME_S = 1e9
_USABLE_SHARE = 0.9
"""Of a token's lifetime, so that it does not expire on its way."""


@dataclass
class _Token:
    value: str = ""
    usable_until_s: float = 0
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)


async def access_token(credential: Mapping[str, Json], context: EffectContext, refused: str) -> str:
    """A token other than the `refused` one. Effects that need one at the same moment share one request."""
    tokens = await context.shared(_token_cache)
    # Keyed by every field, so that a changed credential gets a token of its own.
    token = tokens.setdefault(dumps(credential), _Token())
    async with token.fetching:
        if token.value == refused or time.monotonic() >= token.usable_until_s:
            try:
                issued = await ask_provider(credential, _client_grant(credential), context)
            except NodeError as error:
                error.refused = True  # Without a token, the node's own request is not sent.
                raise
            token.value = issued.access
            token.usable_until_s = time.monotonic() + (
                _DEFAULT_USABLE_S if issued.usable_s is None else issued.usable_s
            )
    context.mask(token.value)
    return token.value


def basic_authorization(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def _token_cache() -> AbstractAsyncContextManager[LRUCache[bytes, _Token]]:
    return nullcontext(LRUCache(maxsize=1024))


def _client_grant(credential: Mapping[str, Json]) -> dict[str, str]:
    return {"grant_type": "client_credentials"} | {k: credential[k] for k in ("scope", "audience") if k in credential}


async def ask_provider(credential: Mapping[str, Json], grant_form: Mapping[str, str], context: EffectContext) -> Issued:
    form = dict(grant_form)
    for key in _SECRETS_OF_A_GRANT:
        context.mask(form.get(key, ""))
    headers = {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded", "User-Agent": "Cauce"}
    client_id, secret = credential["clientId"], credential.get("clientSecret")
    context.mask(secret or "")
    if secret is None:
        form["client_id"] = client_id
    elif credential["clientAuth"] == "body":
        form |= {"client_id": client_id, "client_secret": secret}
    else:
        headers["Authorization"] = basic_authorization(quote_plus(client_id), quote_plus(secret))
        context.mask(headers["Authorization"].removeprefix("Basic "))
    request = Outgoing("POST", parse_url(credential["tokenUrl"]), headers, urlencode(form).encode())
    answer = await send(request, context)
    grant = _read_grant(answer, context.limits)
    said = str(grant.get("error") or grant.get("status")).lower()
    if "refresh_token" in form and answer.status < 500 and said in _REVOKED:
        raise Revoked(f"the provider answered {said}")
    try:
        raise_for_status(answer, context.limits)
    except NodeError as error:
        error.message += _reason(grant)
        raise
    if not isinstance(token := grant.get("access_token"), str) or not token.strip():
        # Slack, GitHub and Zoho refuse with a 200. The rest of such a reply may hold other tokens.
        details = details_of(answer, {key: grant[key] for key in _ERROR_FIELDS if key in grant})
        message = f"{request} answered {answer.status} with no access_token{_reason(grant)}"
        raise NodeError(ErrorType.HTTP_ERROR, message, details)
    usable_s, refresh = None, grant.get("refresh_token")
    with suppress(TypeError, ValueError, OverflowError):
        if (lifetime_s := float(grant.get("expires_in", grant.get("expires")))) >= 0:
            usable_s = min(lifetime_s, _LONGEST_LIFETIME_S) * _USABLE_SHARE
    return Issued(token.strip(), refresh if isinstance(refresh, str) else "", usable_s)


def _read_grant(answer: Answer, limits: Limits) -> Json:
    """An object, from JSON or from the form that older servers send, whatever either is labelled as."""
    charset = parse_content_type(answer.headers.get("content-type", ""))[1]
    try:
        grant = read_json(answer.body, charset, limits)[0]
    except ValueError:
        return dict(parse_qsl(decode_text(answer.body, charset, "replace").strip()))
    return grant if isinstance(grant, dict) else {}


def _reason(grant: Json) -> str:
    return "".join(f": {to_text(grant[key])}" for key in _ERROR_FIELDS if grant.get(key))
