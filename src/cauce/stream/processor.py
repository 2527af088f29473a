"""The plug points: what an application implements, and what it is given."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from cauce.fairness.brakes import Brakes
from cauce.fairness.queue import Share
from cauce.logstream.records import Command, Event, Record, Reply
from cauce.stream.agenda import Agenda
from cauce.stream.config import StreamConfig
from cauce.stream.lanes import Lanes
from cauce.stream.result import ProcessingResult, ProcessingResultBuilder
from cauce.stream.state import Table

T = TypeVar("T")

Clock = Callable[[], int]
"""Milliseconds since 1970."""


class EventFilter(Protocol):
    def __call__(self, command: Command, /) -> Reply | None:
        """None lets the command through. Otherwise it is consumed unprocessed, with this reply."""


class KeyValidator(Protocol):
    def __call__(self, command: Command, /) -> bool:
        """Whether the command's key has its home on this partition. It may not read state."""


class InterPartitionCommandSender(Protocol):
    async def send(self, sender: int, receiver: int, first_sequence: int, commands: Sequence[bytes]) -> int:
        """Offer consecutive commands; return the last sequence number that the receiver has committed.

        It may lose, repeat or reorder offers, and returns 0 if it learnt nothing. It must return in time.
        """


class PartitionHandle(Protocol):
    """What a worker can do."""

    def submit(self, command: Command, share: Share | None = None) -> None: ...

    async def read(self, look: Callable[[], T]) -> T:
        """Call a function that reads the tables, once the keys that it needs are loaded."""

    async def execute(self, command: Command) -> Reply | None:
        """Submit the command, and wait until it is committed."""

    async def settled(self) -> None:
        """Wait until all that has been processed is committed, and the lease is not known to have lapsed."""

    async def room(self, share: Share | None = None) -> None:
        """Wait until the inbox holds few commands from workers, or as many as it holds now have had their turn.

        After a command that took long, also wait until the callers who were kept waiting have their answers.
        With a share, only its own commands count, and the wait also lasts while it is `slowed`.
        """


class Worker(Protocol):
    """Does a partition's I/O: it takes pending work from an agenda, and reports back by command."""

    async def run(self, partition: PartitionHandle) -> None:
        """Runs from recovery until it is cancelled."""

    async def drain(self) -> None:
        """A handover is coming: start nothing more, and return when what was started is done."""


class RecordProcessorContext(Protocol):
    """Used during `init` to declare state and helpers."""

    event_filter: EventFilter | None
    key_validator: KeyValidator | None
    share_of: Callable[[Command], Share]
    """Whose work a command is. Shares take turns, so commands may overtake others. It may only `peek`."""

    @property
    def slowed(self) -> Brakes:
        """The shares whose work a processor should put off, if it can. A worker may add causes of its own."""

    @property
    def partition(self) -> int: ...

    @property
    def partitions(self) -> int: ...

    @property
    def config(self) -> StreamConfig: ...

    @property
    def clock(self) -> Clock: ...

    @property
    def level(self) -> int:
        """The partition's format level. An event changes it, so appliers may depend on it."""

    def table(self, name: str, value_type: Any, level: int = 1, *, read_once: bool = False) -> Table[Any]:
        """Below `level`, a command that writes to it is refused. Values that are `read_once` leave the cache first."""

    def agenda(self, name: str, value_type: Any, level: int = 1) -> Agenda[Any]: ...

    def lanes(self, name: str, value_type: Any, weigh: Callable[[Any], int], level: int = 1) -> Lanes[Any]: ...

    def add_worker(self, worker: Worker) -> None: ...

    def add_pressure(self, overloaded: Callable[[], bool]) -> None:
        """While this is true, all sheddable commands are refused."""

    def add_culprits(self, cause: str, culprits: Callable[[], Iterable[Share]]) -> None:
        """The sheddable commands of the shares that this names are refused, and the log gives the cause."""


class RecordProcessor(Protocol):
    """A state machine. No method does I/O, blocks, or keeps anything outside its tables.

    Reading a key that is not in memory raises `StateMiss`. The platform then undoes the call, loads the key and
    calls again, so a method may run several times for one record.
    """

    def init(self, context: RecordProcessorContext) -> None: ...

    def accepts(self, record_type: type[Record]) -> bool: ...

    def replay(self, event: Event) -> None:
        """Apply the event to state. This is the only way in which state changes, in processing as in recovery."""

    def process(self, command: Command, result: ProcessingResultBuilder) -> ProcessingResult: ...

    def on_error(self, command: Command, errors: Sequence[Exception], result: ProcessingResultBuilder) -> None:
        """`process` raised and has been undone. If this raises too, it is undone and called once more."""
