"""What happens inside a run that matters to the engine alone."""

from cauce.logstream.records import Event, Growable
from cauce.records.values import Effort, Payload, Sequel, StepRef


class RunYielded(Event, frozen=True):
    """These scopes can go on, and will in a later batch. None are left once the run has caught up."""

    run: str
    scopes: tuple[int, ...]
    due_ms: int


class DeadlineSet(Event, frozen=True):
    run: str
    due_ms: int


class SlotRequested(Event, frozen=True):
    run: str
    home: int
    pool: str
    ticket: int


class RunForgotten(Event, frozen=True):
    """A failed run can no longer be resumed."""

    run: str


class RunBanned(Event, frozen=True):
    """Not even failing the run worked, so commands for it are filtered out. From level 2, `RunPurged` is used."""

    run: str


class RunPurged(Growable, Event, frozen=True):
    """Whatever can still be found of a damaged run is removed, its jobs and timers included."""

    run: str


class StrayDropped(Growable, Event, frozen=True):
    """The job, task or timer of a step that a damaged run no longer knew."""

    step: StepRef
    due_ms: int


class BlobsFreed(Growable, Event, frozen=True):
    """The run can no longer read these. It is looked at again after storing `slack_bytes` more."""

    run: str
    numbers: tuple[int, ...]
    slack_bytes: int


class EffortNoted(Growable, Event, frozen=True):
    run: str
    scope: int
    step: int
    """The open step, or else the `visit` of a queued token."""
    effort: Effort | None


class SequelSet(Growable, Event, frozen=True):
    step: StepRef
    sequel: Sequel

    @property
    def run(self) -> str:
        return self.step.run


class RoundBegan(Growable, Event, frozen=True):
    """For history: the step that begins next is not the first of its visit."""

    run: str
    step: int
    round: int


class BlobsSwept(Event, frozen=True):
    """Of an ended run's first `count` blobs, only the first `left` remain."""

    run: str
    count: int
    left: int


class ItemsStored(Event, frozen=True):
    """A blob that holds some of a loop's items, as a MessagePack array of JSON texts."""

    run: str
    number: int
    items: bytes


class LoopBegan(Event, frozen=True):
    run: str
    step: int
    count: int
    concurrency: int
    first_blob: int


class LoopRouted(Growable, Event, frozen=True):
    """Each item has first nodes of its own. The scopes' results, or their failures, are the step's outcome."""

    run: str
    step: int
    starts: tuple[tuple[str, ...], ...]


class LoopContinued(Growable, Event, frozen=True):
    """The loop that has just begun takes over the numbering and the results of its visit's earlier rounds."""

    step: StepRef


class IterationStarted(Event, frozen=True):
    run: str
    scope: int
    parent: int
    step: int
    item: Payload
    ends_blob: bool
    """The next item is the first of the next blob."""


class IterationEnded(Event, frozen=True):
    run: str
    scope: int
    results: tuple[Payload, ...]
    """What reached the closing merge. An empty one is only counted."""
    size_bytes: int


class LoopDelivered(Event, frozen=True):
    """A finished loop's results are queued for its closing merge."""

    run: str
    scope: int
    iterator: str
    merge: str
    data: Payload
    collected: bool
    """If not, `data` is only the count."""


class WaitExpiring(Event, frozen=True):
    """A step's timer is spent and the step stays open, as a wait does until no message can be on its way."""

    step: StepRef


class JobBegan(Event, frozen=True):
    job: str
