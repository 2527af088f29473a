"""Tells from a template's syntax whether it has a use for a value that is text."""

from cauce.workflow.templates.calls import function_name
from cauce.workflow.templates.library import METHODS
from cauce.workflow.templates.parser import parse_text
from cauce.workflow.templates.syntax import Binary, Call, Conditional, Constant, Member, Name, Node, Placeholder, Spread
from cauce.workflow.values import Json

_KEEP_THE_KIND = ("slice", "concat")
"""Of text they give text, and of a list a list."""


def makes_list_of_text(source: Json, root: str, field: str) -> bool:
    """Whether the template could give a list although `root.field` is text, as by splitting or wrapping it."""

    def uses(node: object, text_serves: bool) -> bool:
        match node:
            case Member(Name(name), Constant(key)) if (name, key) == (root, field):
                return text_serves
            case Call(callee, arguments) if function := function_name(callee):
                return uses(arguments, not function.startswith("Object."))
            case Call(Member(holder, Constant(str(method))), arguments):
                takes_text = text_serves if method in _KEEP_THE_KIND else str in METHODS[method]
                return uses(holder, takes_text) or uses(arguments, True)
            case Member(holder) | Spread(holder):
                return uses(holder, False)
            case Binary("??" | "||" | "&&", left, right):
                return uses((left, right), text_serves)
            case Conditional(test, then, otherwise):
                return uses(test, False) or uses((then, otherwise), text_serves)
            case Node():
                return uses(tuple(vars(node).values()), True)
            case tuple():
                return any(uses(each, text_serves) for each in node)
        return False

    def within(value: Json, is_item: bool) -> bool:
        if isinstance(value, dict | list):
            return any(within(each, True) for each in (value.values() if isinstance(value, dict) else value))
        parts = parse_text(value) if isinstance(value, str) else []
        return any(uses(part.expression, is_item) for part in parts if isinstance(part, Placeholder))

    return within(source, False)
