"""Rewrites the places where a template names a node, and leaves every other character as it is."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cauce.workflow.templates.errors import TemplateSyntaxError, excerpt
from cauce.workflow.templates.parser import parse_text
from cauce.workflow.templates.paths import parse_path
from cauce.workflow.templates.syntax import Arrow, Constant, Label, Member, Name, Node, Placeholder, Span

Parse = Callable[[str], list[str | Placeholder]]


class Target(NamedTuple):
    """The node that a label stood for."""

    id: str
    label: str
    """Empty if no label is its own any more."""


@dataclass(frozen=True)
class NewNames:
    ids: Mapping[str, str]
    labels: Mapping[str, Target]
    """By the old label, with spaces as `_`."""
    merged: Mapping[str, str]
    """Those of `ids` that are keys of a merge's `merged`."""


class _Mention(NamedTuple):
    root: str
    """`steps`, `merged` or `@`."""
    name: str
    span: Span


def with_new_names(text: str, names: NewNames, *, bare_path: bool = False) -> str:
    """Text that does not parse comes back unchanged. Raises ValueError if a new name cannot be written in it."""
    parse: Parse = (lambda path: [parse_path(path)]) if bare_path and "{{" not in text else parse_text
    source = text if parse is parse_text else text.strip()
    pieces, position = [], 0
    for mention in sorted(_mentions(source, parse), key=lambda found: found.span):
        start, end = mention.span
        if candidates := list(_spellings(mention, source[start:end], names)):
            pieces += [source[position:start], _first_readable(candidates, parse, source[end : end + 1])]
            position = end
    return "".join([*pieces, source[position:]]) if pieces else text


class _Spelling(NamedTuple):
    root: str
    name: str
    text: str


def _spellings(mention: _Mention, written: str, names: NewNames) -> Iterator[_Spelling]:
    """The ways to write the new name, best first. Brackets and quotes stay where the author had them."""
    if mention.root != "@":
        if new_id := (names.ids if mention.root == "steps" else names.merged).get(mention.name):
            optional = "?." if written.startswith("?.") else ""
            keys = _keys(new_id, optional)[written.endswith("]") :]
            yield from (_Spelling(mention.root, new_id, key) for key in keys)
    elif target := names.labels.get(mention.name):
        label = target.label.replace(" ", "_")
        if label:
            labels = [f"@{label}", f"@{_quoted(target.label)}"][written[1] in "\"'" :]
            yield from (_Spelling("@", label, text) for text in labels)
        yield from (_Spelling("steps", target.id, f"steps{key}") for key in _keys(target.id, ""))


def _keys(name: str, optional: str) -> list[str]:
    """A path has no escapes, so there the last two serve for a name with a quote or a backslash."""
    brackets = [f"{optional}[{literal}]" for literal in (_quoted(name), f'"{name}"', f"'{name}'")]
    return [f"{optional or '.'}{name}", *brackets, *(key.removeprefix("?.") for key in brackets)]


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _first_readable(candidates: list[_Spelling], parse: Parse, following: str) -> str:
    """The parser is the judge of what needs quotes."""
    for root, name, text in candidates:
        whole = root + text if text[0] in ".?[" else text
        probe = f"{{{{ {whole}.x }}}}" if parse is parse_text else f"{whole}.x"
        runs_on = text.endswith(name) and (following == "-" or following.isalnum())
        if not runs_on and [found[:2] for found in _mentions(probe, parse)] == [(root, name)]:
            return text
    raise ValueError(f"{excerpt(candidates[-1].name)!r} cannot be written in a condition's field")


def _mentions(text: str, parse: Parse) -> Iterator[_Mention]:
    try:
        parts = parse(text)
    except (TemplateSyntaxError, RecursionError):
        return
    pending: list[tuple[object, bool]] = [(part.expression, False) for part in parts if not isinstance(part, str)]
    while pending:
        node, shadowed = pending.pop()
        match node:
            case Label(label):
                yield _Mention("@", label, node.span)
            case Member(Name("steps"), Constant(str(name))) if not shadowed:
                yield _Mention("steps", name, node.key_span)
            case Member(Name("merged") | Member(_, Constant("merged")), Constant(str(name))):
                yield _Mention("merged", name, node.key_span)
            case Arrow(parameters):
                shadowed |= any(parameter.name == "steps" for parameter in parameters)
        children = vars(node).values() if isinstance(node, Node) else node if isinstance(node, tuple) else ()
        pending += [(child, shadowed) for child in children]
