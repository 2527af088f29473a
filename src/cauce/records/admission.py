"""What holds a run back before it begins. `engine/runs/admission.py` has the stages."""

from cauce.logstream.records import Command, Event, Growable
from cauce.records.homes import ToRun
from cauce.records.values import Payload


class PoolTerms(Growable, frozen=True):
    workflow: str
    version: int
    """That these come from. A later one's replace them."""
    throttles: bool
    limit: int
    """0 for none."""
    per_ms: int = 0
    """How long a slot stays taken after its release."""


class AskSlot(Growable, Command, frozen=True):
    """As `AcquireSlot`, with terms that follow the workflow's later versions."""

    pool: str
    run: str
    ticket: int
    terms: PoolTerms
    priority: int
    skip: bool


class ServePool(Growable, Command, frozen=True):
    pool: str
    due_ms: int


class ServePools(Growable, Command, frozen=True):
    """Goes through some of a workflow's pools in which runs wait, after it was changed or resumed."""

    workflow: str


class CloseWindow(Growable, ToRun, frozen=True):
    due_ms: int


class ThrottleRequested(Growable, Event, frozen=True):
    run: str
    home: int
    pool: str
    ticket: int


class SlotAsked(Growable, Event, frozen=True):
    pool: str
    run: str
    ticket: int
    terms: PoolTerms
    priority: int


class PoolSet(Growable, Event, frozen=True):
    pool: str
    terms: PoolTerms
    spent: tuple[tuple[int, int], ...]
    due_ms: int


class PoolsStirred(Growable, Event, frozen=True):
    """All the workflow's pools in which runs wait are to be served again."""

    workflow: str


class PoolsPassed(Growable, Event, frozen=True):
    """This many of them have had their turn."""

    workflow: str
    count: int


class WindowJoined(Growable, Event, frozen=True):
    """An input has come for a run that is being debounced or batched."""

    run: str
    key: str
    input: Payload
    size_bytes: int
    replaces: bool
    due_ms: int


class WindowClosed(Growable, Event, frozen=True):
    run: str
    input: Payload
