"""Tests a credential: as its type knows how, or else with a GET."""

from cauce.credentials.registry import credential_types
from cauce.credentials.type import Use
from cauce.effects.http.answer import read_body
from cauce.effects.http.authorization import send_authorized
from cauce.effects.http.call import prepare
from cauce.effects.lookup import require_credential
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text

_ADVICE = "so give the test a url that answers only with this credential"


async def try_credential(name: str, url: str, context: EffectContext) -> str:
    fields = await require_credential(context, name, credential_types(), ErrorType.UNKNOWN_ERROR)
    type = credential_types()[fields["type"]]
    if type.test and not url and (shown := await type.test(Use(name, fields, context))):
        return shown
    if not (url or "baseUrl" in fields):
        raise NodeError(ErrorType.HTTP_ERROR, f"not tested: only a call can tell, {_ADVICE}")
    answer = await send_authorized(await prepare({"method": "GET", "url": url, "credential": name}, context), context)
    said, body = f"{answer.request} answered {answer.status}", read_body(answer, context.limits)
    # Slack and its like refuse with a 200.
    refused = answer.status in (401, 403) or (isinstance(body, dict) and body.get("ok") is False)
    if answer.status < 300 and not refused:
        return said
    if refused or answer.status >= 500 or answer.status == 429:
        raise NodeError(ErrorType.HTTP_ERROR, f"{said}: {to_text(body)}" if body else said)
    raise NodeError(ErrorType.HTTP_ERROR, f"{said}, which tells nothing, {_ADVICE}")
