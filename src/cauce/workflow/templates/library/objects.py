"""Objects, JSON, and tests that apply to any value."""

import msgspec

from cauce.workflow import values
from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.registry import function
from cauce.workflow.templates.meter import PARSED_PER_STEP, Meter
from cauce.workflow.templates.values import is_nothing, is_truthy, mismatch
from cauce.workflow.values import Json

_MAX_INDENT = 10


@function("Boolean", scans=False)
def boolean(meter: Meter, value: object) -> bool:
    return is_truthy(value)


@function("isEmpty", scans=False)
def is_empty(meter: Meter, value: object) -> bool:
    return is_nothing(value) or values.is_empty(value)


@function("Object.keys")
def keys(meter: Meter, source: dict[str, Json]) -> list[Json]:
    return list(source)


@function("Object.values")
def values_(meter: Meter, source: dict[str, Json]) -> list[Json]:
    return list(source.values())


@function("Object.entries")
def entries(meter: Meter, source: dict[str, Json]) -> list[Json]:
    return meter.assembled([meter.assembled([key, value]) for key, value in source.items()])


@function("Object.fromEntries")
def from_entries(meter: Meter, pairs: list[Json]) -> dict[str, Json]:
    meter.charge(len(pairs))
    for pair in pairs:
        if type(pair) is not list or len(pair) != 2:
            raise mismatch("a [key, value] pair", pair)
    return meter.assembled({meter.key(key): value for key, value in pairs})


@function("Object.assign")
def assign(meter: Meter, *sources: dict[str, Json]) -> dict[str, Json]:
    meter.charge(sum(map(len, sources)) // 4)
    for source in sources:
        meter.charge_keys(source)
    return meter.assembled({key: value for source in sources for key, value in source.items()})


@function("Object.hasOwn", scans=False)
def has_own(meter: Meter, source: dict[str, Json], key: str) -> bool:
    return meter.key(key) in source


@function("pick")
def pick(meter: Meter, source: dict[str, Json], *keys: str) -> dict[str, Json]:
    return {key: source[key] for key in keys if key in source}


@function("omit")
def omit(meter: Meter, source: dict[str, Json], *keys: str) -> dict[str, Json]:
    meter.charge(len(source) // 4)
    unwanted = set(keys)
    return {key: value for key, value in source.items() if key not in unwanted}


@function("JSON.parse")
def parse(meter: Meter, text: str) -> Json:
    meter.charge(len(text) // PARSED_PER_STEP + (text.count("[") + text.count("{")) // 2)
    try:
        return values.parse_json(text, meter.context.limits)
    except ValueError as error:
        raise Fault(f"JSON.parse: {error}") from None


@function("JSON.stringify", scans=False)
def stringify(meter: Meter, value: Json, replacer: Json = None, indent: int = 0) -> str:
    if replacer is not None:
        raise Fault("the second argument of JSON.stringify must be null")
    text = meter.json(meter.without_undefined(value))
    if indent <= 0:
        return text
    indent = min(indent, _MAX_INDENT)
    # Indenting is charged for its worst case, where every line is as deep as the brackets allow.
    opened = text.count("[") + text.count("{")
    meter.charge((text.count(",") + 2 * opened) * indent * min(opened, meter.context.limits.max_json_depth) // 400)
    return msgspec.json.format(text, indent=indent)
