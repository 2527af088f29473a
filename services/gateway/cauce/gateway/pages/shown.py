"""JSON as a person reads it: fields, lists and tables, within a bound."""

import re

from msgspec import Struct

from cauce.effects.files import is_file
from cauce.workflow.datasets import Dataset
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json

_MOST_VALUES = 5_000
_MOST_CHARACTERS = 20_000
_MOST_COLUMNS = 8
_DEEPEST = 8
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|[_-]+")


class Shown(Struct, frozen=True, rename="camel"):
    kind: str
    text: str = ""
    link: str = ""
    children: list[tuple[str, "Shown"]] = []
    left_out: int = 0


def label_of(name: str) -> str:
    """`firstName` and `first_name` are both "First name"."""
    if " " in name or not (words := [word for word in _WORD_BREAK.split(name) if word]):
        return name
    text = " ".join(word if word.isupper() else word.lower() for word in words)
    return text[0].upper() + text[1:]


class Display:
    """With a `file_address`, each file links to that and its place in `files`."""

    def __init__(self, value: Json, file_address: str = "") -> None:
        self.files: list[Json] = []
        self._file_address = file_address
        self._room = _MOST_VALUES
        self.shown = None if value in (None, "", {}, []) else self._show(value, 0)

    def _offer(self, file: Json, name: str) -> Shown:
        self.files.append(file)
        return Shown("file", name, self._file_address and f"{self._file_address}{len(self.files) - 1}")

    def _show(self, value: Json, depth: int) -> Shown:
        self._room -= 1
        if is_file(value):
            return self._offer(value, str(value.get("filename") or "file"))
        if dataset := Dataset.of(value):
            rows = f"{dataset.length:,} row{'s' * (dataset.length != 1)}"
            # A batch's file would give away the rest of its dataset.
            if dataset.offset is not None or not self._file_address:
                return Shown("text", rows)
            return self._offer({"id": dataset.id, "filename": f"{rows}.jsonl"}, f"{rows}.jsonl")
        if not isinstance(value, dict | list) or not value or depth == _DEEPEST:
            text = ("No", "Yes")[value] if isinstance(value, bool) else "" if value in ({}, []) else to_text(value)
            return Shown("text", text[:_MOST_CHARACTERS] or "—", left_out=max(len(text) - _MOST_CHARACTERS, 0))
        children = []
        for name, child in value.items() if isinstance(value, dict) else (("", each) for each in value):
            if self._room <= 0:
                break
            children.append((label_of(name), self._show(child, depth + 1)))
        kind = "fields" if isinstance(value, dict) else "table" if children and _is_table(value) else "list"
        return Shown(kind, children=children, left_out=len(value) - len(children))


def _is_table(rows: list[Json]) -> bool:
    if not isinstance(first := rows[0], dict) or is_file(first) or not 0 < len(first) <= _MOST_COLUMNS:
        return False
    return all(isinstance(row, dict) and list(row) == list(first) for row in rows)
