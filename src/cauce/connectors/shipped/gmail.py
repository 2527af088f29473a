"""Gmail. Mails are written as for `sendmail`, and read into the same fields."""

import base64
import hashlib
import re
from email import message_from_bytes, policy
from email.message import Message
from typing import Any

from cauce.connectors.hooks import Send
from cauce.connectors.rendering import compiled
from cauce.connectors.request import ApiRequest
from cauce.connectors.shipped._google import by_page_token, google_api
from cauce.connectors.shipped._writing import anything, body, flag, integer, listing, polling, text
from cauce.effects.files import File, one_line
from cauce.effects.mail.addresses import parse_addresses
from cauce.effects.mail.headers import address_header, text_header
from cauce.effects.mail.message import mime_body
from cauce.effects.mail.rendering import render_addresses
from cauce.effects.stored import Loader
from cauce.effects.text import decode_text
from cauce.effects.threads import off_loop
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import Escape, to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show, suggest

_ADDRESSES = {"from": "From", "to": "To", "cc": "Cc", "bcc": "Bcc", "replyTo": "Reply-To"}
_FIELDS = {
    "to": anything("Recipients: a list, or text with commas between them."),
    "cc": anything(),
    "bcc": anything(),
    "from": anything("An alias of the account, if not its own address."),
    "replyTo": anything(),
    "subject": text(),
    "body": text("The plain text."),
    "html": text("The HTML version. Its templates are escaped, unless inside raw()."),
    "attachments": anything("A file, or a list of files.", format="binary"),
    "threadId": text("For a reply: the threadId of the mail that it answers."),
    "inReplyTo": text("For a reply: the messageId of the mail that it answers."),
}


def addresses(source: Json, context: Context, others: Json) -> Json:
    return render_addresses(compiled(source), context, "body")


def html(source: Json, context: Context, others: Json) -> Json:
    return source and compiled(source).render_text(context, Escape.HTML)


async def send_mail(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    message = await _message(request["body"], context, needs_recipient=True)
    return await send({**request, "body": message})


async def create_draft(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    message = await _message(request["body"], context, needs_recipient=False)
    return await send({**request, "body": {"message": message}})


async def get_message(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    answer = await send(request)
    mail = await off_loop(_read, base64.urlsafe_b64decode(answer["raw"] + "=="))
    return (
        {key: answer.get(key) for key in ("id", "threadId", "snippet")}
        | {"labelIds": answer.get("labelIds", [])}
        | mail
    )


async def _message(given: Json, context: EffectContext, needs_recipient: bool) -> Json:
    if not isinstance(given, dict):
        raise NodeError(
            ErrorType.TEMPLATE_ERROR, f"body: expected an object with to, subject and body, found {show(given)}"
        )
    if unknown := sorted(given.keys() - _FIELDS.keys()):
        raise NodeError(
            ErrorType.TEMPLATE_ERROR, f"body: unknown field {show(unknown[0])}{suggest(unknown[0], _FIELDS)}"
        )
    loader, files = Loader(context), given.get("attachments") or []
    loaded = [await loader.load(each, "body.attachments") for each in (files if isinstance(files, list) else [files])]
    return await off_loop(_written, given | {"attachments": loaded}, context.idempotency_key, needs_recipient)


def _written(given: Json, idempotency_key: str, needs_recipient: bool) -> Json:
    fields = {key: value for key, value in given.items() if value is not None}
    people = {key: parse_addresses(fields.get(key), f"body.{key}") for key in _ADDRESSES}
    if needs_recipient and not (people["to"] or people["cc"] or people["bcc"]):
        raise NodeError(ErrorType.TEMPLATE_ERROR, "body: expected a recipient in to, cc or bcc")
    texts = {key: to_text(fields[key]) for key in ("body", "html") if key in fields} or {"body": ""}
    subject = one_line(to_text(fields.get("subject", "")).strip(), "body.subject")
    fields |= texts
    # Gmail fills in From, and has no envelope: it takes Bcc out before it delivers.
    head = "".join(address_header(_ADDRESSES[key], each) for key, each in people.items() if each)
    head += text_header("Subject", subject)
    head += f"Message-ID: <{hashlib.sha256(idempotency_key.encode()).hexdigest()[:32]}@mail.gmail.com>\r\n"
    if answered := fields.get("inReplyTo"):
        head += "".join(f"{name}: {_message_id(answered)}\r\n" for name in ("In-Reply-To", "References"))
    thread = {"threadId": fields["threadId"]} if fields.get("threadId") else {}
    return {"raw": base64.urlsafe_b64encode(head.encode() + mime_body(fields).as_bytes()).decode()} | thread


def _message_id(value: Json) -> str:
    bare = to_text(value).strip().removeprefix("<").removesuffix(">")
    if not re.fullmatch(r"[!-;=?-~]{1,900}", bare):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"body.inReplyTo: expected one message id, found {show(value)}")
    return f"<{bare}>"


def _read(raw: bytes) -> dict[str, Json]:
    # The strict parser raises on many headers that strangers send, so each is read apart, as plain text.
    mail = message_from_bytes(raw)
    headers = {name.lower(): value for name, value in reversed(list(mail.raw_items()))}
    names = _ADDRESSES | {"subject": "Subject", "date": "Date", "messageId": "Message-ID"}
    found: dict[str, Any] = {key: _header(headers.get(name.lower(), "")) for key, name in names.items()}
    found |= {"body": "", "html": "", "attachments": []}
    for part in _leaves(mail):
        content = _content(part)
        key = {"text/plain": "body", "text/html": "html"}.get(part.get_content_type())
        if key and not part.get_filename() and part.get_content_disposition() != "attachment":
            found[key] += decode_text(content, part.get_content_charset(), "replace")
        else:
            filename = _header(part.get_filename("attachment"))
            found["attachments"].append(File(filename, part.get_content_type(), content).to_json())
    return found


def _leaves(part: Message) -> list[Message]:
    """A mail that is attached to another stays whole."""
    children = part.get_payload()
    if part.get_content_maintype() != "multipart" or not isinstance(children, list):
        return [part]
    return [leaf for child in children if isinstance(child, Message) for leaf in _leaves(child)]


def _content(part: Any) -> bytes:
    return b"".join(map(bytes, part.get_payload())) if part.is_multipart() else part.get_payload(decode=True) or b""


def _header(value: str) -> str:
    unfolded = " ".join(decode_text(value.encode(errors="surrogateescape"), None, "replace").split())
    return str(policy.default.header_factory("Subject", unfolded))


_api = google_api(
    "Gmail", "Send, read and label mail.", "https://gmail.googleapis.com/gmail/v1/users/me", "gmail.modify"
)
_MAIL = body(_FIELDS, {"html": html} | dict.fromkeys(_ADDRESSES, addresses), closed=True)
_ID = {"id": text("The message's id.")}
_FILED = {"id": "", "threadId": "", "labelIds": [""]}
_READ = dict.fromkeys((*_ADDRESSES, "subject", "date", "messageId", "snippet", "body", "html"), "")

_api.add("sendMail", "POST /messages/send", "Send a mail, or reply to one", None, _MAIL, _FILED, send_mail)
_api.add("createDraft", "POST /drafts", "Write a draft", None, _MAIL, {"id": "", "message": _FILED}, create_draft)
_api.add(
    "listMessages",
    "GET /messages",
    "Search for mails, and get their ids",
    {
        "q": text("As in Gmail's search box, such as is:unread from:ana."),
        "labelIds": listing(text()),
        "includeSpamTrash": flag(),
        "maxResults": integer("Up to 500 on a page."),
        "pageToken": text(),
    },
    answer={"messages": [{"id": "", "threadId": ""}], "nextPageToken": ""},
    paginate=by_page_token("messages"),
    poll=polling("{{id}}", {"params": {"q": "in:inbox newer_than:3d", "maxResults": 500}, "paginate": True}),
)
_api.add(
    "getMessage",
    "GET /messages/{id}?format=raw",
    "Get a mail with its text and attachments",
    _ID,
    answer=_FILED | _READ | {"attachments": [{"filename": "", "contentType": "", "base64": ""}]},
    adapter=get_message,
)
_api.add(
    "labelMessage",
    "POST /messages/{id}/modify",
    "Add or remove labels, archive, or mark as read",
    _ID,
    body({"addLabelIds": listing(text()), "removeLabelIds": listing(text(), "UNREAD marks as read; INBOX archives.")}),
    _FILED,
)
_api.add("trashMessage", "POST /messages/{id}/trash", "Move a mail to the bin", _ID, answer=_FILED)
_api.add("listLabels", "GET /labels", "List the labels", answer={"labels": [{"id": "", "name": "", "type": ""}]})

CONNECTOR = _api.connector()
