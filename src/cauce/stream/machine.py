"""The synchronous core of a partition: commands in, events out, each command whole or not at all."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from msgspec import Raw

from cauce.fairness.brakes import Brakes
from cauce.fairness.queue import NOBODY, Share
from cauce.logstream.codec import Codec, Transaction, encode, positions_taken
from cauce.logstream.extension import encode_for_level_1
from cauce.logstream.records import (
    NEWEST_LEVEL,
    Command,
    CommandReceived,
    Event,
    LevelRaised,
    RaiseLevel,
    Record,
    Reply,
)
from cauce.stream.agenda import Agenda
from cauce.stream.config import StreamConfig
from cauce.stream.debts import Debts
from cauce.stream.errors import AboveLevel, TooLarge, Unwritable
from cauce.stream.lanes import Lanes
from cauce.stream.levels import Levels
from cauce.stream.outbox import Outbox
from cauce.stream.processor import (
    Clock,
    EventFilter,
    InterPartitionCommandSender,
    KeyValidator,
    RecordProcessor,
    Worker,
)
from cauce.stream.requests import Request
from cauce.stream.result import ProcessingResult, ProcessingResultBuilder
from cauce.stream.state import State, StateMiss, Table

log = logging.getLogger(__name__)

_ERROR_HANDLER_TRIES = 2


class ReplayFailed(Exception):
    """An event could not be applied, so the state cannot be rebuilt."""


class Received(Reply, frozen=True):
    """Answers a command from another partition: the last of that sender's that has been taken."""

    sequence: int


class _Appliers(dict[type[Event], Callable[[Event], None]]):
    """Finds each event type's processor when it is first written."""

    def __init__(self, processor_for: Callable[[type[Record]], RecordProcessor], levels: Levels) -> None:
        self._processor_for = processor_for
        self._levels = levels

    def __missing__(self, event_type: type[Event]) -> Callable[[Event], None]:
        if event_type.format_level > self._levels.current and event_type is not LevelRaised:
            raise AboveLevel(event_type.__name__, event_type.format_level, self._levels.current)
        self[event_type] = self._processor_for(event_type).replay
        return self[event_type]


class StateMachine:
    """It is also the `RecordProcessorContext` of its processors."""

    def __init__(
        self,
        partition: int,
        partitions: int,
        codec: Codec,
        processors: Sequence[RecordProcessor],
        sender: InterPartitionCommandSender,
        config: StreamConfig,
        clock: Clock,
        ask_refill: Callable[[], None],
    ) -> None:
        self.partition = partition
        self.partitions = partitions
        self.config = config
        self.clock = clock
        self.state = State()
        self.position = 1
        """Of the next command that is logged."""
        self.event_filter: EventFilter | None = None
        self.key_validator: KeyValidator | None = None
        self.share_of: Callable[[Command], Share] = lambda _: NOBODY
        self.agendas: list[Agenda[Any] | Lanes[Any]] = []
        self.workers: list[Worker] = []
        self.pressures: list[Callable[[], bool]] = []
        self.culprits: dict[str, Callable[[], Iterable[Share]]] = {}
        self.slowed = Brakes()
        self.outbox = Outbox(codec, sender, Debts(config, self.slowed))
        self._encode = codec.encode_transaction
        self._ask_refill = ask_refill
        self._levels = Levels()
        self._table_levels: dict[str, int] = {}
        self._processors: list[RecordProcessor] = [self.outbox, self._levels, *processors]
        self._processor_for = cache(self._find_processor)
        self._appliers = _Appliers(self._processor_for, self._levels)
        for processor in self._processors:
            processor.init(self)

    @property
    def level(self) -> int:
        return self._levels.current

    def table(self, name: str, value_type: Any, level: int = 1, *, read_once: bool = False) -> Table[Any]:
        if read_once:
            self.state.read_once += (f"{name}/",)
        self._table_levels[name] = level
        return Table(self.state, name, value_type)

    def agenda(self, name: str, value_type: Any, level: int = 1) -> Agenda[Any]:
        self._table_levels[name] = level
        self.agendas.append(
            agenda := Agenda[Any](self.state, name, value_type, self.config.agenda_keys, self._ask_refill)
        )
        return agenda

    def lanes(self, name: str, value_type: Any, weigh: Callable[[Any], int], level: int = 1) -> Lanes[Any]:
        self._table_levels[name] = level
        self.agendas.append(
            lanes := Lanes(self.state, name, value_type, weigh, self.config.agenda_keys, self._ask_refill)
        )
        return lanes

    def add_worker(self, worker: Worker) -> None:
        self.workers.append(worker)

    def add_pressure(self, overloaded: Callable[[], bool]) -> None:
        self.pressures.append(overloaded)

    def add_culprits(self, cause: str, culprits: Callable[[], Iterable[Share]]) -> None:
        self.culprits[cause] = culprits

    def load_level(self) -> None:
        if not self._levels.current:
            self._levels.load()

    def capture_checkpoint(self) -> dict[bytes, bytes | None]:
        return self.state.capture_checkpoint(encode if self.level > 1 else encode_for_level_1)

    def replay(self, entries: Mapping[int, Sequence[Transaction]]) -> None:
        """Apply all of them, or raise one StateMiss for as many of their keys as can be told."""
        self.load_level()
        level = self.level
        missing: list[str] = []
        for index, transactions in entries.items():
            for event in (event for _, _, events in transactions for event in events):
                try:
                    self._processor_for(type(event)).replay(event)
                except StateMiss as miss:
                    missing += miss.keys
                except Exception as error:
                    # After a miss the state is only a guess, kept up to learn more keys.
                    if not missing:
                        name = type(event).__name__
                        raise ReplayFailed(f"entry {index} holds a {name} that cannot be applied: {error!r}") from error
        if missing:
            self._undo(level)
            raise StateMiss(missing)
        self.state.commit()

    def process(self, request: Request) -> tuple[ProcessingResult, Raw | None]:
        """The result, and the transaction to log if there are events. A StateMiss leaves no trace."""
        self.load_level()
        level = self._levels.current
        errors: list[Exception] = []
        while True:
            try:
                now_ms = self.clock()
                result = self._attempt(request, errors, now_ms)
                logged = self._encode(now_ms, request.command, result.events) if result.events else None
                if logged is not None and (level < NEWEST_LEVEL or len(logged) > self.config.transaction_bytes):
                    self._check_writable(logged)
            except StateMiss:
                self._undo(level)
                raise
            except Exception as error:
                self._undo(level)
                if len(errors) > _ERROR_HANDLER_TRIES:
                    raise
                self._report(request.command, error)
                errors.append(error)
            else:
                self.state.commit()
                if logged is not None:
                    self.position += positions_taken(result.events)
                return result, logged

    def keys_wanted_by(self, request: Request) -> Sequence[str]:
        """Try a command that must wait its turn, only to learn what it will need."""
        level = self.level
        try:
            self._processor_for(type(request.command)).process(request.command, self._builder(self.clock()))
        except StateMiss as miss:
            return miss.keys
        except Exception:
            log.debug("a command failed when tried out of turn", exc_info=True)
        finally:
            self._undo(level)
        return ()

    def _undo(self, level: int) -> None:
        self.state.rollback()
        if level != self._levels.current:
            self._levels.current = level
            self._appliers.clear()

    def _check_writable(self, logged: Raw) -> None:
        """Past the size, the journal would refuse the whole batch, and again after every recovery."""
        if len(logged) > self.config.transaction_bytes:
            raise TooLarge(len(logged), self.config.transaction_bytes)
        for name in {key.partition("/")[0] for key in self.state.undo}:
            if (needed := self._table_levels.get(name, 1)) > self.level:
                raise AboveLevel(f"the table {name!r}", needed, self.level)

    def _report(self, command: Command, error: Exception) -> None:
        what = " for ".join(filter(None, (type(command).__name__, command.subject)))
        if isinstance(error, Unwritable):
            log.warning("partition %d refused %s: %s", self.partition, what, error)
        else:
            log.error("partition %d could not process %s", self.partition, what, exc_info=error)

    def _attempt(self, request: Request, errors: Sequence[Exception], now_ms: int) -> ProcessingResult:
        builder = self._builder(now_ms)
        if not request.sender:
            return self._dispatch(request, errors, builder)
        received = self.outbox.received_from(request.sender)
        if is_next := request.sequence == received + 1:
            builder.append_record(CommandReceived(request.sender, request.sequence))
        if request.sender == self.partition:
            self.outbox.acknowledge(self.partition, received + is_next, builder)
        if not is_next:
            return builder.with_response(Received(received)).build()
        return self._dispatch(request, errors, builder)._replace(response=Received(request.sequence), topic=None)

    def _dispatch(
        self, request: Request, errors: Sequence[Exception], builder: ProcessingResultBuilder
    ) -> ProcessingResult:
        command = request.command
        if not errors:
            if command.format_level > self._levels.current and type(command) is not RaiseLevel:
                if not request.sender:
                    raise AboveLevel(type(command).__name__, command.format_level, self.level)
                # Its sender has the level, so the word to raise it is on its way here too.
                self._levels.reach(command.format_level, builder)
            if self.event_filter is not None and (reply := self.event_filter(command)) is not None:
                return builder.with_response(reply).build()
            return self._processor_for(type(command)).process(command, builder)
        if len(errors) <= _ERROR_HANDLER_TRIES:
            self._processor_for(type(command)).on_error(command, errors, builder)
        return builder.build()

    def _builder(self, now_ms: int) -> ProcessingResultBuilder:
        return ProcessingResultBuilder(self._appliers, self._enqueue, self.position, now_ms)

    def _enqueue(self, receiver: int, command: Command) -> Event:
        if command.format_level > self._levels.current:
            raise AboveLevel(type(command).__name__, command.format_level, self.level)
        return self.outbox.enqueue(receiver, command)

    def _find_processor(self, record_type: type[Record]) -> RecordProcessor:
        for processor in self._processors:
            if processor.accepts(record_type):
                return processor
        raise LookupError(f"no processor accepts {record_type.__name__}")
