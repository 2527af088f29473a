"""What a stretch of one partition's log says about runs, definitions and variables."""

from collections.abc import Iterable
from typing import Any

from cauce.file_store.ids import names_a_file
from cauce.history.ingest.claims import Claims
from cauce.history.ingest.fold import HANDLERS, Handler, RunFold
from cauce.history.storage.activity import Activity
from cauce.history.storage.rows import as_key
from cauce.journal_client.api import Entry
from cauce.logstream.records import Event
from cauce.records.approvals import Approval, ApprovalSet, ApprovalStatus
from cauce.records.audit import AuditEntry, AuditRecorded
from cauce.records.catalog_events import EntryDeleted, EntryPut, VariableChanged
from cauce.records.codec import CODEC
from cauce.records.flow_events import RunForgotten, RunPurged
from cauce.records.namespaces import NamespaceSettings, read_settings
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.run_events import RunStarted, StepCompleted, StepFailed, StepInterrupted, StepOpened
from cauce.records.triggers import is_poll
from cauce.records.values import CatalogEntry, EntryKind

_STEP_EVENTS = (StepOpened, StepCompleted, StepFailed, StepInterrupted)


class Batch:
    """Runs that start here are folded at once. The events of older runs wait until their rows have been loaded."""

    def __init__(self, partition: int, entries: Iterable[Entry]) -> None:
        self.activity = Activity()
        self.started: dict[str, RunFold] = {}
        """By id. An id that is started again replaces all that it had before."""
        self.chosen_ids: list[str] = []
        """The keys of the started runs that their callers named."""
        self._scheduled: list[RunStarted] = []
        self.definitions: dict[str, CatalogEntry | None] = {}
        self.namespaces: dict[str, NamespaceSettings | None] = {}
        self.variables: dict[tuple[str, str], tuple[int, bytes | None]] = {}
        self.approvals: dict[str, Approval | None] = {}
        """None for one that has closed."""
        self.audit: list[AuditEntry] = []
        self.forgotten: list[str] = []
        self.claims = Claims()
        self._partition = partition
        self._waiting: dict[str, list[tuple[Handler, Event, int]]] = {}
        for entry in entries:
            has_files = names_a_file(entry.data)
            for at_ms, _, events in CODEC.transactions(entry):
                self._add(events, at_ms)
                if has_files:
                    self.claims.add(events, at_ms)

    @property
    def continued(self) -> list[str]:
        """The keys of the older runs."""
        return list(self._waiting)

    @property
    def firings(self) -> dict[str, tuple[int, str]]:
        """By workflow, the latest instant of its own `schedule` and that instant's run."""
        own = (event for event in self._scheduled if self.started[event.run].head.trigger is None)
        in_order = sorted(own, key=lambda event: event.origin.scheduled_ms)
        return {as_key(event.workflow): (event.origin.scheduled_ms, as_key(event.run)) for event in in_order}

    def steps_of(self, run: str) -> set[int]:
        """The steps that an older run's events name."""
        return {event.step for _, event, _ in self._waiting[run] if isinstance(event, _STEP_EVENTS)}

    def catch_up(self, fold: RunFold) -> None:
        for handle, event, at_ms in self._waiting[fold.run]:
            handle(fold, event, at_ms)

    def _add(self, events: Iterable[Any], at_ms: int) -> None:
        handler_of, started = HANDLERS.get, self.started.get
        for event in events:
            handle = handler_of(type(event))
            if handle is None:
                self._add_other(event, at_ms)
            elif fold := started(event.run):
                handle(fold, event, at_ms)
            elif not is_poll(event.run):
                self._waiting.setdefault(as_key(event.run), []).append((handle, event, at_ms))

    def _add_other(self, event: Event, at_ms: int) -> None:
        match event:
            case RunStarted() if not is_poll(event.run):
                self.started[event.run] = RunFold.start(event, self.activity)
                if event.origin.scheduled_ms:
                    self._scheduled.append(event)
                if event.caller_chose_id:
                    self.chosen_ids.append(as_key(event.run))
            case ApprovalSet(id, approval):
                self.approvals[id] = approval if approval and approval.status is ApprovalStatus.OPEN else None
            case RunForgotten(run) | RunPurged(run) if not is_poll(run):
                self.forgotten.append(as_key(run))
            case AuditRecorded(audited):
                self.audit.append(audited)
            case VariableChanged():
                self.variables[as_key(event.workflow), as_key(event.key)] = (at_ms, event.value)
            case EntryPut() if event.entry.kind is EntryKind.WORKFLOW and self._partition == CATALOG_PARTITION:
                self.definitions[as_key(event.entry.name)] = event.entry
            case EntryDeleted() if event.kind is EntryKind.WORKFLOW and self._partition == CATALOG_PARTITION:
                self.definitions[as_key(event.name)] = None
            case EntryPut() if event.entry.kind is EntryKind.NAMESPACE and self._partition == CATALOG_PARTITION:
                self.namespaces[event.entry.name] = read_settings(event.entry.body)
            case EntryDeleted() if event.kind is EntryKind.NAMESPACE and self._partition == CATALOG_PARTITION:
                self.namespaces[event.name] = None
