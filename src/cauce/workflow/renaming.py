"""Gives nodes new ids and labels, so that the definition does what it did before. It need not be valid yet."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

from pydantic import BaseModel

from cauce.workflow.config import NodeConfig
from cauce.workflow.definition.schema import model_schema
from cauce.workflow.registry import installed_modules
from cauce.workflow.templates.mentions import NewNames, Target, with_new_names
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_NOT_TEMPLATES = ("code", "credential", "json")


def rename_nodes(document: dict[str, Json], ids: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, Json]:
    """`ids` and `labels` are by present id, and an empty label removes it. Raises ValueError."""
    entries = _object(document, "modules")
    if unknown := [node_id for node_id in (*ids, *labels) if node_id not in entries]:
        raise ValueError(f"there is no node {show(unknown[0])}")
    if taken := [new for new, uses in Counter(ids.get(old, old) for old in entries).items() if uses > 1]:
        raise ValueError(f"two nodes would have the id {show(taken[0])}")
    merged = {old: new for old, new in ids.items() if _feeds_a_merge(entries, old)}
    names = NewNames(ids, _label_targets(entries, ids, labels), merged)
    modules = {ids.get(old, old): _entry(entry, names, labels.get(old)) for old, entry in entries.items()}
    triggers = {id: _with_start(trigger, ids) for id, trigger in _object(document, "triggers").items()}
    return {**_with_start(document, ids), "modules": modules} | ({"triggers": triggers} if triggers else {})


def _with_start(part: Json, ids: Mapping[str, str]) -> Json:
    return part | {"start": _targets(part["start"], ids)} if isinstance(part, dict) and "start" in part else part


def _label_targets(entries: dict[str, Json], ids: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, Target]:
    """A label on several nodes names none of them, so it is neither followed nor written."""
    before = {node_id: str(_object(entry, "config").get("label") or "") for node_id, entry in entries.items()}
    uses_before, uses_after = (Counter(map(_reference, each.values())) for each in (before, before | dict(labels)))
    return {
        _reference(old): Target(ids.get(node_id, node_id), label if uses_after[_reference(label)] == 1 else "")
        for node_id, label in labels.items()
        if (old := before[node_id]) and uses_before[_reference(old)] == 1
    }


def _reference(label: str) -> str:
    return label.replace(" ", "_")


def _feeds_a_merge(entries: dict[str, Json], node_id: str) -> bool:
    """A loop's results reach a join under its iterator's id."""
    entry = entries[node_id]
    targets = _all_targets(_object(entry, "config"), _schema(entry))
    return _type(entry) == "iterator" or any(_type(entries.get(target)) == "merge" for target in targets)


def _all_targets(value: Json, schema: Json) -> Iterator[str]:
    if schema.get("x-cauce") == "targets":
        yield from map(str, value if isinstance(value, list) else [value])
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _all_targets(child, _child(schema, key))


def _entry(entry: Json, names: NewNames, label: str | None) -> Json:
    if not isinstance(entry, dict) or not (_object(entry, "config") or label):
        return entry
    config = _rewritten(_object(entry, "config"), _schema(entry), names)
    if _type(entry) == "merge" and "iterator" in config:
        config["iterator"] = _targets(config["iterator"], names.ids)
    if label:
        config["label"] = label
    elif label is not None:
        config.pop("label", None)
    return entry | {"config": config}


def _rewritten(value: Json, schema: Json, names: NewNames) -> Json:
    """What the schema does not describe counts as a template, as it may belong to a plug-in that is missing here."""
    widget = schema.get("x-cauce")
    if widget == "targets":
        return _targets(value, names.ids)
    if widget in _NOT_TEMPLATES or (widget is None and schema.get("type") == "string"):
        return value
    if isinstance(value, str):
        return with_new_names(value, names, bare_path=schema.get("x-cauce-path", False))
    if isinstance(value, list):
        return [_rewritten(item, _child(schema, index), names) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {with_new_names(key, names): _rewritten(item, _child(schema, key), names) for key, item in value.items()}
    return value


def _targets(value: Json, ids: Mapping[str, str]) -> Json:
    if isinstance(value, list):
        return [_targets(item, ids) for item in value]
    return ids.get(str(value), value) if type(value) in (str, int) else value


def _child(schema: Json, key: str | int) -> Json:
    for shape in (schema, *schema.get("anyOf", ())):
        found = shape.get("items") if isinstance(key, int) else shape.get("properties", {}).get(key)
        if isinstance(found := found or shape.get("additionalProperties"), dict):
            return found
    return {}


def _schema(entry: Json) -> Json:
    module = installed_modules().get(_type(entry))
    model: type[BaseModel] = module.config if module else NodeConfig
    return _model_schema(model)


@cache
def _model_schema(model: type[BaseModel]) -> Json:
    return model_schema(model)


def _type(entry: Json) -> str:
    return str(entry.get("type")).strip().lower() if isinstance(entry, dict) else ""


def _object(parent: Json, key: str) -> dict[str, Json]:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}
