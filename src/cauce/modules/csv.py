"""The `csv` node."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cauce.effects.csv.reading import read_rows
from cauce.effects.csv.writing import write_rows
from cauce.effects.files import File, is_file, parse_content_type
from cauce.workflow.config import Choice, NodeConfig, Templated, TemplatedText
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Module, Result
from cauce.workflow.values import Json
from cauce.workflow.wording import show


def _parse_delimiter(text: str) -> str:
    delimiter = "\t" if text.lower() in ("tab", "\\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f'expected one character, such as "," or ";", or "tab"; found {show(text)}')
    return delimiter


class CsvConfig(NodeConfig):
    """Parses CSV into a list of rows, or writes rows into a CSV file.

    Parsed rows are objects of texts, named by the header; a byte order mark and blank lines are skipped. A written
    cell that a spreadsheet would run as a formula gets a leading `'`. Negative numbers stay as they are.
    """

    action: Choice[Literal["parse", "write"]] = Field(default="parse", description="Which way to convert.")
    input: Templated | None = Field(
        default=None,
        description="Text or a file to parse, or a list of objects or of lists to write. The node's input by default.",
    )
    delimiter: Annotated[str, AfterValidator(_parse_delimiter)] | None = Field(
        default=None,
        description='One character, or "tab". By default it is written as a comma, and read from the first row: a '
        "comma, semicolon, tab or bar.",
    )
    columns: tuple[str, ...] | None = Field(
        default=None,
        description="The columns to keep, in order. If the first row parsed has none of them, the file is taken to "
        "have no header, and these name its columns.",
    )
    filename: TemplatedText = Field(default="data.csv", validate_default=True, description="The written file's name.")


def run(data: Json, config: CsvConfig, context: Context) -> Result:
    source = config.input.render(context) if config.input else data
    if source is None:
        raise NodeError(ErrorType.EMPTY_INPUT_DATA, f"there is nothing to {config.action}: the input is null")
    try:
        if config.action == "parse":
            return {"data": read_rows(_text_of(source), config.delimiter, config.columns, context.limits)}
        text = write_rows(source, config.delimiter or ",", config.columns, context.limits)
    except ValueError as error:
        raise NodeError(ErrorType.UNKNOWN_ERROR, f"cannot {config.action} the CSV: {error}") from None
    return {"data": File(config.filename.render_text(context), "text/csv; charset=utf-8", text.encode()).to_json()}


def _text_of(source: Json) -> str:
    if isinstance(source, str):
        return source
    if not is_file(source):
        raise ValueError(f"expected text or a file, found {show(source)}; point `input` at it, as in {{{{body}}}}")
    file = File.from_json(source, "input")
    charset = parse_content_type(file.content_type)[1] or "utf-8"
    try:
        return file.content.decode(charset)
    except (LookupError, UnicodeError):
        raise ValueError(
            f"{file.filename} is not {charset} text; save it as CSV UTF-8, or name its charset in its contentType"
        ) from None


MODULE = Module(type="csv", config=CsvConfig, run=run, category="Data")
