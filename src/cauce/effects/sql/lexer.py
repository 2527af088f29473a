"""Finds the comments, quotes and parameters of SQL. What lies between them is plain words and signs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

HOLE = "\0"
"""Stands for a template while a query is scanned. SQL cannot hold this character."""

_TOKEN = re.compile(
    r"""
    (?=[-/eE'"$\0]) (?:
      (?P<comment> --[^\n\r]* | /\* )
    | (?P<escaped> (?<![\w$]) [eE]'(?:[^'\\]++|\\.|'')*+' )
    | (?P<quoted> '(?:[^']++|'')*+' )
    | (?P<identifier> "[^"]*" )
    | (?P<dollar_quoted> (?<![\w$]) (?P<tag>\$(?:[^\W\d]\w*+)?\$) .*? (?P=tag) )
    | (?P<parameter> (?<![\w$]) \$[0-9]+ )
    | (?P<hole> \0 )
    | (?P<unclosed> ['"] | (?<![\w$]) \$(?:[^\W\d]\w*+)?\$ )
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: str | None
    """The name of its group in the pattern."""
    start: int
    end: int


def scan(sql: str) -> Iterator[Token]:
    """Raises ValueError for a quote or a comment that is never closed."""
    position = 0
    while match := _TOKEN.search(sql, position):
        start = match.start()
        if match.lastgroup == "unclosed":
            raise ValueError(f"the quote {match[0]} on line {sql.count(chr(10), 0, start) + 1} is never closed")
        position = _end_of_comment(sql, start) if match[0] == "/*" else match.end()
        yield Token(match.lastgroup, start, position)


def _end_of_comment(sql: str, start: int) -> int:
    """Block comments nest."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    raise ValueError("a /* comment is never closed")
