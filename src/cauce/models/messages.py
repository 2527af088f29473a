"""A conversation as Cauce keeps it, in no provider's format.

A request holds only what is new since the last. The rest is in the visit's parts: earlier requests, and the answers to
them. So a conversation is stored once however long it gets, and two runs that made the same requests said the same.
"""

from collections.abc import Sequence
from typing import Literal, Required, TypedDict

from msgspec import Struct

from cauce.workflow.usage import Usage
from cauce.workflow.values import Json


class Call(TypedDict):
    id: str
    name: str
    arguments: Json
    """The very text, if it is no JSON."""


class Message(TypedDict, total=False):
    role: Required[Literal["user", "assistant", "tool"]]
    text: Required[str]
    files: list[Json]
    calls: list[Call]
    native: Json
    """`{model, api, content}`: what that model must be given back untouched, such as its signed reasoning."""
    call: str
    """The id of the call whose result this is."""
    name: str
    failed: bool


class Offer(TypedDict):
    """A tool, as a model is told of it."""

    name: str
    description: str
    inputSchema: Json


class Request(TypedDict, total=False):
    credential: Required[str]
    model: Required[str]
    messages: Required[list[Message]]
    servedTools: list[Offer]
    """Those of MCP servers, in the first request."""
    last: bool
    """An answer that misses `outputSchema` fails this step, so that retrying the run asks again."""
    system: str
    """The first request has it, and with it the keys below. A later one has them only if the node was changed."""
    tools: list[Offer]
    outputSchema: Json
    maxOutputTokens: int
    temperature: float
    options: dict[str, Json]


class Reply(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The output of a call to a model."""

    text: str = ""
    calls: list[Call] = []
    api: str = ""
    model: str = ""
    usage: Usage | None = None
    native: Json = None


def whole(parts: Sequence[Json], request: Request) -> Request:
    """The request with all that came before it."""
    parts = [*parts, request]
    setup = next(part for part in reversed(parts) if "system" in part)
    past = [message for part in parts for exchange in part.get("entries", ()) for message in exchange]
    joined: Request = setup | {
        "credential": request["credential"],
        "model": request["model"],
        "last": request.get("last", False),
        "messages": past + messages_in(parts),
        "tools": [*setup.get("tools", ()), *(tool for part in parts for tool in part.get("servedTools", ()))],
    }
    return joined


def messages_in(parts: Sequence[Json]) -> list[Message]:
    """Those of this visit. A part is a request, a reply, or the `entries` of its session."""
    own = (part for part in parts if "entries" not in part)
    return [message for part in own for message in part.get("messages", [_as_message(part)])]


def _as_message(reply: Json) -> Message:
    return {
        "role": "assistant",
        "text": reply.get("text", ""),
        "calls": reply.get("calls", []),
        "native": reply.get("native"),
    }
