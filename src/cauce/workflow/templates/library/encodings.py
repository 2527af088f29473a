"""Ids, links, hashes and encodings. Text is always taken as UTF-8."""

import base64
import hashlib
import hmac
import html
from collections.abc import Callable
from urllib.parse import quote, unquote, urlencode
from uuid import UUID

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.registry import function
from cauce.workflow.templates.meter import PARSED_PER_STEP, Meter
from cauce.workflow.templates.values import quoted
from cauce.workflow.values import Json

_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")
_ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda data: base64.b64encode(data).decode(),
    "base64url": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
}
_URI_MARKS = "!*'()"


@function("uuid")
def uuid(meter: Meter) -> str:
    meter.charge(16)
    return str(UUID(int=meter.context.random.getrandbits(128), version=4))


@function("randomInt")
def random_int(meter: Meter, lowest: int, highest: int) -> int:
    if lowest > highest:
        raise Fault("the lowest number comes first in randomInt")
    return meter.context.random.randint(lowest, highest)


_LINK_TEXT_CHARACTERS = 300


@function("approvalUrl")
def approval_url(meter: Meter, key: str, choice: str, about: str = "") -> str:
    meter.charge(50)
    if len(about) > _LINK_TEXT_CHARACTERS:
        raise Fault(f"the text of a link may have {_LINK_TEXT_CHARACTERS} characters, found {len(about):,}")
    return meter.context.approval_url(key, choice, about)


def _encoded(data: bytes, encoding: str) -> str:
    if encoding not in _ENCODINGS:
        raise Fault(f"expected the encoding {', '.join(_ENCODINGS)}, found {quoted(encoding)}")
    return _ENCODINGS[encoding](data)


def _register_hash(algorithm: str) -> None:
    @function(algorithm)
    def digest(meter: Meter, text: str, encoding: str = "hex") -> str:
        return _encoded(hashlib.new(algorithm, text.encode(), usedforsecurity=False).digest(), encoding)


for _algorithm in _ALGORITHMS:
    _register_hash(_algorithm)


@function("hmac")
def hmac_(meter: Meter, algorithm: str, key: str, text: str, encoding: str = "hex") -> str:
    if algorithm not in _ALGORITHMS:
        raise Fault(f"expected the algorithm {', '.join(_ALGORITHMS)} as the first argument of hmac")
    meter.charge(4)
    return _encoded(hmac.digest(key.encode(), text.encode(), algorithm), encoding)


@function("base64Encode")
@function("btoa")
def base64_encode(meter: Meter, text: str) -> str:
    return _encoded(text.encode(), "base64")


@function("base64UrlEncode")
def base64_url_encode(meter: Meter, text: str) -> str:
    return _encoded(text.encode(), "base64url")


@function("base64Decode")
@function("atob")
def base64_decode(meter: Meter, text: str) -> str:
    meter.charge(text.count(" ") // 8 + text.count("\n") // 8)
    digits = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), altchars="-_", validate=True).decode()
    except ValueError:
        raise Fault("expected the base64 of UTF-8 text") from None


@function("hexEncode")
def hex_encode(meter: Meter, text: str) -> str:
    return text.encode().hex()


@function("hexDecode")
def hex_decode(meter: Meter, text: str) -> str:
    try:
        return bytes.fromhex(text).decode()
    except ValueError:
        raise Fault("expected the hexadecimal of UTF-8 text") from None


def _percent_encoded(meter: Meter, text: str, safe: str) -> str:
    data = text.encode()
    meter.charge(4 + 2 * len(data) // PARSED_PER_STEP)
    return quote(data, safe=safe)


@function("encodeURIComponent")
def encode_uri_component(meter: Meter, text: str) -> str:
    return _percent_encoded(meter, text, _URI_MARKS)


@function("encodeURI")
def encode_uri(meter: Meter, text: str) -> str:
    return _percent_encoded(meter, text, _URI_MARKS + ";/?:@&=+$,#")


@function("decodeURIComponent")
def decode_uri_component(meter: Meter, text: str) -> str:
    meter.charge(text.count("%") + (0 if text.isascii() else len(text)))
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise Fault("expected percent-encoded UTF-8 text") from None


@function("queryString")
def query_string(meter: Meter, fields: dict[str, Json]) -> str:
    pairs = []
    for name, value in fields.items():
        for item in value if type(value) is list else [value]:
            text = meter.text(item)
            meter.charge(8 + len((name + text).encode()) // PARSED_PER_STEP)
            pairs.append((name, text))
    return urlencode(pairs, quote_via=quote)


@function("escapeHtml")
def escape_html(meter: Meter, text: str) -> str:
    meter.charge(len(text) // PARSED_PER_STEP)
    return html.escape(text)
