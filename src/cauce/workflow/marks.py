"""Put in a field's `Annotated`, these lead to a deploy's warnings."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["credential", "workflow"]


@dataclass(frozen=True)
class Names:
    """The value is the name of something that the cluster should hold."""

    kind: Kind


@dataclass(frozen=True)
class Takes:
    """The value names a credential. `types` takes the whole model, and gives the types that would serve."""

    types: Callable[[Any], Collection[str]]

    @classmethod
    def only(cls, type: str) -> "Takes":
        return cls(lambda _: (type,))


@dataclass(frozen=True)
class Caution:
    """`check` takes the validated value, and gives each doubt about it: a place inside it, and a message.

    As a model's class variable `caution`, it takes the whole model.
    """

    check: Callable[[Any], Iterable[tuple[tuple[str | int, ...], str]]]


@dataclass(frozen=True)
class Script:
    """The value is a program. `check` takes all of a workflow's at once, and gives each one's syntax error, if any."""

    check: Callable[[Sequence[str]], Sequence[str | None]]


Mark = Names | Takes | Caution | Script
