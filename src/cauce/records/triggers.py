"""A workflow's triggers keep their state on the partition of its name. `engine/runs/polls.py` tells how a poll goes."""

from cauce.logstream.records import Event, Growable, Query, Reply
from cauce.records.alerts import Incident
from cauce.records.commands import StartRun
from cauce.records.homes import ToWorkflow
from cauce.records.values import Origin

_POLL_MARK = "\x1d"
"""No id that a user gives can hold a control character."""


def poll_id(trigger: str, unique: str) -> str:
    return f"{_POLL_MARK}{trigger} {unique}"


def is_poll(run: str) -> bool:
    """It is the run that fetches for a trigger, and history does not keep it."""
    return _POLL_MARK in run


def trigger_of_poll(run: str) -> str:
    return run.partition(_POLL_MARK)[2].partition(" ")[0]


def started_by(origin: Origin) -> str:
    """For a run that has no trigger with an id."""
    if origin.parent is not None:
        return "subworkflow"
    if origin.request != b"null":
        return "webhook"
    if origin.failed_run:
        return "errorWorkflow"
    return "schedule" if origin.scheduled_ms else "api"


class Sifting(Growable, frozen=True):
    """How far an answer has been gone through."""

    done: int
    runs: int
    cursor: bytes
    error: str


class TriggerState(Growable, frozen=True):
    basis: str
    """A digest of its type and that type's `basis`."""
    written: str
    """A digest of all of it."""
    due_ms: int = 0
    """Of its `FireTrigger` timer; 0 for none."""
    mark_ms: int = 0
    """Up to when it owes nothing, or when its last poll began."""
    last_ms: int = 0
    last_error: str = ""
    last_runs: int = 0
    """How many it started then."""
    primed: bool = False
    """A poll has been gone through whole."""
    cursor: bytes = b"null"
    poll: str = ""
    """The run that is fetching."""
    sifting: Sifting | None = None
    check_ms: int = 0
    """When an alert rule's next check is due; 0 for none."""
    revision: int = 0
    """The position of an alert rule's last check or edit."""


class StartTriggered(Growable, StartRun, frozen=True):
    trigger: str = ""


class FireTrigger(Growable, ToWorkflow, frozen=True):
    trigger: str
    due_ms: int


class GetTriggers(Growable, ToWorkflow, Query, frozen=True):
    """Answers `TriggerStates`."""


class TriggerStates(Growable, Reply, frozen=True):
    states: dict[str, TriggerState]
    incidents: dict[str, tuple[Incident, ...]]


class RunTriggered(Growable, Event, frozen=True):
    """Follows the run's `RunStarted` in the same transaction."""

    run: str
    trigger: str


class TriggerSet(Growable, Event, frozen=True):
    """Its keys and incidents go with its `basis`, and its answer with its `sifting`."""

    workflow: str
    trigger: str
    state: TriggerState | None


class AnswerKept(Growable, Event, frozen=True):
    """It is too long to go through in one command."""

    workflow: str
    trigger: str
    answer: bytes


class KeysSeen(Growable, Event, frozen=True):
    """These digests, end to end, become the newest. Only the newest `keep` are remembered."""

    workflow: str
    trigger: str
    digests: bytes
    keep: int
