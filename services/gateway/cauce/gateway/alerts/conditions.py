"""What is wrong just now, for each kind of alert rule. Whatever cannot be found out raises, and so ends no incident."""

import asyncio
from collections.abc import AsyncIterator

import msgspec
from msgspec import Struct

from cauce.gateway.backend import Backend
from cauce.gateway.health import HISTORY_CONSUMER
from cauce.gateway.problems import expect
from cauce.history_client.errors import HistoryUnavailable
from cauce.history_client.views import RunFilter
from cauce.records.alerts import Check, CredentialHealth, Finding, GetCredentialHealth
from cauce.records.commands import GetEntry
from cauce.records.triggers import GetTriggers, TriggerState, TriggerStates
from cauce.records.values import CatalogEntry, EntryKind
from cauce.triggers.alert import AlertTrigger
from cauce.workflow.scalars import parse_timeout_ms
from cauce.workflow.values import Json, dumps, loads
from cauce.workflow.wording import show_duration

_EXAMPLES = 5
_CATCH_UP_PAUSES_S = (0.2, 0.3, 0.5, 1, 1, 2, 2, 3)
_BEHIND = "history is behind, or down"


class _Watchable(Struct, rename="camel"):
    """Decoding only these keys of a definition skips the rest at little cost."""

    warn_after: Json = None
    triggers: dict[str, msgspec.Raw] = {}


class Survey:
    def __init__(self, backend: Backend, workflow: str, check: Check) -> None:
        self._backend, self._own, self._id, self._now_ms = backend, workflow, check.trigger, check.now_ms
        self._rule = AlertTrigger.model_validate(loads(check.rule))
        self._since_ms = max(check.now_ms - self._rule.window_ms, 0)
        self._window = show_duration(self._rule.window_ms)

    def findings(self) -> AsyncIterator[Finding]:
        find = {
            "failures": self._failures,
            "overdue": self._overdue,
            "silence": self._silence,
            "trigger": self._triggers,
            "consent": self._credentials,
            "breaker": self._credentials,
        }[self._rule.when]
        return find()

    async def _failures(self) -> AsyncIterator[Finding]:
        rule, is_current = self._rule, await self._history_catches_up()
        for name, ended in (await self._backend.history.overview(self._since_ms, self._now_ms)).workflows.items():
            is_watched = name != self._own and (not rule.workflows or name in rule.workflows)
            if is_watched and ended.failures >= rule.at_least and ended.failures * 100 >= rule.percent * ended.runs:
                message = f"{ended.failures:,} of {ended.runs:,} runs of {name} failed in {self._window}"
                yield Finding(name, message, dumps({"runs": ended.runs, "failures": ended.failures}))
        # History may well lag in an outage, and what it has already is true.
        if not is_current:
            raise HistoryUnavailable(_BEHIND)

    async def _overdue(self) -> AsyncIterator[Finding]:
        if not await self._history_catches_up():
            raise HistoryUnavailable(_BEHIND)
        async for entry in self._entries(EntryKind.WORKFLOW, self._rule.workflows):
            written = msgspec.json.decode(entry.body, type=_Watchable).warn_after
            if written is None or entry.name == self._own:
                continue
            age_ms = parse_timeout_ms(written)
            old = RunFilter(workflow=entry.name, only_open=True, until_ms=self._now_ms - age_ms, include_drafts=False)
            if runs := await self._some_runs(old):
                message = f"{entry.name} has runs that have not ended after {show_duration(age_ms)}"
                yield Finding(entry.name, message, dumps({"runs": runs}))

    async def _silence(self) -> AsyncIterator[Finding]:
        if not await self._history_catches_up():
            raise HistoryUnavailable(_BEHIND)
        trigger = self._rule.trigger
        for name in self._rule.workflows:
            first = await self._backend.catalog.find(GetEntry(EntryKind.WORKFLOW, name, 1))
            if name == self._own or (first is not None and first.created_ms > self._since_ms):
                continue
            recent = RunFilter(workflow=name, trigger=trigger, since_ms=self._since_ms, include_drafts=False)
            if not await self._some_runs(recent):
                what = f"The trigger {trigger} of {name}" if trigger else name
                yield Finding(name, f"{what} has started no run for {self._window}")

    async def _triggers(self) -> AsyncIterator[Finding]:
        async for entry in self._entries(EntryKind.WORKFLOW, self._rule.workflows):
            if not msgspec.json.decode(entry.body, type=_Watchable).triggers:
                continue
            states = expect(await self._backend.call_home(GetTriggers(entry.name)), TriggerStates).states
            for id, state in states.items():
                if (entry.name, id) != (self._own, self._id) and (fault := self._fault_of(state)):
                    yield Finding(f"{entry.name}/{id}", f"The trigger {id} of {entry.name} {fault}")

    def _fault_of(self, state: TriggerState) -> str:
        waits_since_ms = state.mark_ms if state.poll else state.due_ms or state.check_ms
        if not waits_since_ms:
            return ""  # It is off.
        if waits_since_ms < self._since_ms:
            return f"has been stuck for more than {self._window}"
        return state.last_error and f"fails: {state.last_error}"

    async def _credentials(self) -> AsyncIterator[Finding]:
        async for entry in self._entries(EntryKind.CREDENTIAL, self._rule.credentials):
            health = expect(await self._backend.call_home(GetCredentialHealth(entry.name)), CredentialHealth)
            if self._rule.when == "consent" and health.lacks_consent:
                yield Finding(
                    entry.name, f"Someone must connect the credential {entry.name}; its calls wait until then"
                )
            if self._rule.when == "breaker" and health.breaker_open:
                yield Finding(entry.name, f"Calls through the credential {entry.name} fail, so its breaker holds them")

    async def _entries(self, kind: EntryKind, names: tuple[str, ...]) -> AsyncIterator[CatalogEntry]:
        """Those named, or else all."""
        for name in names:
            if entry := await self._backend.catalog.find(GetEntry(kind, name)):
                yield entry
        if not names:
            async for entry in self._backend.catalog.scan(kind):
                yield entry

    async def _history_catches_up(self) -> bool:
        """With the log as it is now. Until then, what history lacks may have happened all the same."""
        heads = (await self._backend.journal.describe_cluster()).heads
        ends = [head.last_index for head in heads]
        pauses_s = iter(_CATCH_UP_PAUSES_S)
        while any(head.consumers.get(HISTORY_CONSUMER, 0) < end for head, end in zip(heads, ends, strict=True)):
            if (pause_s := next(pauses_s, None)) is None:
                return False
            await asyncio.sleep(pause_s)
            heads = (await self._backend.journal.describe_cluster()).heads
        return True

    async def _some_runs(self, filter: RunFilter) -> list[str]:
        token = ""
        while not (page := await self._backend.history.list_runs(filter, page_size=_EXAMPLES, page_token=token)).items:
            if not (token := page.next_page_token):
                break
        return [each.run for each in page.items]
