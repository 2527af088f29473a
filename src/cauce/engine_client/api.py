"""How the gateway and the scheduler reach the partitions."""

from typing import Protocol

from cauce.logstream.records import Command, Reply


class Overloaded(Exception):
    """The partition takes no new work just now. Nothing was done."""


class NoOwner(Exception):
    """No engine took the command in time. Nothing was done."""


class NotTaken(NoOwner):
    """The engine does not know the command, as one of an earlier release may not. Nothing was done."""


class OutcomeUnknown(Exception):
    """The engine was lost after the command was sent. It may have been committed."""


class Engines(Protocol):
    @property
    def partitions(self) -> int:
        """How many there are; 0 until the cluster has been found."""

    @property
    def ready(self) -> bool:
        """Every partition has an owner that can be reached."""

    def place_new_run(self, now_ms: int) -> int:
        """The partition on which a run that is free to go anywhere costs least just now, or 0 for any."""

    async def call(self, partition: int, command: Command, wait_s: float = 0) -> Reply:
        """Send the command to the partition's owner, holding it while there is none, and return the reply.

        Some commands answer twice: once when they are committed, and again when something has happened. This
        returns the second answer if it comes within `wait_s`, and else the first, which it also does early if
        the partition changes hands. An `idempotent` command is sent again when its outcome is unknown.
        """
