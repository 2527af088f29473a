"""The `markdown` node."""

from pydantic import Field

from cauce.effects.conversions.node import FormatConfig, format_module
from cauce.effects.conversions.workspace import Workspace
from cauce.workflow.values import Json


class MarkdownConfig(FormatConfig):
    """Turns Markdown, as text or a file, into HTML text. It reads CommonMark, with tables and `~~strikethrough~~`.

    HTML in the input is shown as text, and a `javascript:` address makes no link, so the output is safe in a page or a
    mail. Put it in `sendmail` as `html: "{{raw(_input)}}"`.
    """

    allow_html: bool = Field(default=False, description="Let HTML in the input pass. Only for text that you trust.")
    line_breaks: bool = Field(default=False, description="Keep every line break, as chats do.")


def convert(request: Json, workspace: Workspace) -> Json:
    from markdown_it import MarkdownIt

    options = {"html": request["allowHtml"], "breaks": request["lineBreaks"]}
    text = workspace.source(request["input"]).text().read()
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).render(text)


MODULE = format_module("markdown", MarkdownConfig, convert)
