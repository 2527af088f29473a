"""Sending a browser to the provider and taking it back, and ending its session."""

import asyncio
import re
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

from cauce.credentials.keyring import KeyringError
from cauce.gateway.audit import Act
from cauce.gateway.backend import Backend
from cauce.gateway.people import Person
from cauce.gateway.problems import Problem
from cauce.gateway.roles import Caller, Via
from cauce.gateway.sign_in.cookies import LOGIN, SESSION, read_cookie, set_cookie
from cauce.gateway.web.callers import identify
from cauce.gateway.web.exchange import Request, Response, parse_form
from cauce.records.audit import WHOLE_CLUSTER
from cauce.service.clock import now_ms
from cauce.workflow.levels import above_level

if TYPE_CHECKING:
    from cauce.gateway.sign_in.provider import Provider

_PURPOSE = "sign-in"
_LOGIN_LIFE_S = 15 * 60
_OWN_PATH = re.compile(r"/(?![/\\])[!-\[\]-~]{0,1500}")
_MOST_GROUPS = 1_000


def redirect(location: str, *headers: tuple[bytes, bytes]) -> Response:
    return Response(303, [(b"location", location.encode()), (b"cache-control", b"no-store"), *headers])


async def login(backend: Backend, request: Request) -> Response:
    settings, query = backend.settings, dict(request.query)
    then = query["next"] if _OWN_PATH.fullmatch(query.get("next", "")) else "/"
    # The cookie must be set for the host to which the provider sends the browser back.
    if request.header(b"host").lower() != urlsplit(settings.public_url).netloc.lower() and "moved" not in query:
        return redirect(f"{settings.public_url.rstrip('/')}/auth/login?{urlencode({'next': then, 'moved': 1})}")
    if not await backend.has_reached(2):
        raise Problem(409, above_level("signing in", 2))
    begun = await (await _provider(backend)).begin(_callback_url(backend))
    expected = [begun["state"], begun["nonce"], begun["code_verifier"], then, now_ms() + _LOGIN_LIFE_S * 1000]
    sealed = backend.keyring.link_token(_PURPOSE, expected)
    return redirect(begun["url"], set_cookie(settings, _login_cookie(begun["state"]), sealed, _LOGIN_LIFE_S))


async def callback(backend: Backend, request: Request) -> Response:
    settings, answer = backend.settings, dict(request.query)
    cookie = _login_cookie(answer.get("state", ""))
    try:
        state, nonce, verifier, then, until_ms = backend.keyring.read_link(
            _PURPOSE, read_cookie(settings, request, cookie)
        )
    except KeyringError:
        state, until_ms = None, 0
    if state != answer.get("state") or now_ms() >= until_ms:
        raise Problem(400, "this sign-in was not begun in this browser, or took too long: open Cauce and try again")
    if not answer.get("code"):
        said = ": ".join(filter(None, (answer.get("error"), answer.get("error_description"))))
        raise Problem(403, f"the provider did not sign you in{said and f' ({said[:300]})'}")
    wanted = [settings.oidc_name_claim, settings.oidc_groups_claim]
    claims = await (await _provider(backend)).redeem(_callback_url(backend), answer["code"], verifier, nonce, wanted)
    id, person = backend.people.id_of(str(claims["sub"])), _person(claims, *wanted)
    act = Act("session.begin", person.name, {"groups": person.groups})
    async with backend.audit.recording(person.as_caller(id), WHOLE_CLUSTER, act):
        expires_ms = now_ms() + settings.session_seconds * 1000
        token = await backend.people.begin_session(id, person, expires_ms, str(claims.get("sid", "")))
    return redirect(
        then, set_cookie(settings, SESSION, token, settings.session_seconds), set_cookie(settings, cookie, "", 0)
    )


async def logout(backend: Backend, request: Request) -> Response:
    if (caller := await identify(backend, request, by_cookie=True)).session:
        async with backend.audit.recording(caller, WHOLE_CLUSTER, Act("session.end", caller.name)):
            await backend.people.end_sessions(caller.id, lambda session: session.sha256 == caller.session)
    return Response(204, [set_cookie(backend.settings, SESSION, "", 0)])


async def logout_by_provider(backend: Backend, request: Request) -> Response:
    """OpenID Connect Back-Channel Logout. It names a person, one of their sessions at the provider, or both."""
    form = dict(parse_form(await request.body(), None, "the form"))
    claims = await (await _provider(backend)).read_logout(form.get("logout_token", ""))
    subject, ended = claims.get("sub"), claims.get("sid")
    async for id, person in backend.people.everyone():
        if id == backend.people.id_of(str(subject)) if subject else ended and _began_in(person, ended):
            provider = Caller(backend.settings.oidc_issuer, Via.SETTING, {})
            async with backend.audit.recording(provider, WHOLE_CLUSTER, Act("session.revoke", person.name)):
                await backend.people.end_sessions(id, lambda each: not ended or each.provider_session in (ended, ""))
    return Response(200, [(b"cache-control", b"no-store")])


def _began_in(person: Person, provider_session: str) -> bool:
    return any(each.provider_session == provider_session for each in person.sessions)


def _person(claims: Mapping[str, Any], name_claim: str, groups_claim: str) -> Person:
    # Roles and approvals go by the name, so an address that anyone could have typed will not do.
    unverified = name_claim == "email" and str(claims.get("email_verified")).lower() == "false"
    name = (not unverified and _claim(claims, name_claim)) or claims["sub"]
    groups = _claim(claims, groups_claim) or []
    if len(groups := groups if isinstance(groups, list) else [groups]) > _MOST_GROUPS:
        raise Problem(403, f"the provider lists more than {_MOST_GROUPS:,} groups: have it send only Cauce's")
    return Person(str(name), tuple(map(str, groups)), now_ms())


def _claim(claims: Any, name: str) -> Any:
    """A claim's own name may hold dots, as a URL does. Otherwise they lead into an object."""
    for part in [name] if name in claims else name.split("."):
        claims = claims.get(part) if isinstance(claims, Mapping) else None
    return claims


def _login_cookie(state: str) -> str:
    """One for each sign-in, since several tabs may be at the provider at once."""
    return f"{LOGIN}-{state[:8]}"


def _callback_url(backend: Backend) -> str:
    return f"{backend.settings.public_url.rstrip('/')}/auth/callback"


async def _provider(backend: Backend) -> "Provider":
    module = await asyncio.to_thread(import_module, "cauce.gateway.sign_in.provider")
    provider: Provider = module.provider_of(backend.settings)
    return provider
