"""The tree of an expression. A `source` is the node's own text, for messages."""

from dataclasses import dataclass

from cauce.workflow.values import Json

MAX_DEPTH = 64
"""Nesting of an expression. Parsing, compiling and rendering all recurse, within Python's stack."""

Span = tuple[int, int]
"""Where something starts and ends in the text that was parsed."""


class Node:
    pass


@dataclass(frozen=True)
class Constant(Node):
    value: Json


@dataclass(frozen=True)
class Pattern(Node):
    pattern: str
    flags: str


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Label(Node):
    label: str
    span: Span


@dataclass(frozen=True)
class Member(Node):
    holder: Node
    key: Node
    optional: bool
    """Whether a `?.` stands here or earlier in the chain."""
    holder_source: str
    source: str
    key_span: Span
    """The key with its dot or brackets."""


@dataclass(frozen=True)
class Spread(Node):
    value: Node


@dataclass(frozen=True)
class Call(Node):
    callee: Node
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Parameter:
    """A name for the argument at `position`, or for the part of it that `key` names, as in `([k, v]) => …`."""

    name: str
    position: int
    key: str | int | None = None


@dataclass(frozen=True)
class Arrow(Node):
    parameters: tuple[Parameter, ...]
    body: Node


@dataclass(frozen=True)
class Array(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True)
class Object(Node):
    entries: tuple[tuple[Node, Node] | Spread, ...]


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(frozen=True)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Conditional(Node):
    test: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True)
class Interpolation(Node):
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Placeholder:
    """One `{{…}}` of a text."""

    expression: Node
    source: str
