"""Methods of lists. None changes its list: `sort` and `reverse` give a new one."""

from collections.abc import Iterable
from functools import cmp_to_key

from cauce.workflow.templates.errors import Fault
from cauce.workflow.templates.library.registry import Callback, function, method
from cauce.workflow.templates.meter import COPIED_PER_STEP, Meter
from cauce.workflow.templates.operators import identical
from cauce.workflow.templates.values import UNDEFINED, Number, Value, is_number, is_truthy, present
from cauce.workflow.values import Json


@function("Array.isArray", scans=False)
def is_array(meter: Meter, value: object) -> bool:
    return type(value) is list


@function("range")
def range_(meter: Meter, start: int, end: int | None = None, step: int = 1) -> list[Json]:
    if step == 0:
        raise Fault("the step of a range cannot be 0")
    start, end = (0, start) if end is None else (start, end)
    meter.charge(max((end - start) // step, 0) * (1 + max(abs(start), abs(end)).bit_length() // 64) ** 2 // 8)
    return list(range(start, end, step))


@method("map", list)
def map_(meter: Meter, items: list[Json], change: Callback) -> list[Json]:
    return meter.assembled([present(change(item, index, items)) for index, item in enumerate(items)])


@method("filter", list)
def filter_(meter: Meter, items: list[Json], test: Callback) -> list[Json]:
    return [item for index, item in enumerate(items) if is_truthy(test(item, index, items))]


def _first_index(items: list[Json], test: Callback, indexes: Iterable[int]) -> int:
    return next((index for index in indexes if is_truthy(test(items[index], index, items))), -1)


@method("findIndex", list, scans=False)
def find_index(meter: Meter, items: list[Json], test: Callback) -> int:
    return _first_index(items, test, range(len(items)))


@method("find", list, scans=False)
def find(meter: Meter, items: list[Json], test: Callback) -> Value:
    index = find_index(meter, items, test)
    return items[index] if index >= 0 else UNDEFINED


@method("findLast", list, scans=False)
def find_last(meter: Meter, items: list[Json], test: Callback) -> Value:
    index = _first_index(items, test, reversed(range(len(items))))
    return items[index] if index >= 0 else UNDEFINED


@method("some", list, scans=False)
def some(meter: Meter, items: list[Json], test: Callback) -> bool:
    return find_index(meter, items, test) >= 0


@method("every", list, scans=False)
def every(meter: Meter, items: list[Json], test: Callback) -> bool:
    return all(is_truthy(test(item, index, items)) for index, item in enumerate(items))


@method("reduce", list)
def reduce(meter: Meter, items: list[Json], combine: Callback, initial: Json = UNDEFINED) -> Json:
    if initial is UNDEFINED and not items:
        raise Fault("reduce needs an initial value for an empty list")
    result, start = (items[0], 1) if initial is UNDEFINED else (initial, 0)
    for index in range(start, len(items)):
        result = present(combine(result, items[index], index, items))
    return result


@method("indexOf", list)
def index_of(meter: Meter, items: list[Json], value: object) -> int:
    for index, item in enumerate(items):
        meter.charge(1)
        if identical(meter, item, value):
            return index
    return -1


@method("includes", list)
def includes(meter: Meter, items: list[Json], value: object) -> bool:
    if type(value) is str:
        meter.charge(len(items) * len(value) // (16 * COPIED_PER_STEP))
        return value in items
    return index_of(meter, items, value) >= 0


@method("join", list)
def join(meter: Meter, items: list[Json], separator: str = ",") -> str:
    meter.charge(len(items) // 2)
    return meter.join(list(map(meter.text, items)), separator)


@method("concat", list)
def concat(meter: Meter, items: list[Json], *values: Json) -> list[Json]:
    return meter.assembled(flat(meter, [items, *values]))


@method("flat", list)
def flat(meter: Meter, items: list[Json], depth: int = 1) -> list[Json]:
    while depth > 0 and list in set(map(type, items)):
        meter.charge(len(items) + sum(len(item) for item in items if type(item) is list) // 4 + 2)
        items = [leaf for item in items for leaf in (item if type(item) is list else (item,))]
        depth -= 1
    return items


@method("flatMap", list)
def flat_map(meter: Meter, items: list[Json], change: Callback) -> list[Json]:
    return meter.assembled(flat(meter, map_(meter, items, change)))


@method("reverse", list)
@method("toReversed", list)
def reverse(meter: Meter, items: list[Json]) -> list[Json]:
    return items[::-1]


@method("sort", list)
@method("toSorted", list)
def sort(meter: Meter, items: list[Json], compare: Callback | None = None) -> list[Json]:
    if compare is None:
        return _sorted_by(meter, items, items)

    def order(left: Json, right: Json) -> int:
        number = meter.number(compare(left, right))
        return (number > 0) - (number < 0)

    return sorted(items, key=cmp_to_key(order))


@method("sortBy", list)
def sort_by(meter: Meter, items: list[Json], key: Callback) -> list[Json]:
    return _sorted_by(meter, items, map_(meter, items, key))


def _sorted_by(meter: Meter, items: list[Json], keys: list[Json]) -> list[Json]:
    rounds = len(keys).bit_length()
    meter.charge(len(keys) * (rounds + 4) // 8)
    if all(type(key) is str for key in keys):
        meter.charge(sum(map(len, keys)) * rounds // COPIED_PER_STEP)
    elif not all(map(is_number, keys)):
        raise Fault("can only sort by numbers or by text, not by a mixture or by other values")
    return [items[index] for index in sorted(range(len(keys)), key=keys.__getitem__)]


@method("unique", list)
def unique(meter: Meter, items: list[Json], key: Callback | None = None) -> list[Json]:
    meter.charge(2 * len(items))
    firsts: dict[str, Json] = {}
    for item, identity in zip(items, map_(meter, items, key) if key else items, strict=True):
        firsts.setdefault(meter.json(meter.checked(identity) if is_number(identity) else identity), item)
    return list(firsts.values())


@method("sum", list)
def sum_(meter: Meter, items: list[Json], amount: Callback | None = None) -> Number:
    meter.charge(len(items))
    try:
        return sum(map(meter.number, map_(meter, items, amount) if amount else items))
    except OverflowError:
        raise Fault("the result is too large for a number") from None


@method("chunk", list)
def chunk(meter: Meter, items: list[Json], size: int) -> list[Json]:
    if size < 1:
        raise Fault("the size of a chunk must be at least 1")
    meter.charge(len(items) // size)
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    return list(map(meter.assembled, chunks)) if meter.is_assembled(items) else chunks


@function("Object.groupBy")
@method("groupBy", list)
def group_by(meter: Meter, items: list[Json], key: Callback) -> dict[str, Json]:
    groups: dict[str, Json] = {}
    for item, name in zip(items, map_(meter, items, key), strict=True):
        groups.setdefault(meter.key(name), []).append(item)
    return meter.assembled({name: meter.assembled(group) for name, group in groups.items()})
