"""Marks what a definition may use only once every service of its cluster understands it: see docs/compatibility.md."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from cauce.workflow.config import Location


@dataclass(frozen=True)
class Since:
    """In a field's `Annotated`: the key came with this format level or, if `values` are given, only those did."""

    level: int
    values: tuple[object, ...] = ()


class Feature(NamedTuple):
    """One use of something that came after level 1."""

    level: int
    location: Location


def features_in(value: object, location: Location) -> Iterator[Feature]:
    """In a validated config, at any depth."""
    if isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            if name in value.model_fields_set:
                given, place = getattr(value, name), (*location, field.alias or name)
                for mark in field.metadata:
                    if isinstance(mark, Since) and (not mark.values or given in mark.values):
                        yield Feature(mark.level, place)
                yield from features_in(given, place)
    elif isinstance(value, Mapping | tuple):
        for key, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            if isinstance(child, BaseModel):
                yield from features_in(child, (*location, key))


def above_level(what: str, level: int) -> str:
    return (
        f"{what} needs format level {level}, which the cluster has not reached: once every service runs this release, "
        f"start an engine with CAUCE_FORMAT_LEVEL={level}"
    )
