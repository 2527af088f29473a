"""Which control a property of a JSON Schema gets, and how what is typed in it is read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from cauce.effects.files import is_file
from cauce.gateway.pages.shown import label_of
from cauce.workflow.confined.readings import read_number
from cauce.workflow.templates import to_text
from cauce.workflow.values import MISSING, Json, Missing, dumps, loads

_INPUT_TYPES = {"email": "email", "date": "date", "uri": "url", "password": "password", "file": "file"}
_LONG_TEXT = 200
_DEEPEST = 4
_MOST_CONTROLS = 500
_ADVICE = {"lines": "One on each line.", "json": "As JSON."}


@dataclass
class Control:
    id: str
    name: str
    """Also its path, as errors give it."""
    key: str
    label: str
    help: str
    required: bool
    widget: str
    schema: dict[str, Json]
    attributes: dict[str, Json] = field(default_factory=dict)
    options: dict[str, Json] = field(default_factory=dict)
    children: list["Control"] = field(default_factory=list)
    typed: list[str] = field(default_factory=list)
    error: str = ""

    def read(self, given: list[Json]) -> Json | Missing:
        """Raises ValueError with a message for the person."""
        if self.widget == "file":
            files = [each for each in given if is_file(each)]
            return (files if "multiple" in self.attributes else files[0]) if files else MISSING
        self.typed = [each.replace("\r\n", "\n") for each in given if isinstance(each, str)]
        if self.widget == "checkbox":
            return bool(self.typed)
        if self.widget == "checkboxes":
            return [self.options.get(text, text) for text in self.typed] or ([] if self.required else MISSING)
        if not (text := "".join(self.typed[:1])).strip():
            return MISSING
        return self._from_text(text if self.widget == "password" else text.strip())

    def _from_text(self, text: str) -> Json:
        match self.widget:
            case "select":
                return self.options.get(text, text)
            case "number":
                return _number(text, self.schema)
            case "lines":
                lines = [line.strip() for line in text.splitlines() if line.strip()]
                items = self.schema["items"]
                return lines if _type_of(items) == "string" else [_number(line, items) for line in lines]
            case "json":
                try:
                    return loads(text.encode())
                except (ValueError, RecursionError):
                    raise ValueError("this is not valid JSON") from None
        return text


def controls_of(schema: Json) -> list[Control]:
    return _Builder(schema).controls(schema, "", 0) if isinstance(schema, dict) else []


def each_of(controls: list[Control]) -> Iterator[Control]:
    for control in controls:
        yield control
        yield from each_of(control.children)


class _Builder:
    def __init__(self, root: dict[str, Json]) -> None:
        self._root = root
        self._numbers = count(1)

    def controls(self, schema: dict[str, Json], prefix: str, depth: int) -> list[Control]:
        schema, controls = self._resolved(schema), []
        for key, child in schema.get("properties", {}).items():
            if child is not False and (number := next(self._numbers)) <= _MOST_CONTROLS:
                required = key in schema.get("required", ())
                controls.append(
                    self._control(f"field-{number}", prefix + key, key, required, self._resolved(child), depth)
                )
        return controls

    def _control(self, id: str, name: str, key: str, required: bool, schema: dict[str, Json], depth: int) -> Control:
        if "items" in schema:
            schema = schema | {"items": self._resolved(schema["items"])}
        widget = _widget(schema, depth)
        help = " ".join(filter(None, (schema.get("description"), _ADVICE.get(widget))))
        control = Control(id, name, key, schema.get("title") or label_of(key), help, required, widget, schema)
        control.options = {
            to_text(each): each for each in schema.get("items", schema).get("enum", ()) if each is not None
        }
        control.attributes = _attributes(schema, widget) | ({"required": ""} if required and not depth else {})
        if widget == "group":
            control.children = self.controls(schema, f"{name}.", depth + 1)
        elif (default := schema.get("default")) is not None and default is not False:
            listed = default if isinstance(default, list) and widget != "json" else [default]
            texts = [dumps(default).decode()] if widget == "json" else list(map(to_text, listed))
            control.typed = ["\n".join(texts)] if widget == "lines" else texts
        return control

    def _resolved(self, schema: Json) -> dict[str, Json]:
        schema = schema if isinstance(schema, dict) else {}
        if not isinstance(reference := schema.get("$ref"), str) or not reference.startswith("#/"):
            return dict(schema)
        target: Json = self._root
        for part in reference[2:].split("/"):
            target = target.get(part) if isinstance(target, dict) else None
        return (target if isinstance(target, dict) else {}) | dict(schema)


def _type_of(schema: dict[str, Json]) -> str:
    types = schema.get("type", "object" if "properties" in schema else "string")
    return str(types if isinstance(types, str) else next((each for each in types if each != "null"), "string"))


def _widget(schema: dict[str, Json], depth: int) -> str:
    kind, items = _type_of(schema), schema.get("items", {})
    if "file" in (schema.get("format"), items.get("format")):
        return "file"
    if "enum" in schema:
        return "select"
    if kind == "array" and "enum" in items:
        return "checkboxes"
    if kind == "array":
        return "lines" if items and _type_of(items) in ("string", "number", "integer") else "json"
    if kind == "object":
        return "group" if schema.get("properties") and depth < _DEEPEST else "json"
    if kind != "string":
        return "checkbox" if kind == "boolean" else "number"
    is_long = schema.get("format") == "textarea" or schema.get("maxLength", 0) > _LONG_TEXT
    return _INPUT_TYPES.get(schema.get("format", ""), "textarea" if is_long else "text")


def _attributes(schema: dict[str, Json], widget: str) -> dict[str, Json]:
    if widget == "number":
        whole = _type_of(schema) == "integer"
        low, high = schema.get("minimum"), schema.get("maximum")
        return {"step": 1 if whole else "any", "min": math.ceil(low) if whole and low else low, "max": high}
    if widget == "file":
        accept = {"accept": schema.get("items", schema).get("contentMediaType")}
        return accept | ({"multiple": ""} if _type_of(schema) == "array" else {})
    return {"placeholder": next(map(to_text, schema.get("examples", ())), None)}


def _number(text: str, schema: dict[str, Json]) -> Json:
    if isinstance(number := read_number(text), str):
        raise ValueError(f"enter a {'whole ' * (_type_of(schema) == 'integer')}number, such as 1200")
    return number
