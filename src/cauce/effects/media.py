"""What a body from outside holds, going by its Content-Type: JSON, text, or neither."""

import re
from contextlib import suppress

from cauce.effects.files import parse_content_type
from cauce.effects.text import decode_text
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, parse_json

_TEXT_TYPE = re.compile(r"|text/.*|.*(json|[/+]xml|yaml|/javascript|/x-www-form-urlencoded|/graphql)")
_BINARY_TYPE = re.compile(
    r"(image|audio|video|font)/.*|.*(zip|protobuf|msgpack|cbor)"
    r"|application/(octet-stream|pdf|msword|x-tar|vnd\.(ms-|openxmlformats-|oasis\.opendocument\.).*)"
)
_NEVER_IN_TEXT = re.compile(r"[\x00-\x08\x0b\x0e-\x1a]")
_LONE_SURROGATE = re.compile(
    r"\\u(?:d[89ab][0-9a-f]{2}(?!\\ud[c-f])|(?<!\\ud[89ab]..\\u)d[c-f][0-9a-f]{2})", re.IGNORECASE
)


def is_json_type(media_type: str) -> bool:
    return media_type.endswith(("/json", "+json"))


def read_text(content: bytes, content_type: str) -> str | None:
    """None for what should stay a file: a binary type, with or without a charset, or bytes that are not its text."""
    media_type, charset = parse_content_type(content_type)
    with suppress(UnicodeError):
        if _TEXT_TYPE.fullmatch(media_type):
            return decode_text(content, charset)
        if charset and not _BINARY_TYPE.fullmatch(media_type):
            text = decode_text(content, charset)
            return None if _NEVER_IN_TEXT.search(text) else text
    return None


def read_json(content: bytes, charset: str | None, limits: Limits) -> tuple[Json, bytes]:
    """The value, and its text in plain UTF-8. Raises ValueError if it is malformed, and NodeError past a limit.

    JSON is UTF-8 whatever its label says (RFC 8259), so the charset counts only for bytes that are not.
    """
    with suppress(ValueError):
        return parse_json(content, limits), content
    try:
        text = decode_text(content, charset)
    except UnicodeError:
        raise ValueError(f"it is not text in {charset or 'UTF-8'}") from None
    mended = _without_lone_surrogates(text).encode()
    return parse_json(mended, limits), mended


def _without_lone_surrogates(text: str) -> str:
    """JavaScript writes one for text that was cut inside an emoji. UTF-8 cannot hold it, so it becomes U+FFFD."""
    # Meanwhile a character that decoded text never has stands in for each escaped backslash.
    return _LONE_SURROGATE.sub("\ufffd", text.replace("\\\\", "\ud800")).replace("\ud800", "\\\\")
