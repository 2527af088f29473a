"""A rendered text before it is escaped and joined."""

from typing import NamedTuple, TypeAlias

from cauce.workflow.templates.meter import PARSED_PER_STEP, Meter
from cauce.workflow.values import Json


class Insertion(NamedTuple):
    value: Json
    function: str | None
    """The function that made the value. What `raw` or the place's own encoder made is not escaped again."""


Piece: TypeAlias = str | Insertion


def text_to_escape(meter: Meter, insertion: Insertion, characters_per_step: int = PARSED_PER_STEP) -> str:
    text = meter.text(insertion.value)
    meter.charge(2 + len(text) // characters_per_step)
    return text
