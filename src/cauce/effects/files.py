"""Files as they travel through a run: whole, with their `base64`, or by the `id` under which they are stored."""

import base64
import mimetypes
import re
from contextlib import suppress
from email.message import Message
from functools import cache, lru_cache
from typing import NamedTuple, Self
from urllib.parse import quote

from cauce.effects.text import decode_text
from cauce.file_store.api import Description
from cauce.file_store.ids import is_id
from cauce.workflow.datasets import Dataset
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json

BINARY = "application/octet-stream"

_OFFICE = "application/vnd.openxmlformats-officedocument"
_MORE_TYPES = {
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".gz": "application/gzip",
    ".jsonl": "application/jsonl",
    ".md": "text/markdown",
    ".webp": "image/webp",
}
_BEFORE_NEXT_TYPE = re.compile(r",\s*(?=[\w.+-]+/[\w.+-]+\s*(?:[;,]|$))")


class File(NamedTuple):
    filename: str
    content_type: str
    content: bytes

    @classmethod
    def from_json(cls, value: Json, place: str) -> Self:
        """`place` is the config key that gave the value, for the error."""
        if Dataset.of(value):
            message = f"{place}: expected a file, found a dataset; make one of it with `csv`, `spreadsheet` or `jsonl`"
            raise NodeError(ErrorType.TEMPLATE_ERROR, message)
        if not is_file(value) or is_stored(value):
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: expected a file, {{filename, contentType, base64}}")
        try:
            content = base64.b64decode("".join(value["base64"].split()), validate=True)
        except ValueError as error:
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: the file's base64 is not valid ({error})") from None
        return cls(*labels_of(value, place), content)

    def to_json(self) -> Json:
        encoded = base64.b64encode(self.content).decode()
        return {"filename": self.filename, "contentType": self.content_type, "base64": encoded}


class StoredFile(NamedTuple):
    filename: str
    content_type: str
    size: int
    id: str

    @classmethod
    def of(cls, id: str, description: Description) -> Self:
        return cls(description.filename, description.content_type, description.size, id)

    def to_json(self) -> Json:
        return {"filename": self.filename, "contentType": self.content_type, "size": self.size, "id": self.id}


def is_file(value: Json) -> bool:
    """Of either form."""
    return isinstance(value, dict) and (isinstance(value.get("base64"), str) or is_id(value.get("id")))


def is_stored(value: Json) -> bool:
    return isinstance(value, dict) and is_id(value.get("id")) and not isinstance(value.get("base64"), str)


def labels_of(value: Json, place: str) -> tuple[str, str]:
    """A file's name and type, which a workflow may have changed."""
    filename = " ".join(str(value.get("filename") or "file").splitlines())
    return filename, one_line(str(value.get("contentType") or BINARY), f"{place}.contentType")


def type_by_name(filename: str) -> str:
    """The same on every machine."""
    suffix = f".{filename.rpartition('.')[2].lower()}"
    return _MORE_TYPES.get(suffix) or _usual_types().get(suffix, BINARY)


@cache
def _usual_types() -> dict[str, str]:
    return mimetypes.MimeTypes().types_map[True]


def as_attachment(filename: str) -> str:
    """A Content-Disposition that keeps a browser from opening the file as one of the site's pages."""
    return f"attachment; filename*=UTF-8''{quote(filename, safe='')}"


def one_line(text: str, place: str) -> str:
    """Text that is about to go in a header, where a line break would begin another."""
    if not text.isprintable() and ("\0" in text or text.splitlines() != [text]):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: a header cannot hold a line break or a NUL")
    return text


def filename_in(disposition: str) -> str:
    """The name in a Content-Disposition. `filename*` comes before `filename`, which is then only its ASCII stand-in."""
    message = Message()
    message["Content-Disposition"] = disposition
    try:
        parameters = message.get_params([], "Content-Disposition")
    except (TypeError, ValueError):  # It fails on a name in pieces that are wrongly numbered.
        return ""
    for key, value in parameters:
        if key.lower() == "filename" and isinstance(value, tuple) and value[2]:
            # Some servers leave the name's own letters unescaped.
            with suppress(UnicodeError):
                return decode_text(value[2].encode("latin-1"), value[0])
    return message.get_filename("")


def encode_text(text: str, content_type: str) -> bytes:
    """A body in the charset that its type declares."""
    charset = parse_content_type(content_type)[1] or "utf-8"
    try:
        return text.encode(charset)
    except (LookupError, ValueError) as error:
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"body: cannot be written as {charset}: {error}") from None


def last_content_type(header: str) -> str:
    """Of a header that was sent twice, the last counts."""
    return _BEFORE_NEXT_TYPE.split(header)[-1]


@lru_cache(maxsize=256)
def parse_content_type(header: str) -> tuple[str, str | None]:
    """The media type in lower case, and the declared charset."""
    header = last_content_type(header)
    message = Message()
    message["Content-Type"] = header
    return header.partition(";")[0].strip().lower(), message.get_content_charset()
