"""The engine's tables, and how their keys are made."""

import hashlib
from collections.abc import Callable, Sequence

from cauce.engine.state.census import Censuses
from cauce.engine.state.gates import Gates
from cauce.engine.state.jobs import Jobs
from cauce.engine.state.operations import OperationTables
from cauce.engine.state.queues import Queues
from cauce.engine.state.turns import turn_id, turn_lanes
from cauce.engine.state.values import (
    EntryHead,
    KeptBlobs,
    Loop,
    Message,
    Pool,
    Receipt,
    Run,
    Scope,
    Task,
    Token,
    Window,
)
from cauce.records.alerts import Incident
from cauce.records.approvals import Approval, LinkAnswers
from cauce.records.connectors import StoredConnector
from cauce.records.drafts import Draft
from cauce.records.internal import ContinueRun, Timer
from cauce.records.names import SEPARATOR, namespace_of
from cauce.records.namespaces import NO_SETTINGS, NamespaceSettings, read_settings
from cauce.records.renewals import Renewal
from cauce.records.routing import CATALOG_TABLE
from cauce.records.sessions import Applicant, Session
from cauce.records.trials import TryCredential
from cauce.records.triggers import TriggerState
from cauce.records.values import Answer, CatalogEntry, EntryKind, Payload, Schedule, StepRef, hold_name
from cauce.stream.agenda import Agenda
from cauce.stream.processor import RecordProcessorContext
from cauce.stream.state import Table

ONLY = ""
"""The id in a table that has a single value."""

_DUE_DIGITS = 15


class Tables:
    def __init__(self, context: RecordProcessorContext) -> None:
        self._context = context
        table = context.table
        self.runs: Table[Run] = table("run", Run)
        self.scopes: Table[Scope] = table("scope", Scope)
        self.censuses = Censuses()
        self.loops: Table[Loop] = table("loop", Loop)
        self.blobs: Table[bytes] = table("blob", bytes)
        self.kept: Table[KeptBlobs] = table("kept", KeptBlobs, level=2)
        self.drafts: Table[Draft] = table("draft", Draft, level=2)
        self.answers: Table[Answer] = table("answer", Answer)
        self.memories: Table[dict[str, bytes]] = table("memory", dict[str, bytes])
        self.receipts: Table[Receipt] = table("receipt", Receipt)
        self.banned: Table[tuple[str, ...]] = table("banned", tuple[str, ...])

        self.timers: Agenda[Timer] = context.agenda("timer", Timer)
        self.turns = turn_lanes(context)
        self.jobs = Jobs(context)
        self.gates = Gates(context)
        self.renewals: Agenda[Renewal] = context.agenda("renewal", Renewal, level=2)
        self.tasks: Table[Task] = table("task", Task)
        self.unleased: Queues[bool] = Queues(context, "unleased", bool)

        self.on_entry_changed: Callable[[str], None] = lambda _: None
        """Gets the name, perhaps of a change that is then undone. It may only wake a worker, which looks again."""
        self.on_trial_asked: Callable[[TryCredential], None] = lambda _: None
        self.heads: Table[EntryHead] = table("head", EntryHead)
        self.entries: Table[CatalogEntry] = table(CATALOG_TABLE, CatalogEntry)
        self.names: Table[tuple[str, ...]] = table("names", tuple[str, ...])
        self.schedules: Table[Schedule] = table("schedule", Schedule)
        self.scheduled: Table[tuple[int, tuple[str, ...]]] = table("scheduled", tuple[int, tuple[str, ...]])
        """A count of changes, and the workflows that have an active schedule."""
        self.authors: Table[str] = table("author", str, level=2)
        self.connectors: Table[StoredConnector] = table("connector", StoredConnector, level=2)
        self.connector_names: Table[tuple[str, ...]] = table("connectors", tuple[str, ...], level=2)
        self.connector_parts: Table[bytes] = table("connector-part", bytes, level=2)

        self.approvals: Table[Approval] = table("approval", Approval, level=2)
        self.link_answers: Table[dict[str, LinkAnswers]] = table("link-answers", dict[str, LinkAnswers], level=2)
        """By run, and then by key."""

        self.triggers: Table[dict[str, TriggerState]] = table("triggers", dict[str, TriggerState], level=2)
        """By workflow, and then by id."""
        self.seen_keys: Table[bytes] = table("seen-keys", bytes, level=2)
        self.poll_answers: Table[bytes] = table("poll-answer", bytes, level=2)
        self.alert_rules: Table[tuple[tuple[str, str], ...]] = table("rules", tuple[tuple[str, str], ...], level=2)
        """The workflow and id of each trigger here that has a `check_ms`."""
        self.incidents: Table[tuple[Incident, ...]] = table("incidents", tuple[Incident, ...], level=2)

        self.variables: Table[dict[str, bytes]] = table("variables", dict[str, bytes])
        self.sessions: Table[Session] = table("session", Session, level=2)
        self.session_entries: Table[bytes] = table("session-entry", bytes, level=2)
        self.session_lines: Queues[Applicant] = Queues(context, "session-line", Applicant, level=2)
        self.subscribers: Queues[StepRef] = Queues(context, "subscriber", StepRef)
        self.messages: Queues[Message] = Queues(context, "message", Message)
        self.pools: Table[Pool] = table("pool", Pool)
        self.holders: Table[bool] = table("holder", bool)
        self.applicants: Queues[int] = Queues(context, "applicant", int)
        """Runs that wait for a slot, each with its ticket."""
        self.crowded: Queues[bool] = Queues(context, "crowded", bool, level=2)
        """For each workflow, its pools in which runs wait."""
        self.windows: Table[Window] = table("window", Window, level=2)
        self.operations = OperationTables(context)

    @property
    def level(self) -> int:
        return self._context.level

    def json(self, run: str, payload: Payload) -> bytes:
        return payload if isinstance(payload, bytes) else self.blobs[f"{run}/{payload}"]

    def put_scope(
        self,
        key: str,
        before: Scope,
        after: Scope,
        step: int = 0,
        taken: Sequence[Token] = (),
        added: Sequence[Token] = (),
    ) -> None:
        """With what has changed: the open step, if one, and the tokens."""
        self.scopes.put(key, after)
        if self.censuses:
            self.censuses.follow(key, before, after, step, taken, added)

    def entry(self, kind: EntryKind, name: str, version: int = 0) -> CatalogEntry | None:
        """That version, or else the current one."""
        if not version:
            head = self.heads.get(f"{kind}/{name}")
            if head is None or not head.live:
                return None
            version = head.version
        return self.entries.get(f"{kind}/{name}/{version}")

    def is_paused(self, kind: EntryKind, name: str) -> bool:
        held = self.names.get(EntryKind.HOLD)
        return bool(held) and hold_name(kind, name) in (held or ())

    def body(self, kind: EntryKind, name: str) -> bytes | None:
        return entry.body if (entry := self.entry(kind, name)) else None

    def settings_of(self, stored_name: str) -> NamespaceSettings:
        """Of the namespace that the name or id lies in."""
        if SEPARATOR not in stored_name:
            return NO_SETTINGS
        return read_settings(self.body(EntryKind.NAMESPACE, namespace_of(stored_name)))

    def set_timer(self, due_ms: int, owner: str, timer: Timer) -> None:
        self.timers.create(_timer_id(due_ms, owner), timer)

    def has_timer(self, due_ms: int, owner: str) -> bool:
        return self.timers.get(_timer_id(due_ms, owner)) is not None

    def clear_timer(self, due_ms: int, owner: str) -> None:
        self.timers.delete(_timer_id(due_ms, owner))

    def set_turn(self, workflow: str, since_ms: int, run: str) -> None:
        if self._context.level < 2:
            self.set_timer(since_ms, f"continue/{run}", ContinueRun(run))
        else:
            self.turns.create(turn_id(workflow, since_ms, run), True)

    def clear_turn(self, workflow: str, since_ms: int, run: str) -> None:
        """It may have been set before the level was raised."""
        self.clear_timer(since_ms, f"continue/{run}")
        if self._context.level >= 2:
            self.turns.delete(turn_id(workflow, since_ms, run))


def _timer_id(due_ms: int, owner: str) -> str:
    return f"{min(max(due_ms, 0), 10**_DUE_DIGITS - 1):0{_DUE_DIGITS}d}/{owner}"


def timer_due_ms(id: str) -> int:
    return int(id[:_DUE_DIGITS])


def job_id(step: int, attempt: int) -> str:
    """Of a job or a task. Steps are numbered by log position, so these sort in the order of their arrival."""
    return f"{step:016x}.{attempt}"


def subscriber_id(step: StepRef) -> str:
    return f"{step.run}/{step.step}.{step.attempt}"


def digest(text: str | bytes) -> str:
    """Stands for users' text in a key, whatever its length."""
    return hashlib.blake2b(text.encode() if isinstance(text, str) else text, digest_size=16).hexdigest()
