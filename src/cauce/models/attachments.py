"""The files that go with a prompt."""

import base64
from typing import Literal, NamedTuple

from cauce.effects.files import BINARY, File, is_file, parse_content_type
from cauce.effects.media import read_text
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_PDF = "application/pdf"


class Attachment(NamedTuple):
    kind: Literal["image", "pdf", "text"]
    filename: str
    media_type: str
    content: str
    """In base64, unless it is text."""


def checked_files(value: Json) -> list[Json]:
    files = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    for each in files:
        if not is_file(each):
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"files: expected a file, found {show(each)}")
    return files


def text_of(file: File) -> str | None:
    """Browsers and curl send a type that they do not know, such as Markdown, as plain bytes."""
    unlabelled = file.content_type == BINARY and file.filename.lower().endswith((".md", ".txt", ".rst", ".csv"))
    return read_text(file.content, "text/plain" if unlabelled else file.content_type)


def attachment_of(file: File) -> Attachment:
    media_type = parse_content_type(file.content_type)[0]
    if media_type == _PDF or media_type in _IMAGES:
        encoded = base64.b64encode(file.content).decode()
        return Attachment("pdf" if media_type == _PDF else "image", file.filename, media_type, encoded)
    if (text := text_of(file)) is None:
        message = f"files: {show(file.filename)} is {media_type}; a model takes JPEG, PNG, GIF, WebP, PDF or text"
        raise NodeError(ErrorType.MODEL_ERROR, message, refused=True)
    return Attachment("text", file.filename, media_type, f"The file {file.filename}:\n{text}")
