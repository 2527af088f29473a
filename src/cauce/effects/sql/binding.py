"""Turns the templates in a query into bound parameters, once, when the workflow is deployed.

No rendered text ever becomes SQL. If this file misreads a query, Postgres refuses it; nothing is injected.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from cauce.effects.files import is_file
from cauce.effects.sql.lexer import HOLE, Token, scan
from cauce.effects.sql.literals import Literal
from cauce.workflow.context import Context
from cauce.workflow.templates import Template, compile_template, to_text
from cauce.workflow.values import Json

Filler = Callable[[Iterator[Json]], Json]
"""Makes a parameter from the values of its templates."""

_NEARBY_CHARS = 200
_TYPE_BEFORE = re.compile(
    r"""(?<![\w$]) ( date | interval | time(?:stamp)?(?:tz | \s+with(?:out)?\s+time\s+zone)?
                   | uuid | jsonb? | numeric | text ) \s*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_JSON_AFTER = re.compile(r"\s*(::\s*jsonb?\b(?!\s*\[)|as\s+jsonb?\s*\))", re.IGNORECASE)
_LIST_BEFORE = re.compile(r"\b(in\s*\(|array\s*\[|(any|all)\s*\()\s*\Z", re.IGNORECASE)


class Query:
    """SQL in which `$1`… stand for the node's `params`, and the numbers after those for its templates."""

    def __init__(self, template: Template) -> None:
        """Raises ValueError for a template where Postgres takes no parameter."""
        if any(isinstance(part, str) and HOLE in part for part in template.parts):
            raise ValueError("SQL cannot hold a NUL character")
        sql = "".join(part if isinstance(part, str) else HOLE for part in template.parts)
        tokens = list(scan(sql))
        self.param_count = max((int(sql[t.start + 1 : t.end]) for t in tokens if t.kind == "parameter"), default=0)
        self._fillers: list[Filler] = []
        self._sources: list[Json] = []
        expressions = (part for part in template.parts if not isinstance(part, str))
        pieces, position = [], 0
        for token in tokens:
            if holes := sql.count(HOLE, token.start, token.end):
                inside = [next(expressions) for _ in range(holes)]
                pieces.append(self._rewrite(sql, position, token, inside))
            else:
                pieces.append(sql[position : token.end])
            position = token.end
        self.text = "".join(pieces) + sql[position:]
        # As one template, they share one limit on their work and their size.
        self._expressions = compile_template(self._sources)

    def values(self, context: Context) -> list[Json]:
        rendered = iter(self._expressions.render(context))
        return [fill(rendered) for fill in self._fillers]

    def _rewrite(self, sql: str, position: int, token: Token, inside: list[Template]) -> str:
        """The SQL from `position` to the token's end."""
        before, text = sql[position : token.start], sql[token.start : token.end]
        if token.kind == "comment":
            return before + text.replace(HOLE, "{{...}}")
        if token.kind == "identifier" or any(expression.is_raw for expression in inside):
            raise ValueError("a template in SQL is always a value: it cannot be a name, or raw()")
        if token.kind == "escaped":
            raise ValueError("a template cannot be inside E'...'; join it with ||, as in E'\\n' || '{{x}}'")
        self._sources += [expression.source for expression in inside]
        if token.kind == "hole":
            return before + self._bind(next)
        nearby, cast = max(len(before) - _NEARBY_CHARS, 0), ""
        if token.kind == "quoted":
            content = text[1:-1].replace("''", "'")
            if typed := _TYPE_BEFORE.search(before, nearby):
                # `date '…'` takes only a literal, and a cast means the same.
                before, cast = before[: typed.start()], f"::{typed[1]}"
        else:
            tag_length = text.index("$", 1) + 1
            content = text[tag_length:-tag_length]
        if content == HOLE:
            return before + self._bind(partial(_quoted_alone, bool(_LIST_BEFORE.search(before, nearby))), cast)
        cast_to_json = bool(_JSON_AFTER.match(cast) or _JSON_AFTER.match(sql, token.end))
        return before + self._bind(Literal(content, inside, cast_to_json=cast_to_json).fill, cast)

    def _bind(self, filler: Filler, cast: str = "") -> str:
        self._fillers.append(filler)
        # The spaces keep `orders_{{year}}` or `{{n}}0` from reading as another name or number.
        return f" ${self.param_count + len(self._fillers)}{cast} "


def _quoted_alone(takes_list: bool, values: Iterator[Json]) -> Json:
    """`'{{x}}'` is text, unless the quotes can only be habit: around null, a file, or the list in `in ('{{x}}')`."""
    value = next(values)
    return value if value is None or is_file(value) or (takes_list and isinstance(value, list)) else to_text(value)
