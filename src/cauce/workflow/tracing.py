"""How a module names its own spans, where a convention has better names than the engine's."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from cauce.workflow.values import Json


class SpanLabel(NamedTuple):
    name: str
    attributes: Mapping[str, str | int]
    """Never users' data."""
    error_type: str = ""


class Tracing(NamedTuple):
    """Each is called only for a run that is traced, and must not raise."""

    effect: Callable[[Any, Json, Json], SpanLabel | None]
    """Of the config, the step's `_state`, and its output or its failure's details."""
    visit: Callable[[str], SpanLabel] | None = None
    """Of the node's id. It is around all the steps of a visit."""
    scope: Callable[[Json, int], SpanLabel] | None = None
    """Of the `_state` and an index. It is around all the steps in that scope."""
