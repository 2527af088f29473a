"""Fills a quoted literal that has templates in it. Inside JSON or an array's quotes, a value stays one value."""

import re
from collections.abc import Callable, Iterator, Sequence

from cauce.effects.sql.lexer import HOLE
from cauce.workflow.templates import Template, to_text
from cauce.workflow.values import Json, dumps, loads

Writer = Callable[[Json], str]

_BACKSLASHED = re.compile(r"\\.", re.DOTALL)
_JSON_PATH = re.compile(r"((strict|lax)\s+)?\$\s*[.\[?]")


class Literal:
    """The whole of it is one text parameter. `content` has a HOLE for each of the `expressions`."""

    def __init__(self, content: str, expressions: Sequence[Template], *, cast_to_json: bool) -> None:
        self._texts = content.split(HOLE)
        self._writers = list(_writers(self._texts, expressions, cast_to_json))

    def fill(self, values: Iterator[Json]) -> str:
        pieces = (text + write(next(values)) for text, write in zip(self._texts, self._writers, strict=False))
        return "".join(pieces) + self._texts[-1]


def array_item(text: str) -> str:
    """As it is written between double quotes in an array's literal."""
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _writers(texts: Sequence[str], expressions: Sequence[Template], cast_to_json: bool) -> Iterator[Writer]:
    in_quotes, sample = [False], []
    for text in texts[:-1]:
        in_quotes.append(in_quotes[-1] ^ (_BACKSLASHED.sub("", text).count('"') % 2 == 1))
        sample += [text, "x" if in_quotes[-1] else "1"]
    outline = "".join([*sample, texts[-1]]).strip()
    is_json = (cast_to_json and outline.startswith(("{", "[", '"'))) or _is_surely_json(outline)
    for quoted, expression in zip(in_quotes[1:], expressions, strict=True):
        if quoted and (is_json or _JSON_PATH.match(outline)):
            yield lambda value: dumps(to_text(value)).decode()[1:-1]
        elif quoted and outline.startswith("{") and outline.endswith("}"):
            yield lambda value: array_item(to_text(value))
        elif is_json and expression.function != "JSON.stringify":
            yield _as_json
        else:
            yield to_text


def _is_surely_json(outline: str) -> bool:
    """With no string in it, `[1]` may as well be a range, or a label in brackets."""
    try:
        return '"' in outline and isinstance(loads(outline), dict | list)
    except (ValueError, RecursionError):
        return False


def _as_json(value: Json) -> str:
    return dumps(value).decode() if value is None or isinstance(value, str) else to_text(value)
