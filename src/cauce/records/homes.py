"""Bases that tell a command where its home is."""

from cauce.logstream.records import Command
from cauce.records.names import local_name
from cauce.records.routing import CATALOG_PARTITION, partition_of
from cauce.records.values import StepRef


class ToRun(Command, frozen=True):
    run: str

    @property
    def subject(self) -> str:
        return self.run

    def home_among(self, partitions: int) -> int:
        return partition_of(self.run, partitions)


class ToStep(Command, frozen=True):
    """To the run that the step is part of."""

    step: StepRef

    @property
    def subject(self) -> str:
        return self.step.run

    def home_among(self, partitions: int) -> int:
        return partition_of(self.step.run, partitions)


class ToCatalog(Command, frozen=True):
    def home_among(self, partitions: int) -> int:
        return CATALOG_PARTITION


class ToWorkflow(Command, frozen=True):
    """To where its variables and the state of its triggers are."""

    workflow: str

    def home_among(self, partitions: int) -> int:
        return partition_of(self.workflow, partitions)


class ToTask(Command, frozen=True):
    """A stale token is a CONFLICT."""

    token: str

    def home_among(self, partitions: int) -> int:
        """0 for text that is no token, which any partition can refuse."""
        first = local_name(self.token).partition(".")[0][:4]
        return int(first) if first.isdecimal() and int(first) <= partitions else 0
