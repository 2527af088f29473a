"""A run's data, from a webhook's query and body."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cauce.effects.files import BINARY, File, StoredFile, filename_in, parse_content_type
from cauce.effects.media import is_json_type, read_text
from cauce.effects.text import decode_text, is_charset
from cauce.gateway.web.exchange import FORM, json_body, parse_form
from cauce.gateway.webhooks.multipart import MULTIPART, Head, Multipart
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, encode_payload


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
    elif media_type == MULTIPART:
        fields = collect(fields_of(_parts_of(body, content_type)))
    else:
        fields = {"body": _text_or_file(body, content_type, "body")}
    data = query | fields
    return data, encode_payload(data, limits)


def text_fields(data: Json, content_type: str, query: dict[str, Json]) -> set[str]:
    """The fields that came by a form or the query, where a number can only be written as text."""
    if not isinstance(data, dict):
        return set()
    is_form = parse_content_type(content_type)[0] in (FORM, MULTIPART)
    return {name for name, value in data.items() if is_form or (name in query and query[name] is value)}


def _text_or_file(content: bytes, content_type: str, name: str) -> Json:
    """What cannot be read as text becomes a file, so that nothing is lost."""
    if (text := read_text(content, content_type)) is not None:
        return text
    media_type, charset = parse_content_type(content_type)
    return File(name, content_type if charset else media_type or BINARY, content).to_json()


class Part(NamedTuple):
    head: Head
    content: bytes | StoredFile


def _parts_of(body: bytes, content_type: str) -> list[Part]:
    multipart = Multipart(content_type)
    gathered: list[tuple[Head, list[bytes]]] = []
    for found in multipart.feed(body):
        if isinstance(found, Head):
            gathered.append((found, []))
        else:
            gathered[-1][1].append(found)
    multipart.check_complete()
    return [Part(head, b"".join(pieces)) for head, pieces in gathered]


def fields_of(parts: list[Part]) -> Iterator[tuple[str, Json]]:
    charset = charset_of(parts)
    for head, content in parts:
        name = decode_text(head.name, charset, "replace")
        if isinstance(content, StoredFile):
            yield name, content.to_json()
        elif (filename := filename_of(head, charset)) is None:
            implied = charset and f"text/plain; charset={charset}"
            yield name, _text_or_file(content, head.content_type or implied, name)
        elif filename or content:  # A browser sends an empty part for a file that was not chosen.
            yield name, File(filename, head.content_type or BINARY, content).to_json()


def charset_of(parts: list[Part]) -> str:
    named = (content for head, content in parts if head.name == b"_charset_" and isinstance(content, bytes))
    charset = next(named, b"").decode("latin-1")
    return charset.strip() if is_charset(charset) else ""


def filename_of(head: Head, charset: str) -> str | None:
    """None unless the part is an upload."""
    if b"filename*=" in head.disposition and (filename := filename_in(head.disposition.decode("latin-1"))):
        return filename
    return None if head.filename is None else decode_text(head.filename, charset, "replace")
