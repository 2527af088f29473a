"""Makes the call of an `http` node, through any redirects."""

from cauce.effects.http.answer import details_of, raise_for_status, read_body, require_json
from cauce.effects.http.authorization import send_authorized
from cauce.effects.http.call import Call, prepare
from cauce.effects.http.downloads import may_be_stored, with_body_stored
from cauce.effects.http.messages import Answer
from cauce.effects.http.request import HttpRequest
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, dumps

_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10
_JSON_GROWTH = 7
"""No text takes more than six times its bytes as JSON."""


async def exchange(request: HttpRequest, context: EffectContext, *, needs_json: bool = False) -> Json:
    try:
        call = await prepare(request, context)
    except NodeError as error:
        error.refused = True
        raise
    answer = await _final_answer(call, request, context)
    output, limit_bytes = _output(answer, request, context, needs_json), context.limits.max_payload_bytes
    if _JSON_GROWTH * len(answer.body) > limit_bytes and may_be_stored(answer) and len(dumps(output)) > limit_bytes:
        return _output(await with_body_stored(answer, context), request, context, needs_json)
    return output


def _output(answer: Answer, request: HttpRequest, context: EffectContext, needs_json: bool) -> Json:
    body = read_body(answer, context.limits)
    is_page = request.get("paged", False)
    if needs_json or (is_page and not request.get("textPages")):
        require_json(answer, body, only_read=is_page or request["method"] == "GET")
    if is_page:
        url = str(answer.request).partition(" ")[2]
        return {"status": answer.status, "headers": answer.headers, "body": body, "url": url}
    if request.get("fullResponse"):
        return {"status": answer.status, "headers": answer.headers_with_cookies(), "body": body}
    return body


async def _final_answer(call: Call, request: HttpRequest, context: EffectContext) -> Answer:
    follows = request.get("followRedirects", True)
    perhaps_acted_on = False
    try:
        for _ in range(_MAX_REDIRECTS + 1):
            answer = await send_authorized(call, context)
            if not (follows and answer.status in _REDIRECTS and "location" in answer.headers):
                raise_for_status(answer, context.limits, request.get("retryOn"))
                return answer
            # A server often acts on a form, and then sends the caller to see the result.
            perhaps_acted_on |= answer.status not in (307, 308)
            call.follow(answer)
    except NodeError as error:
        error.refused &= not perhaps_acted_on
        raise
    message = f"{answer.request} still redirects after {_MAX_REDIRECTS} redirects"
    raise NodeError(ErrorType.HTTP_ERROR, message, details_of(answer, {}))
