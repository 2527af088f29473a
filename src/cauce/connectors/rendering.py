"""Renders `params` or `body`, so that a value stays text in the fields that have a syntax of their own."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from cauce.connectors.hooks import Renderer, hook
from cauce.workflow.context import Context
from cauce.workflow.templates import Template, compile_template, to_text
from cauce.workflow.values import Json, dumps, loads


class Rendering:
    def __init__(self, template: Template, escapes: Mapping[str, str]) -> None:
        source = template.source if isinstance(template.source, dict) else {}
        self._special: dict[str, Renderer] = {key: hook(name) for key, name in escapes.items() if key in source}
        self._source = source
        self._plain = compile_template(source | dict.fromkeys(self._special)) if self._special else template

    def render(self, context: Context) -> Json:
        plain = self._plain.render(context)
        if not self._special:
            return plain
        return plain | {key: render(self._source[key], context, plain) for key, render in self._special.items()}


def compiled(source: Json) -> Template:
    return _compiled(dumps(source))


def escaped(source: Json, context: Context, escape: Callable[[str], str]) -> Json:
    """The author's text goes as written, and each value is escaped unless it is inside `raw()`. Null stays null."""
    template = compiled(source)
    parts = template.parts
    if template.is_constant:
        return source
    if parts == (template,):
        value = template.render(context)
        return value if value is None or template.is_raw else escape(to_text(value))
    return "".join(
        part if isinstance(part, str) else (str if part.is_raw else escape)(part.render_text(context)) for part in parts
    )


def in_query_language(source: Json, context: Context) -> Json:
    """For a search such as `name = '{{name}}'`. One whole template is the search itself."""
    if len((template := compiled(source)).parts) == 1:
        return template.render(context)
    return escaped(source, context, lambda text: text.replace("\\", "\\\\").replace("'", "\\'").replace('"', '\\"'))


@lru_cache(maxsize=1024)
def _compiled(source: bytes) -> Template:
    return compile_template(loads(source))
