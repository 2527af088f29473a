from pydantic import Field

from cauce.workflow.config import DurationMs
from cauce.workflow.trigger import TriggerType
from cauce.workflow.visitors import VisitedTrigger


class FormTrigger(VisitedTrigger):
    """Serves a [form](people.md#forms) at `/forms/{workflow}`, with a field for each property of `inputSchema`."""

    button: str = Field(default="Send", description="The text of its button.")
    wait_ms: DurationMs = Field(
        default="5s",
        validate_default=True,
        le=60_000,
        alias="wait",
        description="How long to wait for the run's answer, before the page only says that it was received.",
    )


TRIGGER = TriggerType(type="form", config=FormTrigger)
