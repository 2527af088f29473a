"""Encodes a request's body."""

import hashlib
import re
from typing import assert_never

import httpx

from cauce.effects.files import File, encode_text, is_file, is_stored, labels_of, parse_content_type
from cauce.effects.http.messages import Streamed
from cauce.effects.http.request import BodyType, encode_fields, fields_of
from cauce.effects.stored import with_rows, with_rows_in_json
from cauce.file_store.writer import TRANSFER_BYTES
from cauce.workflow.module import EffectContext
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps


async def encode_body(
    body_type: BodyType, body: Json, declared: str | None, context: EffectContext
) -> tuple[bytes | Streamed, str]:
    """The content and its Content-Type, which is the `declared` one if the node has that header."""
    match body_type:
        case "json":
            return await with_rows_in_json(dumps(body), context), declared or "application/json"
        case "form":
            return encode_fields(
                await with_rows(body, context), "body"
            ).encode(), declared or "application/x-www-form-urlencoded"
        case "text":
            content_type = declared or "text/plain; charset=utf-8"
            return await with_rows_in_json(encode_text(to_text(body), content_type), context), content_type
        case "file" if is_stored(body):
            return await _streamed([body["id"]], context), declared or labels_of(body, "body")[1]
        case "file":
            file = File.from_json(body, "body")
            return file.content, declared or file.content_type
        case "multipart":
            return await _multipart(body, declared, context)
    assert_never(body_type)


async def _multipart(body: Json, declared: str | None, context: EffectContext) -> tuple[bytes | Streamed, str]:
    # A retry must send the same bytes, so the boundary is not random. No content can hold its own hash.
    boundary = hashlib.sha256(dumps(body)).hexdigest()[:40]
    parts: list[tuple[str, tuple[str | None, bytes, str | None]]] = []
    for name, value in fields_of(await with_rows(body, context), "body"):
        if is_stored(value):
            filename, content_type = labels_of(value, f"body.{name}")
            parts.append((name, (filename, f"<{boundary} {value['id']}>".encode(), content_type)))
        elif is_file(value):
            file = File.from_json(value, f"body.{name}")
            parts.append((name, (file.filename, file.content, file.content_type)))
        else:
            parts.append((name, (None, await with_rows_in_json(to_text(value).encode(), context), None)))
    content_type = f"{parse_content_type(declared or 'multipart/form-data')[0]}; boundary={boundary}"
    encoder = httpx.Request(
        "POST", "", headers={"Content-Type": f"multipart/form-data; boundary={boundary}"}, files=parts
    )
    encoded = encoder.read() or f"--{boundary}--\r\n".encode()
    if len(cut := re.split(rb"<%b ([\w-]+)>" % boundary.encode(), encoded)) == 1:
        return encoded, content_type
    return await _streamed([each.decode() if at % 2 else each for at, each in enumerate(cut)], context), content_type


async def _streamed(parts: list[bytes | str], context: EffectContext) -> Streamed:
    """Texts are the ids of stored files. One that is missing is found now, before anything is sent."""
    await context.reserve(TRANSFER_BYTES)
    sizes = [len(part) if isinstance(part, bytes) else (await context.files.describe(part)).size for part in parts]
    return Streamed(context.files, parts, sum(sizes))
