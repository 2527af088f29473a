"""Makes values safe for the place where their text goes. Literal text is the author's, and goes as written."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from urllib.parse import quote_plus

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.meter import SCANNED_PER_STEP, Meter
from cauce.workflow.templates.pieces import Piece, text_to_escape
from cauce.workflow.templates.urls import url_parts

_JSON_ESCAPE = re.compile(r"\\.", re.DOTALL)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Escape(Enum):
    URL = "url"
    JSON = "json"
    HTML = "html"
    XML = "xml"
    FORM = "form"
    HEADER = "header"

    @classmethod
    def for_content_type(cls, content_type: str) -> "Escape | None":
        subtype = content_type.partition(";")[0].strip().lower().partition("/")[2].rpartition("+")[2]
        return _BY_SUBTYPE.get(subtype)


_BY_SUBTYPE = {
    "json": Escape.JSON,
    "x-ndjson": Escape.JSON,
    "html": Escape.HTML,
    "xml": Escape.XML,
    "x-www-form-urlencoded": Escape.FORM,
}


def escaped(meter: Meter, pieces: list[Piece], escape: Escape | None) -> str:
    return meter.join(list(_ESCAPERS[escape](meter, pieces)))


def _plain(meter: Meter, pieces: list[Piece]) -> list[str]:
    return [piece if isinstance(piece, str) else meter.text(piece.value) for piece in pieces]


def _header(meter: Meter, pieces: list[Piece]) -> list[str]:
    text = meter.join(_plain(meter, pieces))
    if "\r" in text or "\n" in text or "\0" in text:
        raise Fault("a header cannot hold a line break or a NUL")
    return [text]


def _json(meter: Meter, pieces: list[Piece]) -> Iterator[str]:
    in_string = False
    for piece in pieces:
        if isinstance(piece, str):
            in_string ^= _JSON_ESCAPE.sub("", piece).count('"') % 2 == 1
            yield piece
        elif piece.function == "raw" or (piece.function == "JSON.stringify" and not in_string):
            yield meter.text(piece.value)
        else:
            yield meter.json(meter.text(piece.value))[1:-1] if in_string else meter.json(piece.value)


def _html(meter: Meter, pieces: list[Piece]) -> Iterator[str]:
    for piece in pieces:
        if isinstance(piece, str):
            yield piece
        elif piece.function in ("raw", "escapeHtml"):
            yield meter.text(piece.value)
        else:
            yield html.escape(text_to_escape(meter, piece, SCANNED_PER_STEP // 2))


def _xml(meter: Meter, pieces: list[Piece]) -> Iterator[str]:
    in_cdata = False
    for piece, text in zip(pieces, _html(meter, pieces), strict=True):
        if isinstance(piece, str):
            opened, closed = piece.rfind("<![CDATA["), piece.rfind("]]>")
            in_cdata = in_cdata if opened == closed else opened > closed
        elif piece.function != "raw":
            if character := _NOT_XML.search(text):
                raise Fault(f"XML cannot hold the character U+{ord(character[0]):04X}")
            if in_cdata:
                # Entities mean nothing inside the section, so step out of it for the value.
                text = f"]]>{text}<![CDATA[" if any(mark in text for mark in "&]") else text
        yield text


def _form(meter: Meter, pieces: list[Piece]) -> Iterator[str]:
    for piece in pieces:
        if isinstance(piece, str):
            yield piece
        elif piece.function in ("raw", "encodeURIComponent"):
            yield meter.text(piece.value)
        else:
            yield quote_plus(text_to_escape(meter, piece))


_ESCAPERS: dict[Escape | None, Callable[[Meter, list[Piece]], Iterable[str]]] = {
    None: _plain,
    Escape.URL: url_parts,
    Escape.JSON: _json,
    Escape.HTML: _html,
    Escape.XML: _xml,
    Escape.FORM: _form,
    Escape.HEADER: _header,
}
