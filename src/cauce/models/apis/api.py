"""What `calling` needs of a wire format."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from cauce.models.messages import Call, Message, Request
from cauce.models.prices import Tokens
from cauce.workflow.values import Json, dumps


class Said(NamedTuple):
    text: str
    calls: list[Call]
    ending: Literal["done", "cut off", "refused"]
    tokens: Tokens | None
    native: Json = None


class Assembly(Protocol):
    """Puts a stream's events together, as the answer that would have come in one piece."""

    def add(self, event: Json) -> str:
        """Gives the text that the event adds."""

    def answer(self) -> Json:
        """None if the stream has not reached its end."""


class Api(NamedTuple):
    """`read` and an assembly raise LookupError, TypeError, ValueError or AttributeError for another format."""

    path: str
    body: Callable[[Request], dict[str, Json]]
    """For a whole request, whose files are attachments."""
    streaming: dict[str, Json]
    read: Callable[[Json, Request], Said]
    assembly: Callable[[], Assembly]


def instructions(request: Request) -> str:
    """Some servers only constrain what the model writes, and never show it the schema."""
    system = request.get("system", "")
    if "outputSchema" not in request:
        return system
    schema = dumps(request["outputSchema"]).decode()
    return f"{system}\n\nGive your final answer as JSON alone, which meets this JSON Schema: {schema}".lstrip()


def native_of(message: Message, api: str, request: Request) -> Json:
    native = message.get("native")
    return native["content"] if native and (native["api"], native["model"]) == (api, request["model"]) else None


def arguments_of(call: Call) -> dict[str, Json]:
    """Providers refuse a conversation that holds malformed ones, though their own model wrote them."""
    return call["arguments"] if isinstance(call["arguments"], dict) else {}
