from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cauce.workflow.config import Choice, Count, CredentialName, DurationMs, Name, PositiveCount, TimeoutMs
from cauce.workflow.marks import Names
from cauce.workflow.trigger import TriggerConfig, TriggerType, Watched, alert_input
from cauce.workflow.values import Json
from cauce.workflow.wording import show

Condition = Literal["failures", "overdue", "silence", "trigger", "consent", "breaker"]

_SHORTEST_MS = 1_000
_MOST_NAMES = 1_000
_OWN_KEYS: dict[Condition, set[str]] = {
    "failures": {"workflows", "window_ms", "at_least", "percent"},
    "overdue": {"workflows"},
    "silence": {"workflows", "window_ms", "trigger"},
    "trigger": {"workflows", "window_ms"},
    "consent": {"credentials"},
    "breaker": {"credentials"},
}
_SAMPLE_DETAILS: dict[Condition, Json] = {
    "failures": {"runs": 20, "failures": 5},
    "overdue": {"runs": ["00000000-0000-7000-8000-000000000001"]},
}


class AlertTrigger(TriggerConfig):
    """Starts one run when an [incident](alerts.md) opens, and one when it ends."""

    when: Choice[Condition] = Field(description="What to watch for.")
    workflows: Annotated[tuple[Name, ...], Names("workflow")] = Field(
        default=(), max_length=_MOST_NAMES, description="Those to watch. By default, all the others."
    )
    credentials: Annotated[tuple[CredentialName, ...], Names("credential")] = Field(
        default=(), max_length=_MOST_NAMES, description="Those to watch, for `consent` and `breaker`. By default, all."
    )
    window_ms: TimeoutMs = Field(
        default="5m",
        validate_default=True,
        alias="window",
        description="How far back `failures` counts, how long a `silence` is, and how long a `trigger` may be stuck.",
    )
    at_least: PositiveCount = Field(default=1, description="For `failures`: so many failed runs in the window.")
    percent: Count = Field(default=0, description="For `failures`: and at least this share of the runs that ended.")
    trigger: Name | None = Field(
        default=None, description="For `silence`: count only the runs of this trigger, such as `webhook`."
    )
    every_ms: TimeoutMs = Field(
        default="30s", validate_default=True, alias="every", description="The time between checks, 1s at least."
    )
    opens_after_ms: DurationMs = Field(
        default=0, alias="opensAfter", description="How long something must be found before its incident opens."
    )
    ends_after_ms: DurationMs = Field(
        default="1m",
        validate_default=True,
        alias="endsAfter",
        description="How long it must be gone before its incident ends.",
    )

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for name in sorted(self.model_fields_set.intersection(set().union(*_OWN_KEYS.values())) - _OWN_KEYS[self.when]):
            key = type(self).model_fields[name].alias or name
            raise ValueError(f"a rule for {show(self.when)} takes no {show(key)}")
        if self.when == "silence" and not (self.workflows and "window_ms" in self.model_fields_set):
            raise ValueError('a rule for "silence" needs "workflows", and a "window" in which each must start a run')
        if self.percent > 100:
            raise ValueError('"percent" must be from 0 to 100')
        if self.every_ms < _SHORTEST_MS:
            raise ValueError('"every" must be 1s at least')
        return self


def _sample(rule: AlertTrigger) -> Json:
    about, details = (*rule.workflows, *rule.credentials, "example")[0], _SAMPLE_DETAILS.get(rule.when, {})
    return alert_input("test", rule.when, about, f"This is a test of an alert about {about}", details, 0, None)


TRIGGER: TriggerType[AlertTrigger] = TriggerType(
    type="alert",
    config=AlertTrigger,
    fires=Watched(
        every_ms=lambda it: it.every_ms,
        opens_after_ms=lambda it: it.opens_after_ms,
        ends_after_ms=lambda it: it.ends_after_ms,
        input=_sample,
        basis=lambda it: it.when,
    ),
)
