"""Encodes a request's body."""

import hashlib
from typing import assert_never

import httpx

from cauce.effects.files import File, encode_text, is_file, parse_content_type
from cauce.effects.http.request import BodyType, encode_fields, fields_of
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps


def encode_body(body_type: BodyType, body: Json, declared: str | None) -> tuple[bytes, str]:
    """The bytes and their Content-Type, which is the `declared` one if the node has that header."""
    match body_type:
        case "json":
            return dumps(body), declared or "application/json"
        case "form":
            return encode_fields(body, "body").encode(), declared or "application/x-www-form-urlencoded"
        case "text":
            content_type = declared or "text/plain; charset=utf-8"
            return encode_text(to_text(body), content_type), content_type
        case "file":
            file = File.from_json(body, "body")
            return file.content, declared or file.content_type
        case "multipart":
            return _multipart(body, declared)
    assert_never(body_type)


def _multipart(body: Json, declared: str | None) -> tuple[bytes, str]:
    parts: list[tuple[str, tuple[str | None, bytes, str | None]]] = []
    for name, value in fields_of(body, "body"):
        if is_file(value):
            file = File.from_json(value, f"body.{name}")
            parts.append((name, (file.filename, file.content, file.content_type)))
        else:
            parts.append((name, (None, to_text(value).encode(), None)))
    # A retry must send the same bytes, so the boundary is not random. No content can hold its own hash.
    boundary = hashlib.sha256(dumps(body)).hexdigest()[:40]
    content_type = f"{parse_content_type(declared or 'multipart/form-data')[0]}; boundary={boundary}"
    encoder = httpx.Request(
        "POST", "", headers={"Content-Type": f"multipart/form-data; boundary={boundary}"}, files=parts
    )
    return encoder.read() or f"--{boundary}--\r\n".encode(), content_type
