"""The page to which a provider sends a user back."""

from cauce.gateway.backend import Backend
from cauce.gateway.consent import CALLBACK_PATH, redeem
from cauce.gateway.pages.rendering import notice, refusal
from cauce.gateway.problems import Problem, as_problem
from cauce.gateway.web.exchange import Request, Response, method_not_allowed


async def serve_callback(backend: Backend, request: Request) -> Response:
    if request.path != CALLBACK_PATH:
        raise Problem(404, "there is nothing at this address")
    request.route = CALLBACK_PATH
    if request.method != "GET":
        raise method_not_allowed(("GET",))
    try:
        name = await redeem(backend, dict(request.query))
    except Exception as error:
        return refusal(as_problem(error), "Not connected")
    return notice(200, "Connected", f"The credential “{name}” is ready. You can close this page.")
