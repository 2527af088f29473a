"""Places values in a URL. A value can fill the part that the author left for it, and cannot reach into another.

- First in the URL, it may be a whole address or a path, and goes as written.
- In the host, it can only be host characters. Right after the host, it can only start the path or give the port.
- Anywhere else it is percent-encoded, and cannot make a segment of the path `.` or `..`.
"""

import re
from urllib.parse import quote

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.meter import PARSED_PER_STEP, Meter
from cauce.workflow.templates.pieces import Insertion, Piece, text_to_escape

_SCHEME = r"[a-zA-Z][a-zA-Z0-9+.-]*+://"
_ADDRESS = re.compile(rf"{_SCHEME}|/")
_ORIGIN_SO_FAR = re.compile(rf"\s*{_SCHEME}([^/?#]*+)")
_HOST_TEXT = re.compile(r"[\w.:\[\]-]*")
_PORT = re.compile(r"(?::[0-9]+)?")
_AUTHORITY_END = re.compile(r"[/?#]")
_PATH_END = re.compile(r"[?#]|$")
_DOT_SEGMENT = re.compile(r"(?<![^/])(?:\.|%2[eE]){1,2}(?![^/])")


def url_parts(meter: Meter, pieces: list[Piece]) -> list[str]:
    url = ""
    inserted: set[int] = set()
    for index, piece in enumerate(pieces):
        if isinstance(piece, str):
            url += piece if url else piece.lstrip()
            continue
        meter.charge((len(url) + len(pieces)) // PARSED_PER_STEP)
        text = text_to_escape(meter, piece)
        if piece.function != "raw":
            text = _placed(text, piece, url, pieces[index + 1 :])
            if url or not re.match(_SCHEME, text):
                inserted.update(len(url) + dot.start() for dot in _dots(meter, text))
        url += text
    if inserted:
        _check_segments(url, inserted)
    return [url.strip()]


def _placed(text: str, insertion: Insertion, before: str, after: list[Piece]) -> str:
    if not before:
        is_scheme = text.isalpha() and bool(after) and isinstance(after[0], str) and after[0].startswith("://")
        if not after or is_scheme or _ADDRESS.match(text):
            return text
    elif origin := _ORIGIN_SO_FAR.fullmatch(before):
        rest = "".join(piece for piece in after if isinstance(piece, str))
        rest_of_authority = _AUTHORITY_END.split(rest, maxsplit=1)[0].strip()
        if "@" not in rest_of_authority:
            return _in_authority(text, origin[1], is_last=not rest_of_authority)
    return text if insertion.function == "encodeURIComponent" else quote(text, safe="")


def _in_authority(text: str, authority: str, is_last: bool) -> str:
    if is_last and authority[-1:].isalnum():
        if text.startswith("/"):
            return quote(text, safe="/")
        if ("." in authority or ":" in authority or "." in text) and not _PORT.fullmatch(text):
            raise Fault("a value right after a URL's host must start with /, or it would change the host")
    if not _HOST_TEXT.fullmatch(text):
        raise Fault("a value in a URL's host can hold only letters, digits and . - _ : [ ]")
    return text


def _dots(meter: Meter, text: str) -> list[re.Match[str]]:
    meter.charge(text.count(".") + text.count("%") // PARSED_PER_STEP)
    return list(re.finditer(r"\.|%2[eE]", text))


def _check_segments(url: str, inserted_dots: set[int]) -> None:
    """Clients and servers resolve `..` even when it is percent-encoded, so it can only be refused."""
    path = _PATH_END.split(url, maxsplit=1)[0].rstrip()
    for segment in _DOT_SEGMENT.finditer(path):
        if not inserted_dots.isdisjoint(range(*segment.span())):
            raise Fault("a value cannot make a segment of a URL's path . or ..")
