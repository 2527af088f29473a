"""Takes a multipart body apart, as it arrives."""

from typing import NamedTuple

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import MAX_FIELDS

MULTIPART = "multipart/form-data"

_MAX_HEAD_BYTES = 64 * 1024


class Head(NamedTuple):
    name: bytes
    filename: bytes | None
    disposition: bytes
    content_type: str


class Multipart:
    def __init__(self, content_type: str) -> None:
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise Problem(400, "the multipart Content-Type names no boundary")
        self._found: list[Head | bytes] = []
        self._headers: dict[bytes, bytes] = {}
        self._name, self._value = bytearray(), bytearray()
        self._parts = self._head_bytes = 0
        self._complete = False
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, start, end: self._add(self._name, data[start:end]),
                    "on_header_value": lambda data, start, end: self._add(self._value, data[start:end]),
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._end_head,
                    "on_part_data": lambda data, start, end: self._found.append(bytes(data[start:end])),
                    "on_end": self._end,
                },
            )
        except FormParserError as error:
            raise _malformed(error) from None

    def feed(self, chunk: bytes) -> list[Head | bytes]:
        """Each part's head is followed by its content, in any number of pieces."""
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise _malformed(error) from None
        found, self._found = self._found, []
        return found

    def check_complete(self) -> None:
        if not self._complete:
            raise Problem(400, "the multipart body ends before its closing boundary")

    def _add(self, text: bytearray, more: bytes) -> None:
        self._head_bytes += len(more)
        if self._head_bytes > _MAX_HEAD_BYTES:
            raise Problem(413, f"the headers of a part of the multipart body exceed {_MAX_HEAD_BYTES:,} bytes")
        text += more

    def _end_header(self) -> None:
        self._headers[bytes(self._name).lower()] = bytes(self._value)
        self._name.clear()
        self._value.clear()

    def _end_head(self) -> None:
        headers, self._headers, self._head_bytes = self._headers, {}, 0
        options = parse_options_header(disposition := headers.get(b"content-disposition", b""))[1]
        if b"name" not in options:
            raise Problem(400, "a part of the multipart body has no name")
        self._parts += 1
        if self._parts > MAX_FIELDS:
            raise Problem(413, f"the multipart body has more than {MAX_FIELDS:,} parts")
        content_type = headers.get(b"content-type", b"").decode("latin-1")
        self._found.append(Head(options[b"name"], options.get(b"filename"), disposition, content_type))

    def _end(self) -> None:
        self._complete = True


def _malformed(error: FormParserError) -> Problem:
    return Problem(400, f"the multipart body is malformed: {error}")
