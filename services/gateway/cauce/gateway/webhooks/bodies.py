"""A run's data, from a webhook's query and body."""

from collections.abc import Iterable

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from cauce.effects.files import BINARY, File, parse_content_type
from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import MAX_FIELDS, parse_form, read_json
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, encode_payload

_TEXT_TYPES = ("application/xml", "application/yaml", "application/x-ndjson", "application/graphql")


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
    elif media_type == "application/json" or media_type.endswith("+json"):
        text = body if charset in (None, "utf-8") else _decode(body, charset, "the body").encode()
        fields, text = read_json(text, limits)
        if not query or not isinstance(fields, dict):
            return fields, text
    elif media_type == "application/x-www-form-urlencoded":
        fields = collect(parse_form(body, charset or "utf-8", "the form"))
    elif media_type == "multipart/form-data":
        fields = collect(_Multipart(content_type).read(body))
    else:
        fields = {"body": _text_or_file(body, content_type, "body")}
    data = query | fields
    return data, encode_payload(data, limits)


def _decode(content: bytes, charset: str | None, what: str) -> str:
    try:
        return content.decode(charset or "utf-8").encode().decode("utf-8-sig")
    except (ValueError, LookupError):
        raise Problem(400, f"{what} is not text in the charset {charset or 'utf-8'!r}") from None


def _text_or_file(content: bytes, content_type: str, name: str) -> Json:
    """Text that declares no charset and is not UTF-8 becomes a file, so that nothing is lost."""
    media_type, charset = parse_content_type(content_type)
    if charset:
        return _decode(content, charset, f"the field {name!r}")
    if not media_type or media_type.startswith("text/") or media_type.endswith(("+xml", "json", *_TEXT_TYPES)):
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            pass
    return File(name, media_type or BINARY, content).to_json()


class _Multipart:
    """Gathers what the streaming parser reports, in memory."""

    def __init__(self, content_type: str) -> None:
        self._boundary = parse_options_header(content_type)[1].get(b"boundary")
        self._fields: list[tuple[str, Json]] = []
        self._headers: dict[bytes, bytes] = {}
        self._name, self._value, self._content = bytearray(), bytearray(), bytearray()
        self._complete = False

    def read(self, body: bytes) -> list[tuple[str, Json]]:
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
        return self._fields

    def _end_header(self) -> None:
        self._headers[bytes(self._name).lower()] = bytes(self._value)
        self._name.clear()
        self._value.clear()

    def _end_part(self) -> None:
        disposition = parse_options_header(self._headers.get(b"content-disposition"))[1]
        if b"name" not in disposition:
            raise Problem(400, "a part of the multipart body has no name")
        if len(self._fields) == MAX_FIELDS:
            raise Problem(413, f"the multipart body has more than {MAX_FIELDS:,} parts")
        name, content = disposition[b"name"].decode(errors="replace"), bytes(self._content)
        content_type = self._headers.get(b"content-type", b"").decode("latin-1")
        if (filename := disposition.get(b"filename")) is None:
            self._fields.append((name, _text_or_file(content, content_type, name)))
        elif filename or content:  # A browser sends an empty part for a file that was not chosen.
            file = File(filename.decode(errors="replace"), content_type or BINARY, content)
            self._fields.append((name, file.to_json()))
        self._headers.clear()
        self._content.clear()

    def _end(self) -> None:
        self._complete = True
