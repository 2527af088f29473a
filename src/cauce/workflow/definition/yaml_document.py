"""Builds a JSON value from YAML.

libyaml reads the syntax. Values follow YAML 1.2's core schema, so `no`, `09:30` and `2026-05-11` stay text, and
keys are always text. So does `01234`, which as a number would lose its zero. Building from events lets each limit
refuse a document before it costs stack or memory.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from cauce.service.terminal import printable
from cauce.workflow.config import Location
from cauce.workflow.definition.problems import MAX_LISTED, refusal, too_deep
from cauce.workflow.effort import spend_reading
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_STEPS_PER_EVENT = 6
_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}
_WORDS = {
    spelling: value
    for word, value in (("", None), ("~", None), ("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|(?P<special>[-+]?\.(?:inf|Inf|INF|nan|NaN|NAN))"
)
_ZERO_PADDED = re.compile(r"0[0-9]+")
_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_TEMPLATE_IN_COMMENT = re.compile(r"[ \t]+#[^\s{]*\{\{")
_QUOTE_TEMPLATES = 'put a value that holds a template in quotes, as in "{{name}}"'


def parse_yaml(data: bytes, limits: Limits) -> tuple[Json, list[Location]]:
    """The value, and where it has duplicate keys. Raises DefinitionError."""
    # libyaml compares each such directive with all the others, before it gives any event. The NULs are UTF-16's.
    spend_reading(data.replace(b"\0", b"").count(b"%TAG") ** 2 // 50)
    builder = _Builder(limits)
    lines = _LINE_BREAK.split(data.decode("utf-8-sig", "replace")) if b"#" in data else []
    try:
        for event in yaml.parse(data, yaml.CSafeLoader):
            try:
                builder.take(event)
                _check_not_cut(event, lines)
            except ValueError as error:
                raise refusal(f"{_place(event.start_mark)}: {error}") from None
    except yaml.MarkedYAMLError as error:
        # libyaml reads ahead, so it can meet its own, higher limit first.
        if "nesting depth" in str(error.problem):
            raise refusal(too_deep(limits)) from None
        raise refusal(f"{_place(error.problem_mark)}: not valid YAML: {_cause(error, data)}") from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise refusal(f"line {line}: {error.reason}; save the file as UTF-8 text") from None
    return builder.document, builder.duplicates


def _check_not_cut(event: Any, lines: list[str]) -> None:
    """To YAML, `Order #{{id}}` is `Order` and a comment."""
    if isinstance(event, yaml.ScalarEvent) and not event.style:
        end: Any = event.end_mark
        if end.line < len(lines) and _TEMPLATE_IN_COMMENT.match(lines[end.line], end.column):
            raise ValueError("the # starts a comment, which drops the template after it; put the value in quotes")


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read."""

    value: Json
    anchor: str | None
    size_before: int
    key: str | None = None
    merging: bool = False
    merged: list[Json] = field(default_factory=list)

    @property
    def awaits_key(self) -> bool:
        return self.key is None and isinstance(self.value, dict)


class _Builder:
    def __init__(self, limits: Limits) -> None:
        self.document: Json = None
        self.duplicates: list[Location] = []
        self._limits = limits
        self._open: list[_Open] = []
        self._anchors: dict[str | None, tuple[Json, int]] = {}
        self._size = 0
        """No more than the bytes that the value would take as JSON, with every alias written out."""

    def take(self, event: Any) -> None:
        spend_reading(_STEPS_PER_EVENT + len(self._open) // 32)
        if (tag := getattr(event, "tag", None)) not in _TAGS:
            raise ValueError(f"the tag {show(tag)} is not supported; put a value that starts with ! in quotes")
        if self._open and self._open[-1].awaits_key and not isinstance(event, yaml.MappingEndEvent):
            self._take_key(event)
        elif isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value) + 1
            self._add(_scalar(event), event.anchor, len(event.value) + 1)
        elif isinstance(event, yaml.AliasEvent):
            self._take_alias(event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) >= self._limits.max_json_depth:
                raise ValueError(too_deep(self._limits))
            self._open.append(_Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, self._size))
            self._size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = self._open.pop()
            self._add(_with_merged_keys(closed), closed.anchor, self._size - closed.size_before)

    def _take_key(self, event: Any) -> None:
        if not isinstance(event, yaml.ScalarEvent):
            raise ValueError(_QUOTE_TEMPLATES if isinstance(event, yaml.MappingStartEvent) else "a key must be text")
        parent = self._open[-1]
        parent.key = event.value
        parent.merging = event.value == "<<" and not event.style
        self._size += len(event.value)
        if event.value in parent.value and len(self.duplicates) < MAX_LISTED:
            self.duplicates.append(tuple(len(each.value) if each.key is None else each.key for each in self._open))

    def _take_alias(self, anchor: str | None) -> None:
        if anchor not in self._anchors:
            raise ValueError(f"no complete value before this alias has the anchor {show(anchor)}")
        value, size = self._anchors[anchor]
        self._size += size
        if self._size > self._limits.max_definition_bytes:
            limit = self._limits.describe("max_definition_bytes")
            raise ValueError(f"with its aliases written out, the definition's size in bytes exceeds {limit}")
        self._add(value, None, size)

    def _add(self, value: Json, anchor: str | None, size: int) -> None:
        if anchor is not None:
            self._anchors[anchor] = value, size
        if not self._open:
            if self.document is not None and value is not None:
                raise ValueError("a file holds one document, but this has a second after ---")
            self.document = self.document if value is None else value
            return
        parent = self._open[-1]
        if parent.key is None:
            parent.value.append(value)
        elif parent.merging:
            parent.merged += value if isinstance(value, list) else [value]
        else:
            parent.value[parent.key] = value
        parent.key = None


def _with_merged_keys(closed: _Open) -> Json:
    for source in closed.merged:
        if not isinstance(source, dict):
            raise ValueError(f"<< takes mappings, found {show(source)}")
        for key, value in source.items():
            closed.value.setdefault(key, value)
    return closed.value


def _scalar(event: Any) -> Json:
    text: str = event.value
    if event.tag in ("!", _STANDARD_TAG + "str") or (event.style and event.tag is None):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if (number := _NUMBER.fullmatch(text)) is None or _ZERO_PADDED.fullmatch(text):
        return text
    if number["decimal"] or number["based"]:
        return int(text, 10 if number["decimal"] else 0)
    if number["special"] or math.isinf(float(text)):
        raise ValueError(f"{show(text)} is not a finite number; put it in quotes if it is text")
    return float(text)


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"


def _cause(error: yaml.MarkedYAMLError, data: bytes) -> str:
    cause = printable(" ".join(filter(None, (error.problem, error.context))))
    line = b"".join(data.splitlines()[error.problem_mark.line :][:1]) if error.problem_mark else b""
    if line.lstrip(b" ").startswith(b"\t"):
        return f"{cause}; indent with spaces, not tabs"
    if "\N{NO-BREAK SPACE}".encode() in data:
        cause += " (the file holds no-break spaces, which YAML does not take for spaces)"
    if line.startswith(b"```"):
        return f"{cause}; remove the lines of ``` around the text"
    if b"{{" in line:
        return f"{cause}; {_QUOTE_TEMPLATES}"
    reserved = re.search(rb"[:-] ([*@`%])", line)
    return f"{cause}; put a value that starts with {reserved[1].decode()} in quotes" if reserved else cause
