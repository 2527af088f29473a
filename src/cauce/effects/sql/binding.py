"""Turns the templates in a query into bound parameters, once, when the workflow is deployed.

No rendered value ever becomes SQL text. If this file misreads a query, Postgres refuses it; nothing is injected.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cauce.workflow.context import Context
from cauce.workflow.templates import Template, to_text
from cauce.workflow.values import Json

_HOLE = "\0"
"""Stands for a template while the query is scanned. SQL cannot hold this character."""

_TOKEN = re.compile(
    r"""
      (?P<line_comment> --[^\n\r]* )
    | (?P<block_comment> /\* )
    | (?P<escaped> [eE]'(?:[^'\\]|\\.|'')*+' )
    | (?: (?P<type> (?i: date | interval | time(?:stamp)?(?:tz | \s+with(?:out)?\s+time\s+zone)?
                       | uuid | jsonb? | numeric | text ) ) \s* )?
      (?P<quoted> '(?:[^']|'')*+' )
    | (?P<identifier> "[^"]*" )
    | (?P<dollar_quoted> (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?P=tag) )
    | \$(?P<position>[0-9]+)
    | (?P<hole> \0 )
    | (?P<unclosed> ['"] | \$(?:[^\W\d]\w*)?\$ )
    | [\w$]+ | .
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class _Token(NamedTuple):
    text: str
    match: re.Match[str]


class _Literal(NamedTuple):
    """A quoted literal with templates in it. The whole of it is one text parameter."""

    pieces: Sequence[str | Template]

    def render(self, context: Context) -> Json:
        values = [piece if isinstance(piece, str) else piece.render(context) for piece in self.pieces]
        return None if values == [None] else "".join(map(to_text, values))


class Query:
    """SQL in which `$1`… stand for the node's `params`, and the numbers after those for its templates."""

    def __init__(self, template: Template) -> None:
        """Raises ValueError for a template where Postgres takes no parameter."""
        if any(isinstance(part, str) and _HOLE in part for part in template.parts):
            raise ValueError("SQL cannot hold a NUL character")
        tokens = list(_scan("".join(part if isinstance(part, str) else _HOLE for part in template.parts)))
        self.param_count = max((int(token.match["position"] or 0) for token in tokens), default=0)
        self._bound: list[Template | _Literal] = []
        expressions = (part for part in template.parts if not isinstance(part, str))
        self.text = "".join(
            self._rewrite(token, expressions) if _HOLE in token.text else token.text for token in tokens
        )

    def values(self, context: Context) -> list[Json]:
        return [bound.render(context) for bound in self._bound]

    def _rewrite(self, token: _Token, expressions: Iterator[Template]) -> str:
        match = token.match
        inside = [next(expressions) for _ in range(token.text.count(_HOLE))]
        if match["line_comment"] or match["block_comment"]:
            return token.text.replace(_HOLE, "{{...}}")
        if match["identifier"] or any(expression.is_raw for expression in inside):
            raise ValueError("a template in SQL is always a value: it cannot be a name, or raw()")
        if match["escaped"]:
            raise ValueError("a template cannot be inside E'...'; join it with ||, as in E'\\n' || '{{x}}'")
        if match["hole"]:
            return self._bind(inside[0])
        if match["quoted"]:
            content = match["quoted"][1:-1].replace("''", "'")
        else:
            content = token.text[len(match["tag"]) : -len(match["tag"])]
        pieces = [inside.pop(0) if text == _HOLE else text for text in re.split(f"({_HOLE})", content) if text]
        # `date '…'` takes only a literal, and a cast means the same.
        return self._bind(_Literal(pieces), f"::{match['type']}" if match["type"] else "")

    def _bind(self, value: Template | _Literal, cast: str = "") -> str:
        self._bound.append(value)
        # The spaces keep `orders_{{year}}` or `{{n}}0` from reading as another name or number.
        return f" ${self.param_count + len(self._bound)}{cast} "


def _scan(sql: str) -> Iterator[_Token]:
    position = 0
    while match := _TOKEN.match(sql, position):
        if match["unclosed"]:
            raise ValueError(f"the quote {match[0]} on line {sql.count(chr(10), 0, position) + 1} is never closed")
        end = _end_of_comment(sql, position) if match["block_comment"] else match.end()
        yield _Token(sql[position:end], match)
        position = end


def _end_of_comment(sql: str, start: int) -> int:
    """Block comments nest."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    raise ValueError("a /* comment is never closed")
