"""Telegram's Bot API. The token is part of the address, so the credential is of the type `url`."""

import re
from html import escape

from cauce.connectors.model import Errors, Heading
from cauce.connectors.rendering import escaped
from cauce.connectors.shipped._writing import Api, anything, body, choice, file, flag, integer, polling, record, text
from cauce.workflow.context import Context
from cauce.workflow.values import Json

_SPECIAL_IN_MARKDOWN = re.compile(r"[_*\[\]()~`>#+\-=|{}.!\\]")


def message_text(source: Json, context: Context, others: Json) -> Json:
    match str(others.get("parse_mode")).lower():
        case "html":
            return escaped(source, context, escape)
        case "markdownv2":
            return escaped(source, context, lambda value: _SPECIAL_IN_MARKDOWN.sub(r"\\\g<0>", value))
    return escaped(source, context, str)


_api = Api(
    Heading(
        "Telegram",
        "Send and receive a bot's messages. Add the bot's token to the end of the credential's address.",
        ({"type": "url", "url": "https://api.telegram.org/bot"},),
    ),
    "",
    Errors(ok="ok", reason="description", wait_seconds="parameters.retry_after"),
)
_CHAT = {"chat_id!": anything("A chat's id, or a channel's @name.", type=["string", "integer"])}
_MESSAGE_ID = {"message_id!": integer()}
_FORMAT = {
    "parse_mode": choice("HTML MarkdownV2", "Templates are escaped for it, unless inside raw()."),
    "reply_markup": record(None, "Buttons, such as {inline_keyboard: [[{text: Yes, callback_data: y}]]}."),
}
_SENDING = _FORMAT | {"reply_to_message_id": integer(), "disable_notification": flag()}
_MESSAGE = {
    "message_id": 0,
    "date": 0,
    "text": "",
    "chat": {"id": 0, "type": ""},
    "from": {"id": 0, "first_name": "", "username": ""},
}
_SENT = {"result": _MESSAGE}

_api.add(
    "sendMessage",
    "POST /sendMessage",
    "Send a message",
    body=body(_CHAT | {"text!": text()} | _SENDING, {"text": message_text}),
    answer=_SENT,
)
for _kind in ("photo", "document"):
    _api.add(
        f"send{_kind.title()}",
        f"POST /send{_kind.title()}",
        f"Send a {_kind}",
        body=body(
            _CHAT | {f"{_kind}!": file("A file, a URL or a file_id."), "caption": text()} | _SENDING,
            {"caption": message_text},
            encoding="multipart",
        ),
        answer=_SENT,
    )
_api.add(
    "editMessageText",
    "POST /editMessageText",
    "Change a message",
    body=body(_CHAT | _MESSAGE_ID | {"text!": text()} | _FORMAT, {"text": message_text}),
    answer=_SENT,
)
_api.add("deleteMessage", "POST /deleteMessage", "Delete a message", body=body(_CHAT | _MESSAGE_ID))
_api.add(
    "answerCallbackQuery",
    "POST /answerCallbackQuery",
    "Answer the press of a button",
    body=body({"callback_query_id!": text(), "text": text(), "show_alert": flag()}),
)
_api.add(
    "getUpdates",
    "POST /getUpdates",
    "Get new messages and presses of buttons",
    body=body({"offset": integer("Those before this update_id are dropped for good."), "limit": integer()}),
    answer={"result": [{"update_id": 0, "message": _MESSAGE, "callback_query": {"id": "", "data": ""}}]},
    poll=polling(
        "{{update_id}}",
        {"body": {"offset": "{{_cursor == null ? 0 : _cursor + 1}}"}},
        every="5s",
        items="{{result}}",
        cursor="{{update_id}}",
    ),
)
_api.add("getMe", "POST /getMe", "Get the bot's own name", answer={"result": {"id": 0, "username": ""}})

CONNECTOR = _api.connector()
