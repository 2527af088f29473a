"""The module API, which the built-in modules and plug-ins share."""

import builtins
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, Protocol, TypedDict, TypeVar

from msgspec import Struct

from cauce.fairness.pool import Pool
from cauce.file_store.files import Files
from cauce.workflow.actions import Action
from cauce.workflow.config import NodeConfig
from cauce.workflow.context import Context
from cauce.workflow.limits import Limits
from cauce.workflow.pins import Pins
from cauce.workflow.tracing import Tracing
from cauce.workflow.values import Json

ConfigT = TypeVar("ConfigT", bound=NodeConfig)
ResourceT = TypeVar("ResourceT")

Listener = Callable[[Json], None]
"""It must not block. What it is told is never committed, and an attempt that then fails has told it in vain."""


class Response(Struct, frozen=True):
    """An answer to the caller that is more than 200 with JSON."""

    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes


class Shape(Enum):
    """How a node stands in the graph."""

    STEP = auto()
    LOOP = auto()
    """Its `nextModule` onward runs in scopes, up to the join that closes it."""
    JOIN = auto()
    """It waits until nothing else can reach it. Its config's `iterator` may name the loop that it closes."""


class Resumption(Struct, frozen=True):
    """How an action ended, for a module that gave it with a `_state`."""

    state: Json
    output: Json
    error: Json
    """`{type, message, details}`, only if the module asked to `_catch` it."""
    parts: Callable[[], list[Json]]
    """Loads every `_part` so far, in order."""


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
    _action: Action
    """The node stays open until the action ends. `Sleep` and `Publish` then pass the input on."""
    _state: Json
    """Committed with the action, whose outcome then goes to the module's `resume` instead of being the output."""
    _part: Json
    """With `_state`: added to a list that is stored piece by piece, so that it costs no more as it grows."""
    _keep: bool
    """With `_state`: the action's output joins the parts too, after `_part`, and is not stored again for that."""
    _catch: bool
    """With `_state`: a failure of the action's last attempt goes to `resume` too."""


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

    @property
    def files(self) -> Files:
        """The run's namespace in the store of files. Each piece that is read or written starts the timeout anew."""

    @property
    def listener(self) -> Listener | None:
        """Takes word of how the effect is going, with secrets masked. None if nobody follows the run."""

    async def parts(self) -> list[Json]:
        """The parts of the visit's earlier steps, so that a request need not repeat what those have stored."""

    async def credential(self, name: str) -> Mapping[str, Json] | None:
        """The credential's fields, `type` among them. Its secrets are masked in whatever `perform` gives back."""

    async def access_token(self, name: str, refused: str = "") -> str:
        """For a credential that acts with a user's consent. Name a token that got a 401, to have it renewed.

        Without consent this raises an exception that must be let pass: the effect is performed again once there is.
        """

    async def renew_consent(self, name: str) -> bool:
        """Have its token renewed now, which shows that the consent stands. False if there is no refresh token."""

    def mask(self, secret: str) -> None:
        """Also mask this, such as a token obtained with a credential."""

    def masked(self, value: Json) -> bytes:
        """As JSON, without secrets. For what is stored, since only what `perform` gives back is masked unasked."""

    def masked_stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterable[bytes]:
        """Likewise, for a file's bytes."""

    async def shared(self, opener: Callable[[], AbstractAsyncContextManager[ResourceT]]) -> ResourceT:
        """A client or pool that is opened once for each `opener`, and closed when the engine stops."""

    def about_to_send(self) -> None:
        """Nothing slow is left before the request goes, so its credential's rate limit can begin to count it."""

    async def reserve(self, size_bytes: int) -> None:
        """Wait until the engine has memory for this much more of an answer. Call it for each part that is read.

        The wait is no part of the timeout.
        """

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
    offloads: bool = False
    """Its effects only do, off the partition's loop, what `run` does itself for a small input."""
    dataset_keys: tuple[str, ...] | None = None
    """The keys of its config that take a dataset in place of a list. None unless its input may be one as well."""
    default_retries: int = 3
    default_timeout_ms: int = 30_000
    """For each attempt at an effect."""
    metered: bool = False
    """An effect's output, or its failure's details, may hold a `usage`, which history adds up: see `usage.py`."""
    offers_next: bool = True
    """Whether the editor draws a `nextModule` output. False if the node ends its branch or has paths of its own."""
    resume: Callable[[Json, ConfigT, Context, Resumption], Result | None] | None = None
    """As `run`, in a new step of the same visit. It may finish the node, or give a further action."""
    cannot_resume: Callable[[ConfigT], str | None] | None = None
    """Why this config could not go on from a state that another gave, if so. A run then does not fit its version."""
    branches: Callable[[ConfigT], Iterable[str]] | None = None
    """The targets in the config at which only `OpenScopes` starts."""
    awaits: Callable[[ConfigT], str | None] | None = None
    """The name of the message that it waits for, if that is known beforehand."""
    as_tool: Callable[[Mapping[str, Json], Pins], Json] | None = None
    """Of a config as it is written, `{description, inputSchema}` for a tool that starts at the node; else None."""
    tracing: Tracing | None = None
    shape: Shape = Shape.STEP
    uses_memory: bool = False
    gives_up: bool = False
    """Its failure is the workflow's own decision."""
    format_level: int = 1
    """A cluster below this level refuses to deploy it."""
