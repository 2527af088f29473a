from pydantic import Field

from cauce.workflow.config import DurationMs
from cauce.workflow.trigger import TriggerConfig, TriggerType


class McpTrigger(TriggerConfig):
    """Offers the workflow as a [tool](mcp.md) at `/mcp`, under its name, with its description and `inputSchema`."""

    wait_ms: DurationMs = Field(
        default="20s",
        validate_default=True,
        le=300_000,
        alias="wait",
        description="How long a call waits for the run to end, before it becomes a task.",
    )


TRIGGER = TriggerType(type="mcp", config=McpTrigger)
