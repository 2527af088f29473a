"""Writes a parameter's value in one of OpenAPI's styles."""

from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import quote

from cauce.connectors.model import Parameter
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, dumps

Encode = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# Even where reserved characters are allowed, none is left that would end the value.
_RESERVED = {"path": "/:@!$'()*,=", "query": "/:?@!$'()*,[]"}


def as_text(parameter: Parameter, value: Json) -> str:
    """For a path or a header."""
    style, name = parameter.style, quote(parameter.name, safe="")
    encode = _encoder(parameter)
    if style == "json":
        return encode(dumps(value).decode())
    pieces = [encode(piece) for piece in _pieces(value)]
    if parameter.explode and isinstance(value, dict):
        pieces = [f"{key}={item}" for key, item in zip(pieces[::2], pieces[1::2], strict=True)]
    if style == "label":
        return "." + ("." if parameter.explode else ",").join(pieces)
    if style != "matrix":
        return _delimiter(style, encode).join(pieces)
    if not parameter.explode:
        return f";{name}={','.join(pieces)}"
    return "".join(f";{piece}" if isinstance(value, dict) else f";{name}={piece}" for piece in pieces)


def as_encoded_pairs(parameter: Parameter, value: Json) -> Iterator[str]:
    """For a query or a cookie."""
    explode = parameter.style in ("", "form") if parameter.explode is None else parameter.explode
    for name, text in as_pairs(parameter.name, value, parameter.style, explode, _encoder(parameter)):
        yield f"{quote(name, safe='$')}={text}"


def as_pairs(name: str, value: Json, style: str, explode: bool, encode: Encode = str) -> Iterator[tuple[str, str]]:
    if style == "json":
        yield name, encode(dumps(value).decode())
    elif style == "deepObject":
        yield from ((path, encode(text)) for path, text in _leaves(name, value))
    elif not explode:
        yield name, _delimiter(style, encode).join(map(encode, _pieces(value)))
    elif isinstance(value, dict):
        yield from ((key, encode(text)) for key, item in value.items() for text in _each(item))
    else:
        yield from ((name, encode(text)) for text in _each(value))


def _encoder(parameter: Parameter) -> Encode:
    if parameter.place == "header":
        return str
    return partial(quote, safe=_RESERVED.get(parameter.place, "") if parameter.reserved else "")


def _delimiter(style: str, encode: Encode) -> str:
    return encode(_DELIMITERS[style]) if style in _DELIMITERS else ","


def _each(value: Json) -> list[str]:
    return [to_text(item) for item in (value if isinstance(value, list) else [value]) if item is not None]


def _pieces(value: Json) -> list[str]:
    if isinstance(value, dict):
        return [to_text(piece) for pair in value.items() if pair[1] is not None for piece in pair]
    return _each(value)


def _leaves(path: str, value: Json) -> Iterator[tuple[str, str]]:
    """`a[b][0]=c`. OpenAPI stops at one level, and Stripe, Rails and PHP go on like this."""
    if not isinstance(value, dict | list):
        yield from ((path, text) for text in _each(value))
    elif not value:
        yield path, ""
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}[{key}]", item)
