"""Places values in a list of addresses. A value fills the place that the author left for it, and no other.

- Alone between commas, it is any number of addresses.
- Before `<`, it is part of a name, which is quoted if need be.
- Anywhere else it is part of one address.
"""

import re
from collections.abc import Iterator
from email.utils import quote, unquote
from functools import lru_cache

from cauce.effects.files import one_line
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.templates import Template, compile_template, to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_HOLE = "\0"
"""Stands for a template while the text is taken apart. No header can hold this character."""
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ENTRY = re.compile(rf"(?:{_QUOTED}|[^,])++")
_NAMED = re.compile(rf"(\s*)((?:{_QUOTED}|[^<])*+)(<.*)", re.DOTALL)
_SPECIAL_IN_NAME = re.compile(r'[()<>\[\]:;@\\,."]')
_SPECIAL_IN_ADDRESS = re.compile(r'[()<>:;,"\s]')

_compile_item = lru_cache(maxsize=1024)(compile_template)


def render_addresses(template: Template, context: Context, place: str) -> Json:
    """Text or a list, for `parse_addresses`."""
    source = template.source
    if template.is_constant:
        return source
    if isinstance(source, list) and all(isinstance(item, str) for item in source):
        return [render_addresses(_compile_item(item), context, place) for item in source]
    if len(template.parts) == 1 or _HOLE in source:
        return template.render(context)
    outline, values = "", []
    for part in template.parts:
        if isinstance(part, str):
            outline += part
        elif part.is_raw:
            outline += one_line(part.render_text(context), place)
        else:
            outline += _HOLE
            values.append(part.render(context))
    unplaced = iter(values)
    return _ENTRY.sub(lambda entry: _fill_entry(entry[0], unplaced, place), outline)


def _fill_entry(entry: str, values: Iterator[Json], place: str) -> str:
    if entry.strip() == _HOLE:
        value = next(values)
        return entry.replace(_HOLE, ", ".join(map(to_text, value if isinstance(value, list) else [value])))
    name, address = "", entry
    if named := _NAMED.fullmatch(entry):
        name, address = named[1] + _fill_name(named[2], values), named[3]
    return name + re.sub(_HOLE, lambda _: _inside_address(next(values), place), address)


def _fill_name(outline: str, values: Iterator[Json]) -> str:
    if _HOLE not in outline:
        return outline
    unquoted = re.sub(_QUOTED, lambda quoted: unquote(quoted[0]), outline)
    name = re.sub(_HOLE, lambda _: to_text(next(values)), unquoted).strip()
    return f'"{quote(name)}" ' if _SPECIAL_IN_NAME.search(name) else f"{name} "


def _inside_address(value: Json, place: str) -> str:
    text = to_text(value).strip()
    if _SPECIAL_IN_ADDRESS.search(text):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: {show(text)} cannot be part of one mail address")
    return text
