"""Makes an `api` node's call: as `http` does, but with the operation's adapter and its way to tell of errors."""

from collections.abc import AsyncIterator
from functools import partial

import msgspec

from cauce.connectors.hooks import Adapter, hook
from cauce.connectors.model import Errors
from cauce.connectors.request import ApiRequest
from cauce.effects.http.exchange import exchange
from cauce.effects.stored import store_file, store_rows
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import DAY_S
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps


async def call(request: ApiRequest, context: EffectContext) -> Json:
    last = {"status": 204, "headers": {}}
    send = partial(_send, context, last)
    if stores_last := "stream" in request and _reads_fields(request):
        request = request.copy()
        del request["stream"]
    if "adapter" in request:
        adapter: Adapter = hook(request["adapter"])
        try:
            body = await adapter(request, send, context)
        except NodeError as error:
            # An adapter finds fault with a node's values before it sends them.
            error.refused |= error.type == ErrorType.TEMPLATE_ERROR
            raise
    else:
        body = await send(request)
    if stores_last:
        body = await _stored(body, context)
    return last | {"body": body} if request.get("fullResponse") or request.get("paged") else body


def _reads_fields(request: ApiRequest) -> bool:
    return "adapter" in request or bool(msgspec.convert(request.get("errors", {}), Errors).ok)


async def _stored(body: Json, context: EffectContext) -> Json:
    if isinstance(body, list):
        return await store_rows(body, context)

    async def content() -> AsyncIterator[bytes]:
        yield dumps(body)

    return await store_file(content(), "answer.json", "application/json", context)


async def _send(context: EffectContext, last: dict[str, Json], request: ApiRequest) -> Json:
    errors = msgspec.convert(request.get("errors", {}), Errors)
    in_full: ApiRequest = {**request, "fullResponse": True}
    try:
        answer = await exchange(in_full, context, needs_json=_reads_fields(request))
    except NodeError as error:
        if isinstance(error.details, dict):
            _explain(error, errors, request)
        raise
    if errors.ok and _at(answer["body"], errors.ok) is False:
        headers = {name: value for name, value in answer["headers"].items() if name != "set-cookie"}
        message = f"{request['method']} {request['url'].partition('?')[0]} failed"
        failure = NodeError(ErrorType.HTTP_ERROR, message, answer | {"headers": headers}, refused=True)
        _explain(failure, errors, request)
        raise failure
    last.update(answer)
    return answer["body"]


def _explain(error: NodeError, errors: Errors, request: ApiRequest) -> None:
    body = error.details.get("body")
    if reason := _at(body, errors.reason):
        error.message += f": {to_text(reason)}"
    code = _at(body, errors.code)
    if code in errors.passing + errors.unsure and "retryOn" not in request:
        error.retryable = True
    if code in errors.unsure:
        error.refused = False
    if type(wait_s := _at(body, errors.wait_seconds)) in (int, float):
        error.retry_after_ms = max(error.retry_after_ms, int(1000 * min(wait_s, DAY_S)))


def _at(value: Json, path: str) -> Json:
    for key in path.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value[:1])}
        value = value.get(key) if key and isinstance(value, dict) else None
    return value
