"""What a command handler works with, and how one is registered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from cauce.credentials.terms import Terms
from cauce.engine.credentials import terms_of
from cauce.engine.environment import Environment
from cauce.engine.state.tables import Tables
from cauce.logstream.records import Command
from cauce.records.internal import FinishStep
from cauce.records.names import SEPARATOR, beside
from cauce.records.replies import Reason, Rejected
from cauce.records.routing import new_run_id, new_run_id_on, partition_of
from cauce.records.values import Failure, StepRef
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.result import ProcessingResultBuilder


@dataclass(slots=True)
class Work:
    """Handlers read `tables`, and change them only by appending events to `result`."""

    tables: Tables
    environment: Environment
    context: RecordProcessorContext
    result: ProcessingResultBuilder

    def home_of(self, key: str) -> int:
        return partition_of(key, self.context.partitions)

    def send(self, command: Command) -> None:
        """To its home."""
        self.result.send(command.home_among(self.context.partitions), command)

    def new_run_id(self, workflow: str) -> str:
        """As it is stored, which is in the workflow's namespace."""
        return beside(workflow, new_run_id(self.result.now_ms, self.environment.random))

    def new_run_id_with(self, workflow: str, mark: str = "") -> str:
        """One that has the workflow's own home, and that begins with `mark`."""
        home, prefix = self.home_of(workflow), beside(workflow, mark)
        return new_run_id_on(home, self.context.partitions, self.result.now_ms, self.environment.random, prefix)

    def env_of(self, workflow: str) -> Mapping[str, str]:
        """Its `_env`. That of the engine's process is for `default` alone."""
        return self.tables.settings_of(workflow).env if SEPARATOR in workflow else self.environment.env

    def terms(self, credential: str) -> Terms:
        return terms_of(self.tables, self.environment, credential)

    def finish_step(self, step: StepRef, output: bytes = b"null", failure: Failure | None = None) -> None:
        self.send(FinishStep(step, output, failure))

    def reject(self, reason: Reason, message: str) -> None:
        self.result.with_response(Rejected(reason, message))


Handler = TypeVar("Handler", bound=Callable[[Work, Any], None])

HANDLERS: dict[type[Command], Callable[[Work, Any], None]] = {}


def handler(function: Handler) -> Handler:
    """Registers the function for the type of its `command`."""
    HANDLERS[get_type_hints(function)["command"]] = function
    return function
