"""The `{{…}}` language, described in docs/templates.md.

Text goes through `lexer` and `parser` into a `syntax` tree, which `compiler` turns into closures, once. A render calls
them with a `Meter`, which holds the run's context and counts the work done.
"""

from cauce.workflow.templates.binding import bind
from cauce.workflow.templates.errors import TemplateSyntaxError
from cauce.workflow.templates.escaping import Escape
from cauce.workflow.templates.references import References
from cauce.workflow.templates.static import StaticContext, preview
from cauce.workflow.templates.template import Template, compile_path, compile_template
from cauce.workflow.templates.values import to_text

__all__ = [
    "Escape",
    "References",
    "StaticContext",
    "Template",
    "TemplateSyntaxError",
    "bind",
    "compile_path",
    "compile_template",
    "preview",
    "to_text",
]
