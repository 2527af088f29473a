"""Sends a call with its credential."""

from collections.abc import Awaitable, Callable

from cauce.credentials.registry import credential_types
from cauce.credentials.type import Proof, Unsigned, Use
from cauce.effects.http.call import Call
from cauce.effects.http.client import send
from cauce.effects.http.messages import Answer, Outgoing, Streamed
from cauce.workflow.module import EffectContext

Send = Callable[[Outgoing, EffectContext], Awaitable[Answer]]


async def send_authorized(call: Call, context: EffectContext, send: Send = send) -> Answer:
    if call.credential is None:
        return await send(call.outgoing(Proof()), context)
    authorize = credential_types()[call.credential["type"]].authorize
    assert authorize is not None
    use = Use(call.credential_name, call.credential, context)
    content, stream = (None, call.content.chunks) if isinstance(call.content, Streamed) else (call.content, None)
    request = Unsigned(call.method, str(call.url), call.headers, content, stream=stream)
    answer = await send(call.outgoing(proof := await authorize(use, request)), context)
    if answer.status != 401 or not proof.token:
        return answer
    # A 401 means that nothing was done, so asking again repeats no effect.
    return await send(call.outgoing(await authorize(use, request._replace(refused=proof.token))), context)
