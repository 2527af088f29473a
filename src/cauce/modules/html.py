"""The `html` node."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urljoin

from pydantic import AfterValidator, BeforeValidator, Field

from cauce.effects.conversions.node import FormatConfig, format_module
from cauce.effects.conversions.workspace import Workspace
from cauce.effects.text import decode_text, is_charset
from cauce.workflow.config import Section, TemplatedText
from cauce.workflow.values import Json
from cauce.workflow.wording import show

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_UNSEEN = frozenset({"script", "style", "noscript", "template", "-comment"})
_BLOCKS = frozenset(
    [
        "address",
        "article",
        "aside",
        "blockquote",
        "br",
        "caption",
        "dd",
        "details",
        "div",
        "dl",
        "dt",
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hr",
        "li",
        "main",
        "nav",
        "ol",
        "option",
        "p",
        "pre",
        "section",
        "summary",
        "table",
        "title",
        "tr",
        "ul",
    ]
)
_ADDRESSES = frozenset({"href", "src", "action", "poster", "cite"})
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")


def _check_selector(selector: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ValueError(f"expected a CSS selector, found {show(selector)}") from None
    return selector


def _spelt_out(value: Json) -> Json:
    return {"selector": value} if isinstance(value, str) else value


class Part(Section):
    selector: Annotated[str, AfterValidator(_check_selector)] | None = Field(
        default=None, description="In CSS. Without one, it is the element itself."
    )
    attribute: str | None = Field(default=None, description="Give this attribute instead of the text.")
    html: bool = Field(default=False, description="Give the HTML inside instead of the text.")


class Selection(Part):
    first: bool = Field(default=False, description="Give only the first match, or null, instead of a list.")
    fields: dict[str, Annotated[Part, BeforeValidator(_spelt_out, json_schema_input_type=str | Part)]] | None = Field(
        default=None, description="Make each match an object, with the first match inside it for each of these."
    )


class HtmlConfig(FormatConfig):
    """Picks parts out of a page, given as text or a file, and outputs the list of matches for each name in `select`.

    A match is its text as a reader sees it: without scripts or extra spaces, and with a line for each paragraph. The
    page is parsed as a browser would, and nothing in it is run or fetched.
    """

    select: dict[str, Annotated[Selection, BeforeValidator(_spelt_out, json_schema_input_type=str | Selection)]] = (
        Field(
            min_length=1,
            description="By name, a CSS selector, or an object with `selector` and how to read its matches.",
        )
    )
    base_url: TemplatedText | None = Field(
        default=None, description="The page's address, with which an `href` or a `src` is made absolute."
    )


def convert(request: Json, workspace: Workspace) -> Json:
    from selectolax.lexbor import LexborHTMLParser

    source = workspace.source(request["input"])
    content = source.stream.read()
    if source.charset and is_charset(source.charset):
        page = LexborHTMLParser(decode_text(content, source.charset, "replace"))
    else:
        page = LexborHTMLParser(content, encoding=True)
    base = request["baseUrl"] or ""
    if base and (declared := page.css_first("base[href]")):
        base = urljoin(base, declared.attributes["href"] or "")
    assert page.root is not None
    return {name: _selected(page.root, selection, base) for name, selection in request["select"].items()}


def _selected(root: "LexborNode", selection: Json, base: str) -> Json:
    matches = root.css(selection["selector"]) if selection["selector"] else [root]
    values = [
        {name: _field(match, field, base) for name, field in selection["fields"].items()}
        if selection["fields"]
        else _read(match, selection, base)
        for match in (matches[:1] if selection["first"] else matches)
    ]
    return next(iter(values), None) if selection["first"] else values


def _field(match: "LexborNode", field: Json, base: str) -> str | None:
    inside = (
        (each for each in match.css(field["selector"]) if each.mem_id != match.mem_id) if field["selector"] else [match]
    )
    return next((_read(each, field, base) for each in inside), None)


def _read(node: "LexborNode", how: Json, base: str) -> str | None:
    if not (name := (how["attribute"] or "").lower()):
        return node.inner_html if how["html"] else _text(node)
    if name not in node.attributes:
        return None
    value = node.attributes[name] or ""
    with suppress(ValueError):
        return urljoin(base, value.strip()) if base and name in _ADDRESSES else value
    return value


def _text(root: "LexborNode") -> str:
    if root.tag in ("script", "style", "pre", "textarea"):
        return root.text()
    pieces: list[str] = []
    pending: list[LexborNode | str] = [*reversed(list(root.iter(include_text=True)))]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.tag == "-text":
            pieces.append(_SPACES.sub(" ", node.text_content or ""))
        elif node.tag not in _UNSEEN:
            gap = "\n" if node.tag in _BLOCKS else " " if node.tag in ("td", "th") else ""
            pending += [gap, *list(node.iter(include_text=True))[::-1], gap]
    return "\n".join(filter(None, (_SPACES.sub(" ", line).strip() for line in "".join(pieces).split("\n"))))


MODULE = format_module("html", HtmlConfig, convert)
