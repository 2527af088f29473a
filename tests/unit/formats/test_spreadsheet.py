"""The samples were written by LibreOffice."""

import io
import zipfile
from pathlib import Path

import pytest

from tests.support.files import bytes_of, convert, refusal, whole

SAMPLES = Path(__file__).with_name("samples")
KINDS = ["orders.xlsx", "orders.xls", "orders.ods", "orders-1904.xlsx", "orders-1904.xls"]
ORDERS = [
    {"Code": "007", "Name": "Núñez", "Day": "2030-01-07", "Total": 12.5, "Paid": True},
    {"Code": "008", "Name": None, "Day": "1999-12-31", "Total": 0.3, "Paid": False},
]


def sample(name):
    return whole((SAMPLES / name).read_bytes(), "upload")


@pytest.mark.parametrize("name", KINDS)
def test_the_first_visible_sheet_without_its_title_margin_and_blank_rows(name):
    assert convert("spreadsheet", sample(name)) == ORDERS


@pytest.mark.parametrize("name", KINDS)
def test_times_and_errors(name):
    expected = {"At": "2030-01-07T09:30:00", "Opens": "08:15:00", "Took": "PT26H30M", "Broken": None}
    assert convert("spreadsheet", sample(name), sheet="times") == [expected]


@pytest.mark.parametrize("name", KINDS)
def test_a_cell_merged_down_a_column_is_in_each_of_its_rows(name):
    rows = convert("spreadsheet", sample(name), sheet=4)
    assert [tuple(row.values()) for row in rows] == [
        ("North", "Oslo", 2),
        ("North", "Bergen", 1),
        ("South", "Cádiz", 3),
    ]


def test_choosing_sheets_columns_and_rows():
    file = sample("orders.xlsx")
    every = convert("spreadsheet", file, sheet="*")
    assert (list(every), every["Orders"], every["Empty"]) == (["Empty", "Orders", "Regions", "Times"], ORDERS, [])
    assert convert("spreadsheet", file, sheet="Secret") == [{"a": 1}]
    assert convert("spreadsheet", file, columns=["total", "code"])[0] == {"total": 12.5, "code": "007"}
    assert convert("spreadsheet", file, skipRows=3) == ORDERS
    assert 'did you mean "Orders"' in refusal("spreadsheet", file, sheet="Ordrs")
    assert "the header on row 4 has no column 'size'" in refusal("spreadsheet", file, columns=["code", "size"])


@pytest.mark.parametrize(
    ("content", "advice"),
    [(b"a,b\n1,2", "`csv`"), (b"\n<html><table>", "`html`"), (b"", "not a readable"), (b"PK\3\4cut", "not a readable")],
)
def test_what_is_no_workbook_is_named(content, advice):
    assert advice in refusal("spreadsheet", whole(content, "export.xls"))


def test_written_text_stays_text():
    texts = ["=1+1", "007", "2030-01-07", "https://example.test", "<r><t>a</t></r>", " a\nb ", "_x0041_", "😀\x01"]
    rows = [{"=name": text, "n": 1} for text in texts]
    file = convert("spreadsheet", rows, action="write")
    assert convert("spreadsheet", file) == rows
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(bytes_of(file))).read("xl/worksheets/sheet1.xml")
    assert convert("spreadsheet", rows, action="write") == file


def test_written_values_keep_their_types_and_digits():
    rows = [{"a": 1, "b": -2.5, "c": False, "d": None}, {"e": 10**15 + 1, "a": [1, {"x": None}]}]
    assert convert("spreadsheet", convert("spreadsheet", rows, action="write")) == [
        {"a": 1, "b": -2.5, "c": False, "d": None, "e": None},
        {"a": '[1,{"x":null}]', "b": None, "c": None, "d": None, "e": "1000000000000001"},
    ]


def test_several_sheets_are_written_and_what_does_not_fit_is_refused():
    sheets = {"One": [{"a": 1}], "Two": []}
    assert convert("spreadsheet", convert("spreadsheet", sheets, action="write", sheet="*"), sheet="*") == sheets
    assert "32,767" in refusal("spreadsheet", [{"a": "x" * 32_768}], action="write")
    assert "Invalid Excel character" in refusal("spreadsheet", [], action="write", sheet="a/b")


def test_a_cover_sheet_is_not_taken_for_the_data():
    file = convert("spreadsheet", {"About": [["Export"], ["of today"]], "Data": ORDERS}, action="write", sheet="*")
    assert '"About" could be a cover for the sheet "Data"' in refusal("spreadsheet", file)
