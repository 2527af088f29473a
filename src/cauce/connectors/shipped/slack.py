"""Slack."""

from html import escape

from cauce.connectors.model import Errors, Heading
from cauce.connectors.rendering import compiled, escaped
from cauce.connectors.shipped._writing import (
    Api,
    body,
    by_cursor,
    consent,
    flag,
    integer,
    listing,
    polling,
    record,
    text,
)
from cauce.workflow.context import Context
from cauce.workflow.values import Json


def message_text(source: Json, context: Context, others: Json) -> Json:
    """Unescaped, a value could mention everyone with `<!channel>`, or hide where a link leads."""
    return escaped(source, context, lambda value: escape(value, quote=False))


def blocks(source: Json, context: Context, others: Json) -> Json:
    if isinstance(source, list):
        return [blocks(each, context, others) for each in source]
    if not isinstance(source, dict) or any("{{" in key for key in source):
        return compiled(source).render(context)
    is_marked_up = source.get("type") == "mrkdwn"
    return {
        key: (message_text if is_marked_up and key == "text" else blocks)(each, context, others)
        for key, each in source.items()
    }


_SCOPES = "chat:write channels:read channels:history channels:manage reactions:write users:read users:read.email"
_api = Api(
    Heading(
        "Slack",
        "Post and read messages, and find channels and people.",
        (
            {"type": "bearer"},
            consent("https://slack.com/oauth/v2/authorize", "https://slack.com/api/oauth.v2.access", _SCOPES),
        ),
    ),
    "https://slack.com/api",
    Errors(
        ok="ok",
        reason="error",
        code="error",
        passing=("ratelimited", "rate_limited", "service_unavailable"),
        unsure=("internal_error", "fatal_error", "request_timeout"),
    ),
)
# Without a charset, each answer carries a warning.
_JSON = "application/json; charset=utf-8"
_CHANNEL = {"channel!": text("The channel's id, such as C0123456789.")}
_TS = {"ts!": text("The message's ts.")}
_CONTENT = {
    "text": text("Templates in it are escaped, unless inside raw(). Write a mention as <@{{id}}>."),
    "blocks": listing(record(), "Block Kit. Templates in its mrkdwn texts are escaped."),
}
_ESCAPES = {"text": message_text, "blocks": blocks}
_PAGE = {"limit": integer("How many on a page."), "cursor": text()}
_MORE = {"response_metadata": {"next_cursor": ""}}
_NEXT = "response_metadata.next_cursor"
_MESSAGE = {"type": "", "ts": "", "user": "", "text": "", "thread_ts": ""}
_CONVERSATION = {"id": "", "name": "", "is_private": False, "is_archived": False}
_USER = {"id": "", "name": "", "real_name": "", "is_bot": False, "profile": {"email": "", "display_name": ""}}

_api.add(
    "postMessage",
    "POST /chat.postMessage",
    "Send a message to a channel, a thread or a person",
    body=body(
        {
            "channel!": text("A channel's id or name, or a person's id."),
            **_CONTENT,
            "thread_ts": text("The ts of the message to reply to."),
            "reply_broadcast": flag(),
            "unfurl_links": flag(),
            "username": text(),
            "icon_emoji": text(),
        },
        _ESCAPES,
        media_type=_JSON,
    ),
    answer={"channel": "", "ts": "", "message": _MESSAGE},
)
_api.add(
    "updateMessage",
    "POST /chat.update",
    "Change a message",
    body=body(_CHANNEL | _TS | _CONTENT, _ESCAPES, media_type=_JSON),
    answer={"channel": "", "ts": "", "text": ""},
)
_api.add("deleteMessage", "POST /chat.delete", "Delete a message", body=body(_CHANNEL | _TS, media_type=_JSON))
_api.add(
    "addReaction",
    "POST /reactions.add",
    "React to a message with an emoji",
    body=body(_CHANNEL | {"timestamp!": text("The message's ts."), "name!": text("Such as eyes.")}, media_type=_JSON),
)
_api.add(
    "listMessages",
    "GET /conversations.history",
    "List a channel's messages, newest first",
    _CHANNEL | {"oldest": text("Only those after this ts."), "latest": text("Only those before this ts.")} | _PAGE,
    answer={"messages": [_MESSAGE]} | _MORE,
    paginate=by_cursor("messages", "cursor", _NEXT),
    poll=polling(
        "{{ts}}", {"params": {"oldest": "{{_cursor ?? toUnix(now()) - 86400}}"}, "paginate": True}, cursor="{{ts}}"
    ),
)
_api.add(
    "listReplies",
    "GET /conversations.replies",
    "List the messages of a thread",
    _CHANNEL | _TS | _PAGE,
    answer={"messages": [_MESSAGE]} | _MORE,
    paginate=by_cursor("messages", "cursor", _NEXT),
)
_api.add(
    "listChannels",
    "GET /conversations.list",
    "List the channels",
    {"types": text("Such as public_channel,private_channel."), "exclude_archived": flag()} | _PAGE,
    answer={"channels": [_CONVERSATION]} | _MORE,
    paginate=by_cursor("channels", "cursor", _NEXT),
)
_api.add(
    "createChannel",
    "POST /conversations.create",
    "Create a channel",
    body=body({"name!": text(), "is_private": flag()}, media_type=_JSON),
    answer={"channel": _CONVERSATION},
)
_api.add(
    "inviteToChannel",
    "POST /conversations.invite",
    "Invite people to a channel",
    body=body(_CHANNEL | {"users!": text("Their ids, with commas between them.")}, media_type=_JSON),
    answer={"channel": _CONVERSATION},
)
_api.add(
    "listUsers",
    "GET /users.list",
    "List the people",
    _PAGE,
    answer={"members": [_USER]} | _MORE,
    paginate=by_cursor("members", "cursor", _NEXT),
)
_api.add("getUser", "GET /users.info", "Get a person by id", {"user!": text()}, answer={"user": _USER})
_api.add(
    "findUser", "GET /users.lookupByEmail", "Find a person by mail address", {"email!": text()}, None, {"user": _USER}
)

CONNECTOR = _api.connector()
