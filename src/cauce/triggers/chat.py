from pydantic import Field

from cauce.workflow.config import Key
from cauce.workflow.trigger import TriggerType
from cauce.workflow.visitors import VisitedTrigger


class ChatTrigger(VisitedTrigger):
    """Serves a [chat](chat.md) at `/chat/{workflow}`. Each message starts a run with `{message, session}`."""

    stream: list[Key] | None = Field(
        default=None,
        description="The nodes whose text and tool use visitors see as it is written. By default, those that answer.",
    )


TRIGGER = TriggerType(type="chat", config=ChatTrigger)
