"""A bare path, as in a condition's `field`. It has no operators, so its keys may hold spaces and hyphens."""

import re

from cauce.workflow.effort import spend_reading
from cauce.workflow.templates.errors import TemplateSyntaxError, excerpt
from cauce.workflow.templates.lexer import STEPS_PER_TOKEN
from cauce.workflow.templates.syntax import Constant, Label, Member, Name, Node, Placeholder

_STEP = re.compile(r"""(?:^|\??\.)([^.\[\]]+?)(?=\?\.|[.\[]|$)|\[(?:([0-9]{1,18})|"([^"]*)"|'([^']*)')\]""")


def parse_path(text: str) -> Placeholder:
    text = text.strip()
    node: Node = Name("_input")
    position = 0
    while match := _STEP.match(text, position):
        spend_reading(STEPS_PER_TOKEN)
        name, index, double_quoted, single_quoted = match.groups()
        if name and position == 0:
            node = Label(name[1:].replace(" ", "_"), match.span()) if name.startswith("@") else Name(name)
        else:
            key = Constant(int(index) if index else name or double_quoted or single_quoted or "")
            holder_source = excerpt(text, 0, position) or "the input"
            node = Member(node, key, False, holder_source, excerpt(text, 0, match.end()), match.span())
        position = match.end()
    if not text or position < len(text):
        raise TemplateSyntaxError(
            f"expected a path such as order.items[0].name, or a template, found {excerpt(text)!r}"
        )
    return Placeholder(node, text)
