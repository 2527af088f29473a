"""An alert rule's incidents, on the partition of its workflow.

Any gateway may take up a check that is due. Its report names the rule's revision, which each report and each edit
moves on, so of several reports one counts. An incident's change and the start of its run are committed together.
"""

from typing import Any

from msgspec.structs import replace

from cauce.engine.credentials import lacks_consent
from cauce.engine.runs.polls import start_triggered
from cauce.engine.state.tables import ONLY, digest
from cauce.engine.work import Work, handler
from cauce.records.alerts import (
    Check,
    Checks,
    CredentialHealth,
    Finding,
    GetCredentialHealth,
    Incident,
    IncidentsSet,
    ListChecks,
    ReportCheck,
)
from cauce.records.replies import Done, Reason
from cauce.records.triggers import TriggerSet
from cauce.records.values import EntryKind
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.errors import NodeError
from cauce.workflow.trigger import Watched, alert_input
from cauce.workflow.values import dumps, loads

MOST_INCIDENTS = 100
THE_REST = "*"
"""What one further incident is about, which stands for all those past the most."""

_OLDEST_CHECK_MS = 120_000
_CHECKS_PER_REPLY = 50
_MESSAGE_CHARACTERS = 500


@handler
def list_checks(work: Work, command: ListChecks) -> None:
    tables, now_ms = work.tables, work.result.now_ms
    rules = tables.alert_rules.get(ONLY) or ()
    tables.triggers.prefetch([name for name, _ in rules])
    due: list[Check] = []
    for check_ms, name, id in sorted((tables.triggers[name][id].check_ms, name, id) for name, id in rules):
        if check_ms > now_ms or len(due) == _CHECKS_PER_REPLY:
            work.result.with_response(Checks(tuple(due), max(check_ms - now_ms, 0)))
            return
        rule = dumps(_workflow(work, name).document["triggers"][id])
        due.append(Check(name, id, rule, tables.triggers[name][id].revision, now_ms))
    work.result.with_response(Checks(tuple(due), None))


@handler
def report_check(work: Work, command: ReportCheck) -> None:
    name, id, now_ms = command.workflow, command.trigger, work.result.now_ms
    state = (work.tables.triggers.get(name) or {}).get(id)
    if state is None or not state.check_ms or state.revision != command.revision:
        work.reject(Reason.STALE, "the rule has changed or been checked since")
        return
    if now_ms - command.checked_ms > _OLDEST_CHECK_MS:
        work.reject(Reason.STALE, "the check is too old")
        return
    rule = _Rule(work, name, id, is_sure=not command.error)
    rule.take(command.findings)
    error = (command.error or rule.error)[:_MESSAGE_CHARACTERS]
    state = replace(state, last_ms=now_ms, last_error=error, last_runs=rule.runs)
    work.result.append_record(
        TriggerSet(name, id, replace(state, check_ms=now_ms + rule.every_ms, revision=work.result.position))
    )
    work.result.with_response(Done())


@handler
def get_credential_health(work: Work, command: GetCredentialHealth) -> None:
    name = command.credential
    terms = work.terms(name)
    broken = 0 < terms.breaks_after <= work.tables.gates[name].failures
    work.result.with_response(CredentialHealth(lacks_consent(work.tables, terms, name), broken))


class _Rule:
    """One alert trigger, for the length of one command."""

    def __init__(self, work: Work, name: str, id: str, is_sure: bool) -> None:
        self._work, self._name, self._id, self._is_sure = work, name, id, is_sure
        self._workflow = _workflow(work, name)
        type, self._config, _ = self._workflow.triggers[id]
        assert isinstance(type.fires, Watched)
        self._type: Watched[Any] = type.fires
        self.every_ms = self._type.every_ms(self._config)
        self.runs, self.error = 0, ""

    def take(self, findings: tuple[Finding, ...]) -> None:
        before = self._work.tables.incidents.get(f"{self._name}/{self._id}") or ()
        found = {each.about: replace(each, message=each.message[:_MESSAGE_CHARACTERS]) for each in findings}
        known = {each.finding.about: each for each in before}
        rest = known.pop(THE_REST, None)
        after = [kept for about, each in known.items() if (kept := self._follow(each, found.pop(about, None)))]
        new, room = list(found.values()), MOST_INCIDENTS - len(after)
        after += filter(None, (self._follow(None, each) for each in new[:room]))
        more = new[room:]
        summary = Finding(THE_REST, f"And {len(more):,} more, such as: {more[0].message}") if more else None
        after += filter(None, [self._follow(rest, summary)])
        if tuple(after) != before:
            self._work.result.append_record(IncidentsSet(self._name, self._id, tuple(after)))

    def _follow(self, incident: Incident | None, finding: Finding | None) -> Incident | None:
        now_ms = self._work.result.now_ms
        if finding is not None:
            incident = replace(incident, finding=finding, absent_ms=0) if incident else Incident(finding, now_ms)
            if incident.id or max(now_ms - incident.since_ms, 0) < self._type.opens_after_ms(self._config):
                return incident
            id = digest(dumps([self._name, self._id, finding.about, self._work.result.position]))
            return opened if self._tell(opened := replace(incident, id=id)) else incident
        if incident is not None and not self._is_sure:
            return replace(incident, absent_ms=0)
        if incident is None or not incident.id:
            return None
        incident = replace(incident, absent_ms=incident.absent_ms or now_ms)
        is_over = max(now_ms - incident.absent_ms, 0) >= self._type.ends_after_ms(self._config)
        return None if is_over and self._tell(incident) else incident

    def _tell(self, incident: Incident) -> bool:
        """False if no run could start, so that the next check tries again."""
        finding, when = incident.finding, self._type.basis(self._config)
        times_ms = incident.since_ms, incident.absent_ms or None
        input = dumps(alert_input(incident.id, when, finding.about, finding.message, loads(finding.details), *times_ms))
        try:
            mistakes = self._workflow.check_input.mistakes(input, self._work.environment.limits)
        except NodeError as error:
            mistakes = [("", error.message)]
        if mistakes:
            self.error = f"the alert fails inputSchema: {': '.join(filter(None, mistakes[0]))}"
            return False
        start_triggered(self._work, self._name, self._id, input)
        self.runs += 1
        return True


def _workflow(work: Work, name: str) -> Workflow:
    body = work.tables.body(EntryKind.WORKFLOW, name)
    assert body is not None
    return work.environment.compiled(body)
