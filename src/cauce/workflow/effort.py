"""Budgets for work whose amount users choose, in steps of roughly half a microsecond.

One bounds each call of a module, and one the reading of a definition. `templates/meter.py` has that of one render.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from cauce.workflow.errors import ErrorType, NodeError

if TYPE_CHECKING:  # The command line imports this module, and must start without pydantic.
    from cauce.workflow.limits import Limits

STEPS_PER_SECOND = 2_000_000
TEMPLATES_PER_NODE = 5


class Spender(Protocol):
    spent_steps: int

    @property
    def limits(self) -> Limits: ...


def spend(context: Spender, steps: int) -> None:
    """Count work towards the node's budget. Raises NodeError once that is used up."""
    context.spent_steps += steps
    if context.spent_steps > TEMPLATES_PER_NODE * context.limits.max_template_steps:
        limit = context.limits.describe("max_template_steps")
        message = (
            f"the node's templates and conditions together take more steps than {TEMPLATES_PER_NODE} times {limit}"
        )
        raise NodeError(ErrorType.LIMIT_EXCEEDED, message)


class TooComplex(Exception):
    """It is no ValueError, so that it passes through validators and ends the reading."""


@dataclass(slots=True)
class _Reading:
    limits: Limits
    steps_left: int


_reading: ContextVar[_Reading | None] = ContextVar("reading", default=None)


@contextmanager
def budgeted_reading(limits: Limits) -> Iterator[None]:
    """For a definition or a template that has not been accepted yet. Inside, `spend_reading` may raise TooComplex."""
    token = _reading.set(_Reading(limits, limits.max_definition_steps))
    try:
        yield
    finally:
        _reading.reset(token)


def reading_limits() -> Limits | None:
    """None for a definition that is deployed already."""
    return reading.limits if (reading := _reading.get()) else None


def spend_reading(steps: int) -> None:
    if (reading := _reading.get()) is not None:
        reading.steps_left -= steps
        if reading.steps_left < 0:
            raise TooComplex(f"reading it takes more steps than {reading.limits.describe('max_definition_steps')}")
