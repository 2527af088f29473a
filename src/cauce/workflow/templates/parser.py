"""Splits text into literals and placeholders, and parses each expression by precedence climbing."""

from collections.abc import Callable
from typing import TypeVar

from cauce.workflow.templates import syntax
from cauce.workflow.templates.errors import TemplateSyntaxError, excerpt
from cauce.workflow.templates.lexer import Token, tokenize, too_deep
from cauce.workflow.templates.syntax import MAX_DEPTH, Constant, Name, Node, Placeholder
from cauce.workflow.templates.values import WRITTEN_UNDEFINED

T = TypeVar("T")

_LOOSEST_FIRST = ("??", "||", "&&", "== != === !==", "< > <= >= in", "+ -", "* / %", "**")
_PRECEDENCE = {operator: rank for rank, operators in enumerate(_LOOSEST_FIRST, 1) for operator in operators.split()}
_KEYWORDS = {"true": True, "false": False, "null": None, "undefined": WRITTEN_UNDEFINED}
_PARAMETER_SYMBOLS = frozenset(",:[]{}")


def parse_text(text: str) -> list[str | Placeholder]:
    """A placeholder with only white space around it comes back alone."""
    parts: list[str | Placeholder] = []
    position = 0
    while (start := text.find("{{", position)) >= 0:
        try:
            tokens = tokenize(text, start + len("{{"))
            expression = _Parser(text, tokens, depth=0).parse()
        except TemplateSyntaxError as error:
            raise TemplateSyntaxError(f"{excerpt(text, start)}: {error}") from None
        parts += [text[position:start], Placeholder(expression, text[start : tokens[-1].end])]
        position = tokens[-1].end
    parts.append(text[position:])
    if len(parts) == 3 and not f"{parts[0]}{parts[2]}".strip():
        return [parts[1]]
    return [part for part in parts if part]


class _Parser:
    def __init__(self, text: str, tokens: list[Token], depth: int) -> None:
        self._text = text
        self._tokens = tokens
        self._position = 0
        self._depth = depth

    def parse(self) -> Node:
        expression = self._expression()
        if self._next.kind != "end":
            raise self._expected("an operator or the end")
        return expression

    def _expression(self) -> Node:
        return self._nested(self._arrow if self._at_arrow() else self._conditional)

    def _nested(self, parse: Callable[[], T]) -> T:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep()
        parsed = parse()
        self._depth -= 1
        return parsed

    def _conditional(self) -> Node:
        test = self._binary(1)
        if not self._accept("?"):
            return test
        then = self._expression()
        self._expect(":")
        return syntax.Conditional(test, then, self._expression())

    def _binary(self, lowest: int) -> Node:
        left = self._unary()
        while self._next.kind in ("symbol", "name") and _PRECEDENCE.get(self._next.value, 0) >= lowest:
            operator = self._take().value
            left = syntax.Binary(operator, left, self._right_operand(operator))
        return left

    def _right_operand(self, operator: str) -> Node:
        return self._nested(lambda: self._binary(_PRECEDENCE[operator] + (operator != "**")))

    def _unary(self) -> Node:
        if self._at("!") or self._at("-") or self._at("+") or self._next[:2] == ("name", "typeof"):
            operator = self._take().value
            return syntax.Unary(operator, self._nested(lambda: self._binary(_PRECEDENCE["**"])))
        return self._chain()

    def _chain(self) -> Node:
        start = self._next.start
        node, optional = self._primary(), False
        while True:
            holder_source, key_start = self._source_from(start), self._next.start
            if self._accept("("):
                node = syntax.Call(node, self._listed(self._item, ")"))
                continue
            dotted = self._at(".") or self._at("?.")
            if dotted:
                optional |= self._take().value == "?."
            if self._accept("["):
                key = self._computed_key()
            elif dotted:
                key = Constant(self._name())
            else:
                return node
            key_span = key_start, self._tokens[self._position - 1].end
            node = syntax.Member(node, key, optional, holder_source, self._source_from(start), key_span)

    def _primary(self) -> Node:
        if self._accept("("):
            inner = self._expression()
            self._expect(")")
            return inner
        if self._accept("["):
            return syntax.Array(self._listed(self._item, "]"))
        if self._accept("{"):
            return syntax.Object(self._listed(self._entry, "}"))
        if self._next.kind in ("symbol", "end"):
            raise self._expected("a value")
        return self._atom(self._take())

    def _atom(self, token: Token) -> Node:
        match token.kind:
            case "constant":
                return Constant(token.value)
            case "label":
                return syntax.Label(token.value, (token.start, token.end))
            case "pattern":
                return syntax.Pattern(*token.value)
            case "interpolation":
                return syntax.Interpolation(tuple(map(self._interpolated, token.value)))
        if token.value == "new" and self._next.kind == "name":
            return Name(self._name())
        return Constant(_KEYWORDS[token.value]) if token.value in _KEYWORDS else Name(token.value)

    def _interpolated(self, part: str | list[Token]) -> Node:
        return Constant(part) if isinstance(part, str) else _Parser(self._text, part, self._depth).parse()

    def _item(self) -> Node:
        return syntax.Spread(self._expression()) if self._accept("...") else self._expression()

    def _entry(self) -> tuple[Node, Node] | syntax.Spread:
        if self._accept("..."):
            return syntax.Spread(self._expression())
        if self._accept("["):
            key = self._computed_key()
        elif self._next.kind == "constant":
            key = Constant(self._take().value)
        else:
            name = self._name()
            key = Constant(name)
            if not self._at(":"):
                return key, Name(name)
        self._expect(":")
        return key, self._expression()

    def _computed_key(self) -> Node:
        key = self._expression()
        self._expect("]")
        return key

    def _at_arrow(self) -> bool:
        if self._next.kind == "name":
            return self._at("=>", ahead=1)
        if not self._at("("):
            return False
        ahead = 1
        while (token := self._tokens[self._position + ahead]).kind == "name" or (
            token.kind == "symbol" and token.value in _PARAMETER_SYMBOLS
        ):
            ahead += 1
        return self._at(")", ahead) and self._at("=>", ahead + 1)

    def _arrow(self) -> Node:
        arguments = self._listed(self._bindings, ")") if self._accept("(") else (self._bindings(),)
        self._expect("=>")
        parameters = (
            syntax.Parameter(name, position, key)
            for position, bindings in enumerate(arguments)
            for name, key in bindings.items()
        )
        return syntax.Arrow(tuple(parameters), self._expression())

    def _bindings(self) -> dict[str, str | int | None]:
        """The names that one parameter brings in, each with its key in the argument."""
        if self._accept("["):
            return {name: index for index, name in enumerate(self._listed(self._name, "]"))}
        if self._accept("{"):
            return {name: name for name in self._listed(self._name, "}")}
        return {self._name(): None}

    def _listed(self, parse: Callable[[], T], closer: str) -> tuple[T, ...]:
        items = []
        while not self._accept(closer):
            items.append(parse())
            if not self._accept(",") and not self._at(closer):
                raise self._expected(f"',' or {closer!r}")
        return tuple(items)

    def _name(self) -> str:
        if self._next.kind != "name":
            raise self._expected("a name")
        return str(self._take().value)

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _at(self, symbol: str, ahead: int = 0) -> bool:
        return self._tokens[self._position + ahead][:2] == ("symbol", symbol)

    def _accept(self, symbol: str) -> bool:
        found = self._at(symbol)
        self._position += found
        return found

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise self._expected(repr(symbol))

    def _expected(self, what: str) -> TemplateSyntaxError:
        found = excerpt(self._text, self._next.start, self._next.end)
        return TemplateSyntaxError(f"expected {what}, found {found!r}")

    def _source_from(self, start: int) -> str:
        return excerpt(self._text, start, self._tokens[self._position - 1].end)
