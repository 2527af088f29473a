"""Finds the merged cells of an ods file, which its reader tells only of Excel's formats."""

from typing import BinaryIO
from zipfile import ZipFile, is_zipfile

Range = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last cell, each as a row and a column from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")


def merged_in_ods(stream: BinaryIO) -> dict[str, list[Range]]:
    """Those that span rows, by sheet. Any other kind of file has none."""
    from lxml import etree

    if not is_zipfile(stream) or "content.xml" not in (archive := ZipFile(stream)).namelist():
        return {}
    found: dict[str, list[Range]] = {}
    ranges, row = list[Range](), 0
    tags = (f"{_TABLE}table", f"{_TABLE}table-row")
    for _, element in etree.iterparse(archive.open("content.xml"), tag=tags, resolve_entities=False):
        if element.tag == tags[0]:
            found[element.get(f"{_TABLE}name", "")], ranges, row = ranges, [], 0
            continue
        column = 0
        for cell in element.iterchildren(*_CELLS):
            rows, columns = (int(cell.get(f"{_TABLE}number-{each}-spanned", 1)) for each in ("rows", "columns"))
            if rows > 1:
                ranges.append(((row, column), (row + rows - 1, column + columns - 1)))
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
        element.clear()
    return found
