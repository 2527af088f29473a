"""The addresses under /auth."""

from cauce.gateway.backend import Backend
from cauce.gateway.pages.rendering import refusal
from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.sign_in import browser, terminal
from cauce.gateway.web.exchange import JSON, Request, Response, method_not_allowed
from cauce.workflow.values import dumps


async def _options(backend: Backend, request: Request) -> Response:
    return Response(200, [JSON, (b"cache-control", b"no-store")], dumps({"signIn": bool(backend.settings.oidc_issuer)}))


ROUTES = {
    "/auth/options": (_options, ["GET"]),
    "/auth/login": (browser.login, ["GET"]),
    "/auth/callback": (browser.callback, ["GET"]),
    "/auth/logout": (browser.logout, ["POST"]),
    "/auth/backchannel-logout": (browser.logout_by_provider, ["POST"]),
    "/auth/terminal": (terminal.vouch, ["GET", "POST"]),
    "/auth/terminal-token": (terminal.redeem, ["POST"]),
}
_PAGES = (browser.login, browser.callback, terminal.vouch)


async def serve_sign_in(backend: Backend, request: Request) -> Response:
    if request.path not in ROUTES:
        raise Problem(404, "there is nothing at this address")
    request.route, (serve, methods) = request.path, ROUTES[request.path]
    if request.method not in methods:
        raise method_not_allowed(methods)
    try:
        if serve is not _options and not backend.settings.oidc_issuer:
            raise Problem(404, "sign-in is not set up here: CAUCE_OIDC_ISSUER turns it on")
        return await serve(backend, request)
    except Exception as error:
        if serve not in _PAGES:
            raise
        return refusal(as_problem(error, request.traceparent), "Not signed in")
