import re
from datetime import UTC
from typing import Annotated, Self

from pydantic import Field, model_validator

from cauce.workflow.actions import Sleep
from cauce.workflow.config import (
    Dynamic,
    DynamicDurationMs,
    NodeConfig,
    dynamic,
    hint,
)
from cauce.workflow.context import Context
from cauce.workflow.module import Module, Result
from cauce.workflow.scalars import as_number
from cauce.workflow.templates.library.date_text import read_date_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show

# As milliseconds this is in 1973, so a smaller number is surely in seconds.
_EARLIEST_MS = 10**11
_LATEST_MS = 253_402_300_799_999
_RUN_TOGETHER = re.compile(r"20\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d([0-5]\d)?")
"""As milliseconds, 203005110900 would be in 1976, and the node would not sleep at all."""


def _parse_instant_ms(value: Json) -> int:
    number = as_number(value)
    if number is not None and _EARLIEST_MS <= number <= _LATEST_MS and not _RUN_TOGETHER.fullmatch(str(number)):
        return int(number)
    try:
        instant = read_date_text(value if isinstance(value, str) else "")
    except ValueError as error:
        expected = 'an ISO time such as "2030-05-11T09:00:00Z", or milliseconds since 1970'
        raise ValueError(f"expected {expected}, found {show(value)}: {error}".removesuffix(": ")) from None
    return round(instant.replace(tzinfo=instant.tzinfo or UTC).timestamp() * 1000)


class DelayConfig(NodeConfig):
    """Sleeps on a durable timer, then passes its input on. Other branches go on meanwhile."""

    duration: DynamicDurationMs | None = Field(default=None, description="How long to sleep.")
    until: Annotated[Dynamic[int], dynamic(_parse_instant_ms), hint("template", "string", "number")] | None = Field(
        default=None,
        description="When to wake: a date's text (UTC unless it has a zone) or milliseconds since 1970.",
    )

    @model_validator(mode="after")
    def _check_one_form(self) -> Self:
        if (self.duration is None) == (self.until is None):
            raise ValueError('give either "duration" or "until"')
        return self


def run(data: Json, config: DelayConfig, context: Context) -> Result:
    if config.until is not None:
        return {"_action": Sleep(config.until.render(context))}
    assert config.duration is not None
    return {"_action": Sleep(context.now_ms + config.duration.render(context))}


MODULE = Module(type="delay", category="Waiting", config=DelayConfig, run=run)
