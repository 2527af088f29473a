"""What a log holds: commands, and the events that each of them caused.

A record is a MessagePack array of its class name and its fields in order. Readers at level 1 refuse an array that is
longer than they expect, so those types never change. Later ones are `Growable`.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

from msgspec import Struct

NEWEST_LEVEL = 2
"""The highest format level that this release can read and write."""


class Value(Struct, frozen=True, array_like=True, forbid_unknown_fields=True, gc=False):
    """An immutable part of a record or of the state. Containers inside it are replaced, never changed."""

    format_level: ClassVar[int] = 1
    """It is written only once every service is known to understand this level."""


class Growable(Value, frozen=True, forbid_unknown_fields=False):
    """The first base of each type that came with level 2. Its readers skip trailing fields that they do not know.

    So a later level may add one, with a default that it keeps until that level is reached.
    """

    format_level: ClassVar[int] = 2


class Record(Value, frozen=True, tag=True):
    pass


class Command(Record, frozen=True):
    """A request, named in the imperative. It may be rejected."""

    sheddable: ClassVar[bool] = False
    """It brings new work, so a partition under overload refuses it."""

    @property
    def idempotent(self) -> bool:
        """Sending it again is safe when its outcome is unknown."""
        return False

    @property
    def subject(self) -> str:
        """What it is about, such as a run's id, if that is one thing."""
        return ""

    def home_among(self, partitions: int) -> int:
        """The partition that must process it, or 0 if that is for its sender to choose."""
        return 0

    def logged(self) -> Self:
        """The command as the log keeps it: without bulk that its events hold anyway."""
        return self


class Query(Command, frozen=True):
    """A command that changes nothing, and so never reaches the log."""

    @property
    def idempotent(self) -> bool:
        return True


class Event(Record, frozen=True):
    """A fact, named in the past tense. Applying it needs no clock, no randomness and no user code."""

    @property
    def positions(self) -> int:
        """How many it takes in the log: one for each event that it stands for."""
        return 1

    def unfolded(self) -> Sequence["Event"]:
        """The events that it stands for, for a reader that has no use for the short form."""
        return (self,)


def unfolded(events: Iterable[Event]) -> list[Event]:
    return [each for event in events for each in event.unfolded()]


class Reply(Record, frozen=True):
    """An answer to a command. It never reaches the log."""


class CommandEnqueued(Event, frozen=True):
    """A command for another partition entered the outbox."""

    receiver: int
    sequence: int
    command: bytes


class CommandsAcknowledged(Event, frozen=True):
    """The receiver has committed every command up to this one."""

    receiver: int
    sequence: int


class CommandReceived(Event, frozen=True):
    sender: int
    sequence: int


class AcknowledgeCommands(Command, frozen=True):
    receiver: int
    sequence: int


class RaiseLevel(Growable, Command, frozen=True):
    level: int


class LevelRaised(Growable, Event, frozen=True):
    level: int


OUTBOX_RECORDS = (CommandEnqueued, CommandsAcknowledged, CommandReceived, AcknowledgeCommands)
LEVEL_RECORDS = (RaiseLevel, LevelRaised)
PLATFORM_RECORDS = (*OUTBOX_RECORDS, *LEVEL_RECORDS)
