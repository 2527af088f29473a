"""Holds each commit, answer and effect, as it happens, against what Cauce promises."""

import hashlib
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from cauce.engine.state.tables import job_id
from cauce.logstream.codec import encode
from cauce.logstream.records import AcknowledgeCommands, CommandEnqueued, CommandReceived, RaiseLevel, unfolded
from cauce.records.admission import WindowJoined
from cauce.records.alerts import IncidentsSet
from cauce.records.approvals import ApprovalFound, ApprovalSet
from cauce.records.audit import AuditRecorded
from cauce.records.backfill import RunBackfilled
from cauce.records.catalog_events import EntryDeleted, EntryPut, ScheduleFired, VariableChanged
from cauce.records.codec import CODEC
from cauce.records.commands import CancelRun, StartRun
from cauce.records.drafts import Draft, DraftAttached, StartDraft
from cauce.records.family import RunSuspended
from cauce.records.flow_events import JobBegan, RunBanned, RunForgotten, RunPurged
from cauce.records.migration import RunMigrated
from cauce.records.permits import PermitIssued, PermitReturned, UsePermit
from cauce.records.replies import Done, Reason, Rejected, RunAccepted, RunAnswered, RunFinished
from cauce.records.run_events import (
    BlobStored,
    RunAdmitted,
    RunEnded,
    RunResponded,
    RunResumed,
    RunStarted,
    StepCompleted,
    StepOpened,
)
from cauce.records.sessions import Session, SessionSet
from cauce.records.triggers import RunTriggered
from cauce.records.values import EntryKind, RunStatus, WaitKind
from cauce.workflow.values import loads
from tests.simulation.mending import OperationsAudit
from tests.simulation.workflows import (
    CONCURRENCY_LIMITS,
    CREDENTIAL_LIMITS,
    DOOMED,
    EXPECTED_FAILURES,
    FAMILY,
    GATHERING,
    MESSAGE,
    ROUNDS,
    SESSION_LENGTH,
)

PLATFORM_COMMANDS = (AcknowledgeCommands, RaiseLevel)


@dataclass
class _Run:
    started: RunStarted
    draft: Draft | None = None
    endings: list = field(default_factory=list)
    retries: int = 0
    suspended: bool = False
    purged: bool = False
    responded: bool = False
    gathered: list = field(default_factory=list)
    blobs: dict = field(default_factory=dict)
    opened: dict = field(default_factory=dict)
    round_of: dict = field(default_factory=dict)
    """Both by step and attempt."""
    rounds: Counter = field(default_factory=Counter)
    """Completed steps by node and iteration, which with the round are the keys of the next two."""
    requests: dict = field(default_factory=dict)
    single_efforts: Counter = field(default_factory=Counter)

    def has_finished(self, step):
        return self.rounds[step.node, step.path] >= ROUNDS.get(step.node, 1)

    def value(self, payload):
        return loads(self.blobs.get(payload, payload))


class Audit:
    def __init__(self, seen, keeps_families):
        self.runs = {}
        self.live = {}
        self.failed = {}
        """With those that are suspended."""
        self.set_aside = set()
        self.keeps_families = keeps_families
        """False if the cluster begins at level 1."""
        self._children = set()
        self.counters = Counter()
        self.variables = {}
        self.trail = set()
        self.consents = []
        self.incident_ids = set()
        self.published = set()
        self.consumed = set()
        self.fingerprint = hashlib.sha256()
        self._seen = seen
        self._in_transit = defaultdict(deque)
        self._increments = Counter()
        self._admitted = defaultdict(set)
        self._receipts = set()
        self._instants = Counter()
        self._backfilled = set()
        self.operations = OperationsAudit()
        self._begun = set()
        self._permits = set()
        self._holds = set()
        self._gathered_in = {}
        self.exchanges = set()
        self.turns = {}
        """Who has each session."""
        self.polled = set()
        self.incidents = {}
        """The id of each that is open, by what it is about."""
        self.kept_incidents = {}
        self._told = set()
        self.approvals = {}
        """The status of each."""

    def committed(self, partition, transactions):
        self.fingerprint.update(encode((partition, transactions)))
        self._seen["command"] += len(transactions)
        for _, command, events in transactions:
            if isinstance(decoded := CODEC.command(command), PLATFORM_COMMANDS):
                self._seen[type(decoded).__name__] += 1
            self.operations.committed(decoded, events)
            self._seen.update(type(event).__name__ for event in events)
            for event in unfolded(events):
                self._between_partitions(partition, command, event)
                self._in_catalog(partition, event)
                if check := _CHECKS.get(type(event)):
                    check(self, event)
                elif isinstance(event, JobBegan):
                    self._begun.add((partition, event.job))

    def answered(self, command, reply):
        if (
            isinstance(command, StartRun)
            and command.workflow in GATHERING
            and not isinstance(command, StartDraft)
            and isinstance(reply, RunAccepted)
        ):
            assert self._gathered_in[loads(command.input)["n"]] == reply.run, f"{command} is not in {reply.run}"
        match reply:
            case RunAccepted(id):
                assert id in self.runs, f"run {id} was acknowledged before its commit"
            case RunAnswered(id):
                assert self.runs[id].responded or self.runs[id].endings, f"run {id} answered before its commit"
            case RunFinished(id, status=status):
                assert status in self.runs[id].endings, f"run {id} was reported as {status} before its commit"
            case ApprovalFound(approval, answered_now=True):
                expected = "approved" if command.approved else "rejected"
                assert approval.status == self.approvals[command.id] == expected, f"{command} was not committed"
            case Done() if isinstance(command, CancelRun):
                assert RunStatus.CANCELLED in self.runs[command.run].endings, f"{command} was not committed"
            case Rejected(reason, message) if command.subject not in self.set_aside and "Sabotage" not in message:
                assert reason not in (Reason.INTERNAL, Reason.INVALID), f"{command} got {reply}"

    def performed(self, job, partition, may_be_late):
        run = self.runs.get(job.step.run)
        opened = run and run.opened.get((job.step.step, job.step.attempt))
        assert opened and opened.request == job.request, f"{job} was performed before its commit"
        place = opened.node, opened.path, run.round_of[job.step.step, job.step.attempt]
        assert may_be_late or run.rounds[place[:2]] == place[2], f"{job} was performed after its step had finished"
        assert may_be_late or not run.purged, f"{job} was performed after its run was set aside"
        request = job.idempotency_key, job.request
        assert run.requests.setdefault(place, request) == request, f"{job} has another key or request than before"
        if b'"credential"' in job.request and b"/personal" not in job.request:
            assert may_be_late or job.step in self._permits, f"{job} was performed without a permit"
        if job.at_most_once:
            begun = partition, job_id(job.step.step, job.step.attempt)
            assert begun in self._begun, f"{job} is atMostOnce, and was performed twice or before its start's commit"
            self._begun.remove(begun)
            run.single_efforts[place] += 1
            assert run.single_efforts[place] <= 1 + run.retries, f"{job} is atMostOnce, and was repeated unasked"

    def check_at_rest(self):
        assert self.incidents == self.kept_incidents, f"{self.kept_incidents} are open, and {self.incidents} were told"
        assert not (lost := [each for each in self._in_transit.values() if each]), f"commands were lost: {lost}"
        assert not any(self.turns.values()), f"sessions were never left: {self.turns}"
        assert self.counters == self._increments, f"counters are {self.counters} after {self._increments} increments"
        assert not any(self._instants.values()), f"scheduled instants did not start one run each: {self._instants}"

    def _between_partitions(self, partition, command, event):
        if isinstance(event, CommandEnqueued):
            if isinstance(permit := CODEC.command(event.command), UsePermit):
                self._permits.add(permit.step)
                assert len(self._permits) <= CREDENTIAL_LIMITS["concurrency"], "the credential passed its limit"
            self._in_transit[partition, event.receiver].append(event)
        elif isinstance(event, CommandReceived):
            queue = self._in_transit[event.sender, partition]
            assert queue and queue[0].sequence == event.sequence, f"{event} came twice, early or before its commit"
            sent, received = CODEC.command(queue.popleft().command).logged(), CODEC.command(command)
            assert sent == received, f"{sent} was sent, and {received} was received in its place"

    def _in_catalog(self, partition, event):
        match event:
            case EntryPut(entry) if entry.kind is EntryKind.HOLD:
                self._holds.add((partition, entry.name))
            case EntryPut(entry) if entry.kind is EntryKind.CONSENT and partition == 1:
                self.consents.append(entry.body)
            case EntryDeleted(EntryKind.HOLD, name):
                self._holds.discard((partition, name))
            case RunAdmitted(id):
                assert (partition, f"{self.runs[id].started.workflow} workflow") not in self._holds, f"{event}, paused"
            case PermitIssued(credential):
                assert (partition, f"{credential} credential") not in self._holds, f"{event}, paused"

    def _window_joined(self, event: WindowJoined):
        run = self.live[event.run]
        run.gathered.append(input := run.value(event.input))
        assert input["n"] not in self._gathered_in, f"input {input['n']} was gathered twice"
        self._gathered_in[input["n"]] = event.run

    def _run_started(self, event: RunStarted):
        assert event.run not in self.runs, f"run {event.run} started twice"
        self.runs[event.run] = self.live[event.run] = _Run(event)
        if event.receipt:
            assert event.receipt not in self._receipts, f"run {event.run} is the second with its idempotency key"
            self._receipts.add(event.receipt)
        if self.keeps_families and (parent := event.origin.parent) and event.workflow in FAMILY:
            opened = self.runs[parent.step.run].opened[parent.step.step, parent.step.attempt]
            place = opened.run, opened.node, opened.path
            assert place not in self._children, f"run {event.run} is the second child of {place}"
            self._children.add(place)
        if event.origin.scheduled_ms:
            self._instants[event.origin.scheduled_ms] -= 1

    def _run_backfilled(self, event: RunBackfilled):
        instant_ms = self.runs[event.run].started.origin.scheduled_ms
        assert instant_ms not in self._backfilled, f"the instant {instant_ms} was backfilled twice"
        self._backfilled.add(instant_ms)
        self._instants[instant_ms] += 1

    def _run_migrated(self, event: RunMigrated):
        assert not self.live[event.run].draft, f"the draft run {event.run} was migrated"

    def _draft_attached(self, event: DraftAttached):
        self.live[event.run].draft = event.draft

    def _run_admitted(self, event: RunAdmitted):
        assert not self.live[event.run].draft, f"the draft run {event.run} took a slot"
        if (workflow := self.live[event.run].started.workflow) in CONCURRENCY_LIMITS:
            self._admitted[workflow].add(event.run)
            assert len(self._admitted[workflow]) <= CONCURRENCY_LIMITS[workflow], f"{workflow} passed its limit"

    def _run_triggered(self, event: RunTriggered):
        run = self.runs[event.run]
        if run.started.workflow == "alerted":
            self._alerted(run.value(run.started.input))
            return
        item = run.value(run.started.input)["id"]
        assert item not in self.polled, f"item {item} started two runs"
        self.polled.add(item)

    def _alerted(self, alert):
        if alert["status"] == "open":
            assert alert["about"] not in self.incidents, f"{alert} is a second incident"
            assert alert["incident"] not in self._told, f"{alert} has an earlier incident's id"
            self.incidents[alert["about"]] = alert["incident"]
            self._told.add(alert["incident"])
        else:
            assert self.incidents.pop(alert["about"], None) == alert["incident"], f"{alert} ends what is not open"

    def _incidents_set(self, event: IncidentsSet):
        self.kept_incidents = {each.finding.about: each.id for each in event.incidents}
        self.incident_ids.update(self.kept_incidents.values())

    def _audit_recorded(self, event: AuditRecorded):
        self.trail.add(event.entry)

    def _approval_set(self, event: ApprovalSet):
        if event.approval is not None:
            assert self.approvals.get(event.id, "open") == "open", f"{event} came after it had closed"
            self.approvals[event.id] = event.approval.status

    def _session_set(self, event: SessionSet):
        key, session = (event.workflow, event.key), event.value or Session()
        if event.entry:
            run = loads(event.entry)[0]["text"].split()[0]
            assert run not in self.exchanges, f"run {run} added its exchange twice"
            self.exchanges.add(run)
        self.turns[key] = session.holder
        assert len(session.sizes) <= SESSION_LENGTH, f"{event} keeps too much"

    def _permit_returned(self, event: PermitReturned):
        self._permits.discard(event.step)

    def _run_suspended(self, event: RunSuspended):
        self.live[event.run].suspended = True

    def _run_banned(self, event: RunBanned):
        self.set_aside.add(event.run)

    def _run_purged(self, event: RunPurged):
        assert self.runs[event.run].started.workflow == DOOMED, f"run {event.run} was set aside"
        self.runs[event.run].purged = True
        self.set_aside.add(event.run)
        self.failed.pop(event.run, None)

    def _run_forgotten(self, event: RunForgotten):
        del self.failed[event.run]

    def _run_responded(self, event: RunResponded):
        assert not self.live[event.run].responded, f"run {event.run} answered twice"
        self.live[event.run].responded = True

    def _run_ended(self, event: RunEnded):
        assert event.run in self.live, f"run {event.run} ended twice"
        run = self.live.pop(event.run)
        run.endings.append(event.status)
        self._admitted[run.started.workflow].discard(event.run)
        if event.status is RunStatus.ERROR:
            expected = event.failure.type in EXPECTED_FAILURES or run.started.workflow == DOOMED
            assert expected, f"run {event.run} failed: {event.failure}"
        if event.status is RunStatus.ERROR or run.suspended:
            self.failed[event.run] = run
        elif run.draft and run.draft.stop_after:
            return
        elif event.status is RunStatus.SUCCESS and run.gathered:
            expected = run.gathered if run.started.workflow == "batched" else run.gathered[-1]
            assert run.value(event.output) == expected, f"run {event.run} did not get what was gathered for it"
        elif event.status is RunStatus.SUCCESS and run.started.workflow not in ("plain", "scheduled", "polled"):
            assert run.value(event.output) == run.value(run.started.input), f"run {event.run} has the wrong output"

    def _run_resumed(self, event: RunResumed):
        assert event.run in self.failed, f"run {event.run} was resumed, and had not failed"
        assert not self.failed[event.run].draft, f"the draft run {event.run} was resumed"
        self.live[event.run] = run = self.failed.pop(event.run)
        run.retries, run.suspended = run.retries + 1, False

    def _blob_stored(self, event: BlobStored):
        self.runs[event.run].blobs[event.number] = event.json

    def _step_opened(self, event: StepOpened):
        assert event.run in self.live, f"{event} came after the run's end"
        run = self.live[event.run]
        workflow = run.started.workflow
        assert not run.has_finished(event), f"{event} repeats a finished node"
        needs_slot = workflow in CONCURRENCY_LIMITS and not run.draft
        assert not needs_slot or event.run in self._admitted[workflow], f"{event} has no slot"
        if event.waiting.kind in (WaitKind.VARIABLE, WaitKind.PUBLISH):
            places = [(each.node, each.path) for each in run.opened.values()]
            assert (event.node, event.path) not in places, f"{event} repeats what cannot be called back"
            if event.waiting.kind is WaitKind.VARIABLE:
                self._increments[workflow] += not run.draft
            else:
                self.published.add(event.run)
        run.opened[event.step, event.attempt] = event
        run.round_of[event.step, event.attempt] = run.rounds[event.node, event.path]

    def _step_completed(self, event: StepCompleted):
        run = self.runs[event.run]
        assert not run.has_finished(event), f"{event} repeats a finished node"
        run.rounds[event.node, event.path] += 1
        opened = run.opened.get((event.step, event.attempt))
        if opened and opened.waiting.name == MESSAGE and event.output is not None:
            message = run.value(event.output)["id"]
            assert message not in self.consumed, f"message {message} reached two waiters"
            self.consumed.add(message)

    def _variable_changed(self, event: VariableChanged):
        self.variables[event.workflow, event.key] = event.value
        if event.key != "count":
            return
        value = int(event.value)
        assert value <= self._increments[event.workflow], f"{event} counts more than was asked for"
        self.counters[event.workflow] = value

    def _schedule_fired(self, event: ScheduleFired):
        assert event.instant_ms not in self._instants, f"{event} came twice"
        self._instants[event.instant_ms] += 1


_CHECKS = {
    check.__annotations__["event"]: check
    for check in vars(Audit).values()
    if "event" in getattr(check, "__annotations__", ())
}
