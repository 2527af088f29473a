"""Finds the operation that a config names."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from pydantic import ValidationInfo

from cauce.connectors.model import Operation
from cauce.connectors.shipped import shipped, shipped_names
from cauce.workflow.config import Mistakes
from cauce.workflow.pins import Pins
from cauce.workflow.wording import no_such, show

T = TypeVar("T")


class Lazy(Mapping[str, T], Generic[T]):
    """The keys, and each value, are loaded when they are first asked for."""

    def __init__(self, keys: Callable[[], Collection[str]], load: Callable[[str], T]) -> None:
        self._keys = cache(keys)
        self._load = load
        self._loaded: dict[str, T] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._keys():
            raise KeyError(key)
        if key not in self._loaded:
            self._loaded[key] = self._load(key)
        return self._loaded[key]

    def __contains__(self, key: object) -> bool:
        return key in self._keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())


def pins_of(info: ValidationInfo) -> Pins:
    """A config that is read on its own has only the shipped connectors."""
    pins: Pins = info.context.pins if info.context else Pins()
    return pins


def find_operation(connector: str, id: str, pins: Pins) -> Operation:
    """Also pins it. A user's connector comes before a shipped one, so that a new release takes no name away."""
    sources: Any = pins.available, Lazy(shipped_names, lambda name: shipped(name).operations)
    connectors: Mapping[str, Mapping[str, Any]] = ChainMap(*sources)
    if connector not in connectors:
        advice = pins.suggest(connector, connectors)
        if "did you mean" not in advice:
            advice = f"; add it with `cauce connectors add`, or as {connector}.openapi.yaml beside the workflow"
        raise Mistakes([(("connector",), no_such("connector", connector) + advice)])
    try:
        if id not in (operations := connectors[connector]):
            message = f"{show(connector)} has no operation {show(id)}{pins.suggest(id, operations)}"
            raise Mistakes([(("operation",), message)])
        operation = msgspec.convert(operations[id], Operation)
    except Mistakes:
        raise
    except ValueError as error:
        raise Mistakes([(("connector",), f"the connector {show(connector)} cannot be read: {error}")]) from None
    pins.keep(connector, id, msgspec.to_builtins(operation.pinned()))
    return operation
