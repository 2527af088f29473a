"""Sends a call with its credential."""

from collections.abc import Mapping

from cauce.effects.http.call import Call
from cauce.effects.http.client import send
from cauce.effects.http.messages import Answer
from cauce.effects.http.oauth import access_token, basic_authorization
from cauce.effects.http.request import encode_fields
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json


async def send_authorized(call: Call, context: EffectContext) -> Answer:
    match call.credential:
        case {"type": "bearer", "token": token}:
            request = call.outgoing({"authorization": f"Bearer {token}"})
        case {"type": "basic", "username": username, "password": password}:
            request = call.outgoing({"authorization": basic_authorization(username, password)})
        case {"type": "header", "name": name, "value": value}:
            request = call.outgoing({name.lower(): value})
        case {"type": "query", "name": name, "value": value} if value not in call.url.params.get_list(name):
            request = call.outgoing({}, encode_fields({name: value}, "credential"))
        case {"type": "oauth2"} if call.credential:
            return await _send_with_token(call, call.credential, context)
        case _:
            request = call.outgoing({})
    return await send(request, context)


async def _send_with_token(call: Call, credential: Mapping[str, Json], context: EffectContext) -> Answer:
    async def fetch(refused: str = "") -> str:
        if credential.get("grant") == "authorization_code":
            return await context.access_token(call.credential_name, refused)
        return await access_token(credential, context, refused)

    token = await fetch()
    answer = await send(call.outgoing({"authorization": f"Bearer {token}"}), context)
    if answer.status != 401:
        return answer
    # The token may have been revoked early. A 401 means that nothing was done, so asking again repeats no effect.
    return await send(call.outgoing({"authorization": f"Bearer {await fetch(token)}"}), context)
