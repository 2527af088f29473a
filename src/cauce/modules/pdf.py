"""The `pdf` node."""

from collections.abc import Mapping
from contextlib import closing
from typing import ClassVar

from cauce.effects.conversions.node import FormatConfig, format_module
from cauce.effects.conversions.workspace import Workspace
from cauce.workflow.values import Json

_HYPHEN_AT_LINE_END = "\ufffe"


class PdfConfig(FormatConfig):
    """Takes the text out of a PDF file, and outputs `{text, pages}`: all of it, and the list of each page's.

    A scanned page is a picture, and its text is empty. This node needs the extra `cauce[pdf]`.
    """

    needs: ClassVar[Mapping[str, str]] = {"pypdfium2": "pdf"}


def convert(request: Json, workspace: Workspace) -> Json:
    from pypdfium2 import PdfDocument, PdfiumError

    source, pages, size = workspace.source(request["input"]), [], 0
    try:
        with closing(PdfDocument(source.stream)) as document:
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    pages.append(
                        text.get_text_range().replace("\r\n", "\n").replace(_HYPHEN_AT_LINE_END, "-\n").strip()
                    )
                workspace.check(size := size + 2 * len(pages[-1]))
    except PdfiumError as error:
        reason = (
            "is protected by a password" if "password" in str(error).lower() else f"is not a readable PDF ({error})"
        )
        raise ValueError(f"{source.filename} {reason}") from None
    return {"text": "\n\n".join(filter(None, pages)), "pages": pages}


MODULE = format_module("pdf", PdfConfig, convert)
