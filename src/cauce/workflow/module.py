"""The module API, which the built-in modules and plug-ins share."""

import builtins
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypedDict, TypeVar

from msgspec import Struct

from cauce.fairness.pool import Pool
from cauce.workflow.actions import Action
from cauce.workflow.config import NodeConfig
from cauce.workflow.context import Context
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json

ConfigT = TypeVar("ConfigT", bound=NodeConfig)
ResourceT = TypeVar("ResourceT")


class Response(Struct, frozen=True):
    """An answer to the caller that is more than 200 with JSON."""

    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes


class Iteration(Struct, frozen=True):
    """Run `nextModule` onward once for each item."""

    items: Sequence[Json]
    concurrency: int = 1


class Result(TypedDict, total=False):
    data: Json
    """The output. Returning the very object that came in stores nothing new."""
    nextModule: str | Sequence[str] | None
    """Some of the targets in the node's config. Absent means the config's `nextModule`."""
    error: Mapping[str, Json] | None
    """`{type, message, details}`: a failure worth retrying. Raise NodeError for more control."""
    _meta_: Json
    """Kept with the step in history."""
    _stopflowprocess: bool
    _respondata: Json | Response
    _iterating: Iteration
    _action: Action
    """The node stays open until the action ends. `Sleep` and `Publish` then pass the input on."""


class EffectContext(Protocol):
    """What `perform` can use."""

    @property
    def idempotency_key(self) -> str:
        """Names one visit to the node, across retries and crashes."""

    @property
    def timeout_ms(self) -> int:
        """`perform` is cancelled after this long."""

    @property
    def trace_headers(self) -> Mapping[str, str]:
        """W3C trace context to pass on; empty if there is none."""

    @property
    def limits(self) -> Limits: ...

    async def credential(self, name: str) -> Mapping[str, Json] | None:
        """The credential's fields, `type` among them. Its secrets are masked in whatever `perform` gives back."""

    def mask(self, secret: str) -> None:
        """Also mask this, such as a token obtained with a credential."""

    async def shared(self, opener: Callable[[], AbstractAsyncContextManager[ResourceT]]) -> ResourceT:
        """A client or pool that is opened once for each `opener`, and closed when the engine stops."""

    async def reserve(self, size_bytes: int) -> None:
        """Wait until the engine has memory for this much more of an answer. Call it for each part that is read."""

    def turn_at(self, pool: Pool) -> AbstractAsyncContextManager[None]:
        """Hold one of a pool that workflows share, such as a connection. The wait is no part of the timeout."""


@dataclass(frozen=True, kw_only=True)
class Module(Generic[ConfigT]):
    """A node type. The docstring and fields of `config` become its validation, schema, form and reference."""

    type: str
    config: builtins.type[ConfigT]
    run: Callable[[Json, ConfigT, Context], Result | None]
    """Called as `run(data, config, context)`. It is quick, does no I/O, and leaves `data` unchanged."""
    perform: Callable[[Any, EffectContext], Awaitable[Json]] | None = None
    """Carries out the request of an `Effect` and returns the node's output. It may be called again after a crash."""
    category: str = "Plug-ins"
    needs_input: bool = False
    """A null input fails the node with EMPTY_INPUT_DATA."""
    default_retries: int = 3
    offers_next: bool = True
    """Whether the editor draws a `nextModule` output. False if the node ends its branch or has paths of its own."""
