"""Builds a mail from the request of a `sendmail` node."""

import hashlib
import re
from email import policy
from email.errors import NonASCIILocalPartDefect, ObsoleteHeaderDefect
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate

from cauce.effects.files import BINARY, File, one_line, parse_content_type
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json

_HARMLESS = (NonASCIILocalPartDefect, ObsoleteHeaderDefect)
_MAX_ADDRESS_CHARS = 20_000
"""The parser is slow, and few servers take more than 100 recipients."""
_ATTACHABLE = re.compile(r"(?!multipart/|message/)[a-z0-9.+-]+/[a-z0-9.+_-]+")
"""MIME does not allow base64 for its two container types."""


def parse_addresses(value: Json, place: str) -> list[Address]:
    """Read a list, or text with commas between the addresses."""
    addresses: list[Address] = []
    items = value if isinstance(value, list) else [value]
    if len(str(items)) > _MAX_ADDRESS_CHARS:
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{place}: more than {_MAX_ADDRESS_CHARS:,} characters of addresses")
    for item in items:
        if item is not None and not isinstance(item, str):
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: expected mail addresses as text, or a list of them")
        if text := one_line((item or "").strip().strip(", "), place):
            addresses += _parse(text, place)
    return addresses


def build_message(request: Json, sender: Address, idempotency_key: str) -> EmailMessage:
    """It has no Bcc header: those recipients are only on the envelope."""
    # Seven-bit, since not every server takes more.
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    message["From"] = sender
    for header, key in (("To", "to"), ("Cc", "cc"), ("Reply-To", "replyTo")):
        if addresses := parse_addresses(request.get(key), key):
            message[header] = addresses
    message["Subject"] = _inert(request.get("subject", ""))
    message["Date"] = formatdate(usegmt=True)
    # The same on every attempt, so that a receiver can drop a mail that a crash made us send twice.
    digest = hashlib.sha256(idempotency_key.encode()).hexdigest()[:32]
    message["Message-ID"] = f"<{digest}@{sender.domain}>"
    if "body" in request:
        message.set_content(request["body"])
        if "html" in request:
            message.add_alternative(request["html"], subtype="html")
    else:
        message.set_content(request["html"], subtype="html")
    for attachment in request.get("attachments", ()):
        _attach(message, File.from_json(attachment, "attachments"))
    return message


def _parse(text: str, place: str) -> list[Address]:
    try:
        header = policy.default.header_factory("To", text)
        if all(isinstance(defect, _HARMLESS) for defect in header.defects):
            return [_deliverable(address, place) for address in header.addresses]
    except (ValueError, IndexError, AttributeError, TypeError, RecursionError):
        pass  # The standard parser raises all of these on malformed text.
    raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: expected mail addresses, found {text[:200]!r}")


def _deliverable(address: Address, place: str) -> Address:
    one_line(str(address), place)  # An encoded word may have hidden a line break.
    return Address(_inert(address.display_name), address.username, address.domain.encode("idna").decode())


def _inert(text: str) -> str:
    """`email` decodes `=?…?=` in what it is given, line breaks included. An invisible joiner keeps it plain text."""
    return text.replace("=?", "=\u2060?")


def _attach(message: EmailMessage, file: File) -> None:
    media_type, charset = parse_content_type(file.content_type)
    if not _ATTACHABLE.fullmatch(media_type):
        media_type = BINARY
    maintype, _, subtype = media_type.partition("/")
    params = {"charset": _inert(charset)} if charset else {}
    message.add_attachment(file.content, maintype, subtype, filename=_inert(file.filename), params=params)
