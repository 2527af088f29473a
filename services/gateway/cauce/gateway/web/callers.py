"""Who is behind an HTTP request that needs a token."""

from functools import lru_cache
from urllib.parse import quote, urlsplit

from cauce.gateway.backend import Backend
from cauce.gateway.people import SESSION_PREFIX
from cauce.gateway.problems import Problem
from cauce.gateway.roles import Caller, Role, TokenScope
from cauce.gateway.sign_in.cookies import SESSION, read_cookie, refuse_other_sites
from cauce.gateway.tokens import DEVELOPER, bearer_token
from cauce.gateway.web.exchange import Request
from cauce.service.addresses import is_loopback


async def identify(backend: Backend, request: Request, *, by_cookie: bool = False, page: bool = False) -> Caller:
    """A token comes before a cookie, so the admin token is the way in whatever has become of a session."""
    settings, authorization = backend.settings, request.headers.get(b"authorization", b"")
    if settings.waives_tokens:
        if _is_local(request.headers):
            return DEVELOPER
        if not authorization:
            raise Problem(403, "`cauce dev` refuses a foreign Host or Origin, unless the request has an API token")
    if by_cookie and not authorization and (session := read_cookie(settings, request, SESSION)):
        refuse_other_sites(settings, request, may_be_linked_to=page)
        return await backend.people.identify(session.encode())
    return await identify_bearer(backend, authorization)


async def identify_bearer(backend: Backend, authorization: bytes) -> Caller:
    token = bearer_token(authorization)
    return await (backend.people if token.startswith(SESSION_PREFIX) else backend.tokens).identify(token)


async def identify_starter(backend: Backend, request: Request, *, page: bool = False) -> Caller:
    """For a webhook or a page that asks for a token. A mere link to a webhook starts a run, so it takes no cookie."""
    caller = (await identify(backend, request, by_cookie=page, page=page)).within(backend.namespace)
    caller.require(TokenScope.RUN, Role.OPERATOR)
    return caller


async def signed_in_visitor(backend: Backend, request: Request) -> Caller:
    """Whoever opens the page without a session is sent to the provider, and then back."""
    try:
        return await identify(backend, request, by_cookie=True, page=True)
    except Problem as problem:
        if problem.status != 401:
            raise
    if not backend.settings.oidc_issuer:
        raise Problem(401, "this needs sign-in, which is not set up here: CAUCE_OIDC_ISSUER turns it on")
    if request.method == "POST":
        raise Problem(401, "you are not signed in: open this page in a new tab to sign in, and then send it again")
    here = request.scope["raw_path"] + (b"?" + query if (query := request.scope["query_string"]) else b"")
    raise Problem(303, "sign in first", headers=[(b"location", f"/auth/login?next={quote(here, safe='')}".encode())])


def _is_local(headers: dict[bytes, bytes]) -> bool:
    """False for what another site's page can make a browser send here, by a form, an image or a rebound name."""
    origin = headers.get(b"origin")
    return _names_loopback(b"//" + headers.get(b"host", b"localhost")) and (
        _names_loopback(origin) if origin is not None else headers.get(b"sec-fetch-site") != b"cross-site"
    )


@lru_cache(maxsize=64)
def _names_loopback(url: bytes) -> bool:
    try:
        return is_loopback(urlsplit(url.decode()).hostname or "")
    except ValueError:
        return False
