"""Builds a mail from the request of a `sendmail` node."""

import hashlib
import re
from email import policy
from email.message import EmailMessage, Message
from email.utils import collapse_rfc2231_value, formatdate
from typing import NamedTuple

from cauce.effects.files import BINARY, File, last_content_type, parse_content_type
from cauce.effects.mail.addresses import parse_addresses
from cauce.effects.mail.headers import address_header, text_header
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json

_ATTACHABLE = re.compile(r"(?!multipart/|message/)[a-z0-9.+-]+/[a-z0-9.+_-]+")
"""MIME does not allow base64 for its two container types."""
_PARAMETER_NAME = re.compile(r"[a-z0-9_.-]{1,40}")
_MAX_LABEL_CHARS = 2_000


class Mail(NamedTuple):
    sender: str
    recipients: list[str]
    message_id: str
    content: bytes
    """Its lines end in CRLF. It has no Bcc header: those recipients are only on the envelope."""
    needs_utf8: bool
    """An address has letters beyond ASCII before its @, for which there is no encoding."""


def build_mail(request: Json, default_sender: str | None, idempotency_key: str) -> Mail:
    senders = parse_addresses(request.get("from") or default_sender, "from")
    if len(senders) != 1:
        raise NodeError(ErrorType.MAIL_ERROR, "the mail needs one sender: set `from` on the node or on its credential")
    to, cc, bcc, reply_to = (parse_addresses(request.get(key), key) for key in ("to", "cc", "bcc", "replyTo"))
    if not (recipients := list(dict.fromkeys(address.addr_spec for address in to + cc + bcc))):
        raise NodeError(ErrorType.MAIL_ERROR, "the mail has no recipient: `to`, `cc` and `bcc` are all empty")
    # The same on every attempt, so that a receiver can drop a mail that a crash made us send twice.
    message_id = f"<{hashlib.sha256(idempotency_key.encode()).hexdigest()[:32]}@{senders[0].domain}>"
    parties = {"From": senders, "To": to, "Cc": cc, "Reply-To": reply_to}
    head = "".join(address_header(name, addresses) for name, addresses in parties.items() if addresses)
    head += text_header("Subject", request.get("subject", ""))
    head += f"Date: {formatdate(usegmt=True)}\r\nMessage-ID: {message_id}\r\n"
    needs_utf8 = not all(map(str.isascii, [head, *recipients]))
    return Mail(senders[0].addr_spec, recipients, message_id, head.encode() + mime_body(request).as_bytes(), needs_utf8)


def mime_body(request: Json) -> EmailMessage:
    # Seven-bit, since not every server takes more.
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    if "body" in request:
        message.set_content(request["body"])
        if "html" in request:
            message.add_alternative(request["html"], subtype="html")
    else:
        message.set_content(request["html"], subtype="html")
    for attachment in request.get("attachments", ()):
        _attach(message, attachment if isinstance(attachment, File) else File.from_json(attachment, "attachments"))
    return message


def _attach(message: EmailMessage, file: File) -> None:
    if max(len(file.filename), len(file.content_type)) > _MAX_LABEL_CHARS:
        raise NodeError(
            ErrorType.LIMIT_EXCEEDED, f"attachments: a name or a type has more than {_MAX_LABEL_CHARS:,} characters"
        )
    media_type = parse_content_type(file.content_type)[0]
    maintype, _, subtype = (media_type if _ATTACHABLE.fullmatch(media_type) else BINARY).partition("/")
    parameters = _parameters(file.content_type)
    message.add_attachment(file.content, maintype, subtype, filename=_inert(file.filename), params=parameters)


def _parameters(content_type: str) -> dict[str, str]:
    """Such as a calendar's `method`, without which it is no invitation. `name` would compete with the file's own."""
    header = Message()
    header["Content-Type"] = last_content_type(content_type)
    try:
        given = {name.lower(): collapse_rfc2231_value(value) for name, value in header.get_params([])[1:]}
    except (TypeError, ValueError):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"attachments: the type {content_type!r} is malformed") from None
    return {
        name: _inert(value)
        for name, value in given.items()
        if _PARAMETER_NAME.fullmatch(name) and name != "name" and value and value.isprintable()
    }


def _inert(text: str) -> str:
    """`email` decodes `=?…?=` in what it is given, line breaks included. An invisible joiner keeps it plain text."""
    return text.replace("=?", "=\u2060?")
