"""Which control a property of a JSON Schema gets, and how what is typed in it is read."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from cauce.effects.files import is_file
from cauce.gateway.pages.schemas import TITLES, Flattener, Schema, type_of
from cauce.gateway.pages.shown import label_of
from cauce.workflow.confined.readings import read_number
from cauce.workflow.templates import to_text
from cauce.workflow.values import MISSING, Json, Missing, dumps, loads

_INPUT_TYPES = {
    "email": "email",
    "date": "date",
    "uri": "url",
    "password": "password",
    "date-time": "datetime-local",
    "time": "time",
}
_IN_UTC = ("datetime-local", "time")
_WITHOUT_ZONE = re.compile(r"(?:([\d-]{10})[T ])?(\d\d:\d\d)(:\d\d(?:\.\d+)?)?")
_PLAIN_KEY = re.compile(r"[^\W_][\w -]*")
_LONG_TEXT = 200
_DEEPEST = 4
_MOST_CONTROLS = 500
_ADVICE = {"lines": "One on each line.", "json": "As JSON."} | dict.fromkeys(_IN_UTC, "In UTC.")


class Option(NamedTuple):
    label: str
    value: Json


@dataclass
class Control:
    id: str
    name: str
    location: tuple[str, ...]
    label: str
    help: str
    required: bool
    widget: str
    schema: Schema
    attributes: dict[str, Json] = field(default_factory=dict)
    options: dict[str, Option] = field(default_factory=dict)
    children: list["Control"] = field(default_factory=list)
    initial: list[str] = field(default_factory=list)
    typed: list[str] = field(default_factory=list)
    error: str = ""

    def read(self, given: list[Json]) -> Json | Missing:
        """Raises ValueError with a message for the person."""
        if self.widget == "fixed":
            return self.schema["const"]
        if self.widget == "file":
            files = [each for each in given if is_file(each)]
            return (files if "multiple" in self.attributes else files[0]) if files else MISSING
        self.typed = [each.replace("\r\n", "\n") for each in given if isinstance(each, str)]
        if self.widget == "checkbox":
            return MISSING if self.schema.get("const") is True and not self.typed else bool(self.typed)
        if self.widget == "checkboxes":
            may_be_empty = self.required and not self.schema.get("minItems")
            return list(map(self._chosen, self.typed)) or ([] if may_be_empty else MISSING)
        if not (text := "".join(self.typed[:1])).strip():
            return MISSING
        return self._from_text(text if self.widget in ("password", "select") else text.strip())

    def _chosen(self, text: str) -> Json:
        return self.options[text].value if text in self.options else text

    def _from_text(self, text: str) -> Json:
        match self.widget:
            case "select":
                return self._chosen(text)
            case "datetime-local" | "time" if found := _WITHOUT_ZONE.fullmatch(text):
                return f"{found[1] + 'T' if found[1] else ''}{found[2]}{found[3] or ':00'}Z"
            case "number":
                return _number(text, self.schema)
            case "lines":
                lines = [line.strip() for line in text.splitlines() if line.strip()]
                items = self.schema["items"]
                return lines if type_of(items) == "string" else [_number(line, items) for line in lines]
            case "json":
                try:
                    return loads(text.encode())
                except (ValueError, RecursionError):
                    raise ValueError("this is not valid JSON") from None
        return text


def controls_of(schema: Json) -> list[Control]:
    builder = _Builder(schema if isinstance(schema, dict) else {})
    return builder.controls(builder.flat(schema), None)


def each_of(controls: list[Control]) -> Iterator[Control]:
    for control in controls:
        yield control
        yield from each_of(control.children)


class _Builder:
    def __init__(self, root: Schema) -> None:
        self.flat = Flattener(root).flat
        self._numbers = count(1)

    def controls(self, schema: Schema, parent: Control | None) -> list[Control]:
        controls, properties = [], schema.get("properties", {})
        required = dict.fromkeys(schema.get("required", ()), True)
        for key, child in (properties | {key: True for key in required if key not in properties}).items():
            if child is False or (number := next(self._numbers)) > _MOST_CONTROLS:
                continue
            control = self._control(number, parent, key, key in required, self.flat(child))
            if control.required or control.widget != "fixed":
                controls.append(control)
        return controls

    def _control(self, number: int, parent: Control | None, key: str, required: bool, schema: Schema) -> Control:
        if "items" in schema:
            schema = schema | {"items": self.flat(schema["items"])}
        location = (*parent.location, key) if parent else (key,)
        # Any other key could be taken for a field of a group, or for one of the page's own.
        name = (f"{parent.name}." if parent else "") + (key if _PLAIN_KEY.fullmatch(key) else f"~{number}")
        widget, label = _widget(schema, len(location)), schema.get("title") or label_of(key) or "Value"
        help = " ".join(filter(None, (schema.get("description"), _ADVICE.get(widget))))
        control = Control(f"field-{number}", name, location, label, help, required, widget, schema)
        control.options = _options(schema.get("items", schema))
        control.attributes = _attributes(schema, widget) | ({"required": ""} if required and not parent else {})
        if widget == "group":
            control.children = self.controls(schema, control)
        control.typed = control.initial = _default(schema, widget)
        return control


def _options(schema: Schema) -> dict[str, Option]:
    titles = {"true": "Yes", "false": "No"} if all(type(each) is bool for each in schema.get("enum", ())) else {}
    titles |= schema.get(TITLES, {})
    texts = ((to_text(each), each) for each in schema.get("enum", ()) if each not in (None, ""))
    return {text: Option(titles.get(text, text), value) for text, value in texts}


def _default(schema: Schema, widget: str) -> list[str]:
    if (default := schema.get("default")) is None or widget in ("group", "file", "password", "fixed"):
        return []
    if widget == "checkbox":
        return ["on"] if default else []
    if widget == "json":
        return [dumps(default).decode()]
    texts = list(map(to_text, default if isinstance(default, list) else [default]))
    if widget in _IN_UTC:
        return [text.removesuffix("Z") for text in texts]
    return ["\n".join(texts)] if widget == "lines" else texts


def _widget(schema: Schema, depth: int) -> str:
    kind, items = type_of(schema), schema.get("items", {})
    if "file" in (schema.get("format"), items.get("format")):
        return "file"
    if "const" in schema:
        return "checkbox" if schema["const"] is True else "fixed"
    if "enum" in schema:
        return "select"
    if kind == "array" and "enum" in items:
        return "checkboxes"
    if kind == "array":
        return "lines" if items and type_of(items) in ("string", "number", "integer") else "json"
    if kind == "object":
        return "group" if schema.get("properties") and depth <= _DEEPEST else "json"
    if kind != "string":
        return {"boolean": "checkbox", "null": "json"}.get(kind, "number")
    is_long = schema.get("format") == "textarea" or schema.get("maxLength", 0) > _LONG_TEXT
    return _INPUT_TYPES.get(schema.get("format", ""), "textarea" if is_long else "text")


def _attributes(schema: Schema, widget: str) -> dict[str, Json]:
    if widget == "number":
        whole = type_of(schema) == "integer"
        low, high = schema.get("minimum"), schema.get("maximum")
        return {"step": 1 if whole else "any", "min": math.ceil(low) if whole and low else low, "max": high}
    if widget == "file":
        accept = {"accept": schema.get("items", schema).get("contentMediaType")}
        return accept | ({"multiple": ""} if type_of(schema) == "array" else {})
    return {"placeholder": next(map(to_text, schema.get("examples", ())), None)}


def _number(text: str, schema: Schema) -> Json:
    if isinstance(number := read_number(text), str):
        raise ValueError(f"enter a {'whole ' * (type_of(schema) == 'integer')}number, such as 1200")
    return number
