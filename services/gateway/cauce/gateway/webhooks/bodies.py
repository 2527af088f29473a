"""A run's data, from a webhook's query and body."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from cauce.effects.files import BINARY, File, filename_in, parse_content_type
from cauce.effects.media import is_json_type, read_text
from cauce.effects.text import decode_text, is_charset
from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import FORM, MAX_FIELDS, json_body, parse_form
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, encode_payload

_MULTIPART = "multipart/form-data"


def collect(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """Repeated keys become lists."""
    lists: dict[str, list[Json]] = {}
    for key, value in pairs:
        lists.setdefault(key, []).append(value)
    return {key: values if len(values) > 1 else values[0] for key, values in lists.items()}


def read_data(body: bytes, content_type: str, query: dict[str, Json], limits: Limits) -> tuple[Json, bytes]:
    """The data as a value and as JSON, which is the body itself wherever that will do."""
    media_type, charset = parse_content_type(content_type)
    if not body:
        fields: Json = {}
    elif is_json_type(media_type):
        fields, text = json_body(body, charset, limits)
        if not query or not isinstance(fields, dict):
            return fields, text
    elif media_type == FORM:
        fields = collect(parse_form(body, charset, "the form"))
    elif media_type == _MULTIPART:
        fields = collect(_fields_of(_Multipart(content_type).read(body)))
    else:
        fields = {"body": _text_or_file(body, content_type, "body")}
    data = query | fields
    return data, encode_payload(data, limits)


def text_fields(data: Json, content_type: str, query: dict[str, Json]) -> set[str]:
    """The fields that came by a form or the query, where a number can only be written as text."""
    if not isinstance(data, dict):
        return set()
    is_form = parse_content_type(content_type)[0] in (FORM, _MULTIPART)
    return {name for name, value in data.items() if is_form or (name in query and query[name] is value)}


def _text_or_file(content: bytes, content_type: str, name: str) -> Json:
    """What cannot be read as text becomes a file, so that nothing is lost."""
    if (text := read_text(content, content_type)) is not None:
        return text
    media_type, charset = parse_content_type(content_type)
    return File(name, content_type if charset else media_type or BINARY, content).to_json()


class _Part(NamedTuple):
    name: bytes
    filename: bytes | None
    headers: dict[bytes, bytes]
    content: bytes


def _fields_of(parts: list[_Part]) -> Iterator[tuple[str, Json]]:
    charset = next((part.content.decode("latin-1") for part in parts if part.name == b"_charset_"), "")
    charset = charset.strip() if is_charset(charset) else ""
    for part in parts:
        name, content_type = (
            decode_text(part.name, charset, "replace"),
            part.headers.get(b"content-type", b"").decode("latin-1"),
        )
        disposition = part.headers[b"content-disposition"]
        if b"filename*=" in disposition and (filename := filename_in(disposition.decode("latin-1"))):
            yield name, File(filename, content_type or BINARY, part.content).to_json()
        elif part.filename is None:
            implied = charset and f"text/plain; charset={charset}"
            yield name, _text_or_file(part.content, content_type or implied, name)
        elif part.filename or part.content:  # A browser sends an empty part for a file that was not chosen.
            filename = decode_text(part.filename, charset, "replace")
            yield name, File(filename, content_type or BINARY, part.content).to_json()


class _Multipart:
    """Gathers what the streaming parser reports, in memory."""

    def __init__(self, content_type: str) -> None:
        self._boundary = parse_options_header(content_type)[1].get(b"boundary")
        self._parts: list[_Part] = []
        self._headers: dict[bytes, bytes] = {}
        self._name, self._value, self._content = bytearray(), bytearray(), bytearray()
        self._complete = False

    def read(self, body: bytes) -> list[_Part]:
        if not self._boundary:
            raise Problem(400, "the multipart Content-Type names no boundary")
        try:
            MultipartParser(
                self._boundary,
                {
                    "on_header_field": lambda data, start, end: self._name.extend(data[start:end]),
                    "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                    "on_header_end": self._end_header,
                    "on_part_data": lambda data, start, end: self._content.extend(data[start:end]),
                    "on_part_end": self._end_part,
                    "on_end": self._end,
                },
            ).write(body)
        except FormParserError as error:
            raise Problem(400, f"the multipart body is malformed: {error}") from None
        if not self._complete:
            raise Problem(400, "the multipart body ends before its closing boundary")
        return self._parts

    def _end_header(self) -> None:
        self._headers[bytes(self._name).lower()] = bytes(self._value)
        self._name.clear()
        self._value.clear()

    def _end_part(self) -> None:
        disposition = parse_options_header(self._headers.get(b"content-disposition"))[1]
        if b"name" not in disposition:
            raise Problem(400, "a part of the multipart body has no name")
        if len(self._parts) == MAX_FIELDS:
            raise Problem(413, f"the multipart body has more than {MAX_FIELDS:,} parts")
        self._parts.append(
            _Part(disposition[b"name"], disposition.get(b"filename"), self._headers, bytes(self._content))
        )
        self._headers = {}
        self._content.clear()

    def _end(self) -> None:
        self._complete = True
