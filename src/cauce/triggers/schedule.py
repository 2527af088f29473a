from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cauce.workflow.config import Choice
from cauce.workflow.cron import due_instants, next_instant
from cauce.workflow.definition.schedule import check_cron, check_timezone, seconds_look_first
from cauce.workflow.marks import Caution
from cauce.workflow.trigger import Timed, TriggerConfig, TriggerType
from cauce.workflow.values import Json


class ScheduleTrigger(TriggerConfig):
    """Starts a run at each instant of a [cron expression](schedules.md)."""

    schedule: Annotated[str, AfterValidator(check_cron), Caution(seconds_look_first)] = Field(
        description="Five fields, or six with seconds last."
    )
    timezone: Annotated[str, AfterValidator(check_timezone)] = Field(default="UTC", description="An IANA time zone.")
    missed_runs: Choice[Literal["skip", "latest", "all"]] = Field(
        default="latest", description="Which instants are made up for after an outage."
    )
    input: Json = Field(default_factory=dict, description="Each run's input.")


TRIGGER: TriggerType[ScheduleTrigger] = TriggerType(
    type="schedule",
    config=ScheduleTrigger,
    fires=Timed(
        next_ms=lambda it, after_ms: next_instant(it.schedule, it.timezone, after_ms),
        due=lambda it, mark_ms, now_ms: due_instants(it.schedule, it.timezone, it.missed_runs, mark_ms, now_ms),
        input=lambda it: it.input,
        basis=lambda it: [it.schedule, it.timezone, it.active],
    ),
)
