"""Cuts an expression into tokens, and so finds where it ends: `}}` inside a string or an object does not end it."""

import re
from typing import Any, Literal, NamedTuple

from cauce.workflow.effort import spend_reading
from cauce.workflow.templates.errors import TemplateSyntaxError, excerpt
from cauce.workflow.templates.syntax import MAX_DEPTH
from cauce.workflow.templates.values import MAX_DIGITS, parse_number

STEPS_PER_TOKEN = 20
"""To cut it out, parse it and compile it."""

Kind = Literal["name", "label", "constant", "pattern", "interpolation", "symbol", "end"]


class Token(NamedTuple):
    kind: Kind
    value: Any
    start: int
    end: int


# `\w` leaves out the combining marks that many scripts need, so take all but the blocks of spaces and punctuation.
_LETTER = r"\w$\u0300-\u167f\u1681-\u1fff\u200c\u200d\u3001-\ud7ff\ufe00-\ufe0f\U00010000-\U0010ffff"
_WORD = re.compile(f"[{_LETTER}]+")
_NODE_NAME = re.compile(f"[{_LETTER}]+(?:-+[{_LETTER}]+)*")
_SPACE = re.compile(r"\s*")
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]+|(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_SYMBOL = re.compile(r"\.\.\.|[=!]==?|=>|[<>]=?|&&|\|\||\?\?|\?\.(?![0-9])|\*\*|[-+*/%!?:.,()\[\]{}]")
_PATTERN = re.compile(r"/((?:[^\\/\[\n]|\\.|\[(?:[^\\\]\n]|\\.)*+\])++)/([a-z]*)")
# Longer than any pattern allowed. Without it, every stray slash could be followed to the end of the text.
_PATTERN_WINDOW = 2_100
_STRING_BODY = {
    '"': re.compile(r'(?:[^"\\]|\\.)*+', re.DOTALL),
    "'": re.compile(r"(?:[^'\\]|\\.)*+", re.DOTALL),
    "`": re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*+", re.DOTALL),
}
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_HINTS = {"=": "; compare with ==", "|": "; there are no filters: call a function, or default with ??"}
_HINTS |= dict.fromkeys("\u2018\u2019\u201c\u201d", "; use straight quotes")


def tokenize(text: str, start: int, closer: str = "}}", depth: int = 0) -> list[Token]:
    """The tokens from `start` on. The last is of the kind "end", and covers `closer`."""
    if depth > MAX_DEPTH:
        raise too_deep()
    tokens: list[Token] = []
    position, open_braces = start, 0
    while True:
        spend_reading(STEPS_PER_TOKEN)
        position = _match_end(_SPACE, text, position)
        if position == len(text):
            raise TemplateSyntaxError(f"the expression is not closed with {closer}")
        if open_braces <= 0 and text.startswith(closer, position):
            return [*tokens, Token("end", closer, position, position + len(closer))]
        token = _key(text, position, tokens) or _token(text, position, tokens, depth)
        if token.kind == "symbol":
            open_braces += (token.value == "{") - (token.value == "}")
        tokens.append(token)
        position = token.end


def read_string(text: str, start: int) -> Token:
    value, end = _string_body(text, start + 1, text[start])
    return Token("constant", value, start, end + 1)


def too_deep() -> TemplateSyntaxError:
    return TemplateSyntaxError(f"the expression is nested or chained more than {MAX_DEPTH} deep; split it up")


def _key(text: str, start: int, before: list[Token]) -> Token | None:
    """A name after a dot may start with a digit, and a node's id may hold hyphens too."""
    if not before or not _is_dot(before[-1]):
        return None
    names_node = len(before) > 1 and before[-2][:2] == ("name", "steps") and not any(map(_is_dot, before[-3:-2]))
    match = (_NODE_NAME if names_node else _WORD).match(text, start)
    return Token("name", match[0], start, match.end()) if match else None


def _token(text: str, start: int, before: list[Token], depth: int) -> Token:
    character = text[start]
    if character in "\"'":
        return read_string(text, start)
    if character == "`":
        return _interpolation(text, start, depth)
    if character == "@":
        return _label(text, start)
    follows_value = bool(before) and (before[-1].kind != "symbol" or before[-1].value in ")]}")
    if not follows_value and (match := _PATTERN.match(text, start, start + _PATTERN_WINDOW)):
        return Token("pattern", match.groups(), start, match.end())
    if not (follows_value and character == ".") and (match := _NUMBER.match(text, start)):
        return Token("constant", _number(match[0]), start, match.end())
    if match := _WORD.match(text, start):
        return Token("name", match[0], start, match.end())
    if match := _SYMBOL.match(text, start):
        return Token("symbol", match[0], start, match.end())
    raise TemplateSyntaxError(f"unexpected {character!r}{_HINTS.get(character, '')}")


def _label(text: str, start: int) -> Token:
    if text.startswith(('"', "'"), start + 1):
        quoted = read_string(text, start + 1)
        return Token("label", quoted.value.replace(" ", "_"), start, quoted.end)
    if match := _NODE_NAME.match(text, start + 1):
        return Token("label", match[0], start, match.end())
    raise TemplateSyntaxError("expected a node's label after @")


def _number(text: str) -> int | float:
    is_hexadecimal = text[:2] in ("0x", "0X") and len(text) < MAX_DIGITS // 2
    number = int(text, 16) if is_hexadecimal else parse_number(text.replace("_", ""))
    if number is None:
        raise TemplateSyntaxError(f"the number {excerpt(text)} is too large")
    return number


def _interpolation(text: str, start: int, depth: int) -> Token:
    parts: list[str | list[Token]] = []
    position = start + 1
    while True:
        literal, position = _string_body(text, position, "`")
        parts.append(literal)
        if text[position] == "`":
            return Token("interpolation", parts, start, position + 1)
        tokens = tokenize(text, position + len("${"), "}", depth + 1)
        parts.append(tokens)
        position = tokens[-1].end


def _string_body(text: str, start: int, quote: str) -> tuple[str, int]:
    end = _match_end(_STRING_BODY[quote], text, start)
    if end == len(text) or text[end] == "\\":
        raise TemplateSyntaxError(f"the text is not closed with {quote}")
    spend_reading(text.count("\\", start, end))
    try:
        # By way of UTF-16, which joins the halves of a surrogate pair and refuses a lone one.
        return _ESCAPE.sub(_unescape, text[start:end]).encode("utf-16", "surrogatepass").decode("utf-16"), end
    except ValueError:
        raise TemplateSyntaxError("the text has a \\u or \\x escape that is no whole character") from None


def _unescape(match: re.Match[str]) -> str:
    if digits := match[1] or match[2] or match[3]:
        return chr(int(digits, 16))
    if match[4] in "ux":
        raise ValueError(match[0])
    return _ESCAPED.get(match[4], match[4])


def _is_dot(token: Token) -> bool:
    return token.kind == "symbol" and token.value in (".", "?.")


def _match_end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
