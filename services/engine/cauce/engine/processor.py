"""Plugs the engine into the stream platform."""

from collections.abc import Sequence

import cauce.engine.handlers
import cauce.engine.waits  # noqa: F401
from cauce.engine.appliers import APPLIERS
from cauce.engine.environment import Environment
from cauce.engine.handlers import faults
from cauce.engine.state.tables import ONLY, Tables
from cauce.engine.work import HANDLERS, Work
from cauce.engine.workers.crew import add_workers
from cauce.engine.workers.jobs import Executor
from cauce.logstream.records import Command, Event, Record
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.result import ProcessingResult, ProcessingResultBuilder


class EngineProcessor:
    def __init__(self, environment: Environment, executor: Executor) -> None:
        self._environment = environment
        self._executor = executor

    def init(self, context: RecordProcessorContext) -> None:
        self._context = context
        self._tables = Tables(context)
        context.key_validator = lambda command: command.home_among(context.partitions) in (0, context.partition)
        add_workers(self._tables, context, self._executor, self._environment)

    def accepts(self, record_type: type[Record]) -> bool:
        return record_type in HANDLERS or record_type in APPLIERS

    def replay(self, event: Event) -> None:
        APPLIERS[type(event)](self._tables, event)

    def process(self, command: Command, result: ProcessingResultBuilder) -> ProcessingResult:
        work = Work(self._tables, self._environment, self._context, result)
        if (banned := self._tables.banned.get(ONLY)) and command.subject in banned:
            faults.refuse_banned(work, command)
        else:
            HANDLERS[type(command)](work, command)
        return result.build()

    def on_error(self, command: Command, errors: Sequence[Exception], result: ProcessingResultBuilder) -> None:
        faults.contain(Work(self._tables, self._environment, self._context, result), command, errors)
