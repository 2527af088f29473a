"""Google Sheets. Every write is RAW, so that no text becomes a formula, a number or a date."""

from urllib.parse import quote

from cauce.connectors.hooks import Send
from cauce.connectors.model import Body
from cauce.connectors.request import ApiRequest
from cauce.connectors.shipped._google import google_api
from cauce.connectors.shipped._writing import anything, body, choice, integer, listing, parameter, polling, record, text
from cauce.effects.columns import distinct_names
from cauce.effects.stored import rows_as_json
from cauce.workflow.datasets import Dataset
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import EffectContext
from cauce.workflow.scalars import parse_integer
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json, loads
from cauce.workflow.wording import show, suggest

ROW = "_row"

_READING = "valueRenderOption=UNFORMATTED_VALUE&dateTimeRenderOption=FORMATTED_STRING"
_WRITING = "valueInputOption=RAW"
_EXACT_BELOW = 10**15
"""A cell's number keeps 15 digits."""


async def get_rows(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    header_row, after_row = _number(request, "headerRow", 1), _number(request, "afterRow", 0)
    header, *rows = (await _read(request, send, ""))[header_row - 1 :] or [[]]
    names = _names(header, max(map(len, [header, *rows])))
    return [
        dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)) | {ROW: number}
        for number, cells in enumerate(rows, header_row + 1)
        if number > after_row and any(cell != "" for cell in cells)
    ]


async def append_rows(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    given = request["body"]
    if dataset := Dataset.of(given):
        given = loads(await rows_as_json(dataset, context))
    rows = [_fields(row) for row in (given if isinstance(given, list) else [given])]
    if not any(rows):
        return {"updatedRows": 0}
    header_row, names = await _header(request, send)
    new_header = [] if names else [names := list(dict.fromkeys(name for row in rows for name in row))]
    values = [*new_header, *(_cells(row, names, absent="") for row in rows)]
    url = f"{_range_url(request, f'!A{header_row}')}:append?{_WRITING}&insertDataOption=INSERT_ROWS"
    answer = await send({**request, "url": url, "body": {"values": values}})
    return answer.get("updates", {}) | {"updatedRows": len(rows)}


async def update_row(request: ApiRequest, send: Send, context: EffectContext) -> Json:
    row = _number(request, "row", 1)
    header_row, names = await _header(request, send)
    if row <= header_row:
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"params.row: expected a row below the header, found {row}")
    # Sheets leaves a cell as it is for a null.
    values = [_cells(_fields(request["body"]), names, absent=None)]
    return await send({**request, "url": f"{_range_url(request, f'!A{row}')}?{_WRITING}", "body": {"values": values}})


def _number(request: ApiRequest, name: str, lowest: int) -> int:
    try:
        return parse_integer(request["options"].get(name, lowest), lowest)
    except ValueError as error:
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"params.{name}: {error}") from None


def _range_url(request: ApiRequest, cells: str) -> str:
    """Unquoted, a sheet that is named Q1 would be a cell."""
    sheet = to_text(request["options"]["sheet"]).replace("'", "''")
    return f"{request['url']}/" + quote(f"'{sheet}'{cells}", safe="")


async def _read(request: ApiRequest, send: Send, cells: str) -> list[list[Json]]:
    reading: ApiRequest = {**request, "method": "GET", "url": f"{_range_url(request, cells)}?{_READING}"}
    reading.pop("bodyType", None)
    try:
        values: list[list[Json]] = (await send(reading)).get("values", [])
    except NodeError as error:
        error.refused = True
        raise
    return values


async def _header(request: ApiRequest, send: Send) -> tuple[int, list[str]]:
    number = _number(request, "headerRow", 1)
    header = next(iter(await _read(request, send, f"!{number}:{number}")), [])
    return number, _names(header, len(header))


def _names(header: list[Json], count: int) -> list[str]:
    """A column without a name goes by its letters."""
    titles = [to_text(title).strip() for title in header] + [""] * (count - len(header))
    return distinct_names([ROW, *(title or _letters(index) for index, title in enumerate(titles))])[1:]


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _fields(row: Json) -> dict[str, Json]:
    if not isinstance(row, dict):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"body: expected a row as an object by header, found {show(row)}")
    return {name: value for name, value in row.items() if name != ROW}


def _cells(row: dict[str, Json], names: list[str], absent: Json) -> list[Json]:
    if unknown := sorted(row.keys() - set(names)):
        message = f"body: the sheet has no column {show(unknown[0])}{suggest(unknown[0], names)}"
        raise NodeError(ErrorType.TEMPLATE_ERROR, message)
    return [_cell(row[name]) if name in row else absent for name in names]


def _cell(value: Json) -> Json:
    if isinstance(value, dict | list) or (isinstance(value, int) and abs(value) >= _EXACT_BELOW):
        return to_text(value)
    return "" if value is None else value


_api = google_api("Google Sheets", "Read and write rows.", "https://sheets.googleapis.com/v4", "spreadsheets")
_ID = {"spreadsheetId": text("The long id in the spreadsheet's address.")}
_SHEET = _ID | {
    "sheet!": parameter(text("The name on the sheet's tab."), "adapter"),
    "headerRow": parameter(integer("The row that names the columns, if not the first."), "adapter"),
}
_RANGE = _ID | {"range": text("In A1 notation, such as Orders!A2:C9.")}
_VALUES = "/spreadsheets/{spreadsheetId}/values"
_UPDATED = {"spreadsheetId": "", "updatedRange": "", "updatedRows": 0, "updatedColumns": 0, "updatedCells": 0}
_SPREADSHEET = {
    "spreadsheetId": "",
    "spreadsheetUrl": "",
    "properties": {"title": "", "timeZone": ""},
    "sheets": [{"properties": {"sheetId": 0, "title": "", "index": 0}}],
}

_api.add(
    "getRows",
    f"GET {_VALUES}",
    "Get a sheet's rows as objects by header, each with its number as _row",
    _SHEET | {"afterRow": parameter(integer("Leave out the rows up to this number."), "adapter")},
    answer=[{ROW: 0}],
    adapter=get_rows,
    poll=polling("{{_row}}", {"params": {"afterRow": "{{_cursor}}"}}, cursor="{{_row}}"),
)
_api.add(
    "appendRows",
    f"POST {_VALUES}",
    "Add rows at the end of a sheet",
    _SHEET,
    Body(required=True, schema=anything("An object by header, or a list of them.", type=["object", "array"])),
    _UPDATED,
    append_rows,
    description="An empty sheet gets a header first. In any other, a name that the header lacks is an error.",
)
_api.add(
    "updateRow",
    f"PUT {_VALUES}",
    "Change some cells of a row",
    _SHEET | {"row!": parameter(integer("The row's number, as in _row."), "adapter")},
    Body(required=True, schema=record(None, "The new values by header. Null empties a cell.")),
    _UPDATED,
    update_row,
)
_api.add(
    "getValues",
    f"GET {_VALUES}/{{range}}",
    "Get a range as lists of cells",
    _RANGE | {"valueRenderOption": choice("FORMATTED_VALUE UNFORMATTED_VALUE FORMULA")},
    answer={"range": "", "values": [[]]},
)
_api.add(
    "updateValues",
    f"PUT {_VALUES}/{{range}}",
    "Write lists of cells to a range",
    _RANGE | {"valueInputOption": parameter(choice("RAW USER_ENTERED", "USER_ENTERED reads formulas."), default="RAW")},
    body({"values!": listing(listing({}), "A list of cells for each row.")}),
    _UPDATED,
)
_api.add("clearValues", f"POST {_VALUES}/{{range}}:clear", "Empty a range", _RANGE, body({}), {"clearedRange": ""})
_api.add("getSpreadsheet", "GET /spreadsheets/{spreadsheetId}", "Get the title and the sheets", _ID, None, _SPREADSHEET)
_api.add(
    "createSpreadsheet",
    "POST /spreadsheets",
    "Create a spreadsheet",
    body=body({"properties!": record({"title!": text(), "timeZone": text()}), "sheets": listing(record())}),
    answer=_SPREADSHEET,
)
_api.add(
    "batchUpdate",
    "POST /spreadsheets/{spreadsheetId}:batchUpdate",
    "Add sheets, delete rows, format cells or make other changes",
    _ID,
    body({"requests!": listing(record(), "Such as {addSheet: {properties: {title: May}}}.")}),
    {"replies": [{}]},
)

CONNECTOR = _api.connector()
