"""Asks an OAuth 2.0 provider for tokens (RFC 6749), or GitHub for an app's."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import parse_qsl, quote_plus, urlencode

from cauce.effects.files import parse_content_type
from cauce.effects.http.answer import details_of, raise_for_status
from cauce.effects.http.client import send
from cauce.effects.http.messages import Answer, Outgoing
from cauce.effects.http.urls import parse_url
from cauce.effects.issued import Issued, Revoked
from cauce.effects.media import read_json
from cauce.effects.text import decode_text
from cauce.effects.tls import Tls
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json

_ERROR_FIELDS = ("error", "error_description", "message")
_REVOKED = ("invalid_grant", "invalid_refresh_token", "bad_refresh_token", "token_revoked")
"""The standard's word, and those of Slack, GitHub and HubSpot."""
_SECRETS_OF_A_GRANT = ("code", "code_verifier", "refresh_token")
_HEADERS = {"Accept": "application/json", "User-Agent": "Cauce"}
_INSTALLATION_TOKEN_S = 3600


async def ask_provider(credential: Mapping[str, Json], grant_form: Mapping[str, str], context: EffectContext) -> Issued:
    form = dict(grant_form) | ({"resource": credential["resource"]} if "resource" in credential else {})
    for key in _SECRETS_OF_A_GRANT:
        context.mask(form.get(key, ""))
    headers = _HEADERS | {"Content-Type": "application/x-www-form-urlencoded"}
    client_id, secret = credential.get("clientId", ""), credential.get("clientSecret")
    context.mask(secret or "")
    if secret is None:
        form |= {"client_id": client_id} if client_id else {}
    elif credential["clientAuth"] == "body":
        form |= {"client_id": client_id, "client_secret": secret}
    else:
        context.mask(login := base64.b64encode(f"{quote_plus(client_id)}:{quote_plus(secret)}".encode()).decode())
        headers["Authorization"] = f"Basic {login}"
    request = Outgoing("POST", parse_url(credential["tokenUrl"]), headers, urlencode(form).encode(), Tls.of(credential))
    answer = await send(request, context)
    grant = _read_grant(answer, context.limits)
    said = str(grant.get("error") or grant.get("status")).lower()
    if "refresh_token" in form and answer.status < 500 and said in _REVOKED:
        raise Revoked(f"the provider answered {said}")
    token, lifetime_s, refresh = (
        _token_in(grant, "access_token", answer, context.limits),
        None,
        grant.get("refresh_token"),
    )
    with suppress(TypeError, ValueError, OverflowError):
        lifetime_s = float(grant.get("expires_in", grant.get("expires")))
    return Issued.lasting(token, lifetime_s, refresh if isinstance(refresh, str) else "")


async def ask_as_github_app(credential: Mapping[str, Json], url: str, jwt: str, context: EffectContext) -> Issued:
    headers = _HEADERS | {"Authorization": f"Bearer {jwt}"}
    answer = await send(Outgoing("POST", parse_url(url), headers, None, Tls.of(credential)), context)
    token = _token_in(_read_grant(answer, context.limits), "token", answer, context.limits)
    return Issued.lasting(token, _INSTALLATION_TOKEN_S)


def _token_in(grant: Json, key: str, answer: Answer, limits: Limits) -> str:
    try:
        raise_for_status(answer, limits)
    except NodeError as error:
        error.message += _reason(grant)
        raise
    if not isinstance(token := grant.get(key), str) or not token.strip():
        # Slack, GitHub and Zoho refuse with a 200. The rest of such a reply may hold other tokens.
        details = details_of(answer, {name: grant[name] for name in _ERROR_FIELDS if name in grant})
        message = f"{answer.request} answered {answer.status} with no {key}{_reason(grant)}"
        raise NodeError(ErrorType.HTTP_ERROR, message, details)
    return token.strip()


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
