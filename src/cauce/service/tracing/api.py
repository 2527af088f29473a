"""What a service sees of tracing. Nothing here imports the SDK."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

Attributes = Mapping[str, str | int | tuple[int, ...]]
SpanKind = Literal["SERVER", "CONSUMER", "CLIENT", "INTERNAL"]

MOST_VARIANTS = 12
"""A span with its variants takes one place in the queue and in a batch, which must stay within gRPC's 4 MiB."""


class Variant(NamedTuple):
    name: str
    attributes: tuple[tuple[str, str], ...]


class Span(NamedTuple):
    name: str
    kind: SpanKind
    traceparent: str
    """Names this span."""
    parent_id: str
    """Empty for the root of a trace."""
    start_ns: int
    end_ns: int
    attributes: Attributes
    """Never users' data."""
    error_type: str = ""
    variants: Sequence[Variant] = ()
    """If there are any, it stands for a span for each, with ids that count up from its own."""


class Sampling(NamedTuple):
    ratio: float
    obeys_parent: bool


class Tracer(Protocol):
    def begin(self, parent: str, span_id: str) -> str:
        """The traceparent of a new span, with the sampler's verdict. Without a parent, it begins a trace."""

    def export(self, span: Span) -> None:
        """Queue a span that has ended, if it was sampled. It never waits: a full queue drops spans."""
