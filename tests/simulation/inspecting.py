"""People who look at the cluster, and make small changes. What they are told must be committed, and not out of date."""

import asyncio

from cauce.records.alerts import GetCredentialHealth
from cauce.records.approvals import GetApproval
from cauce.records.audit import AuditEntry, GetAuthors, RecordAudit
from cauce.records.commands import (
    AwaitRun,
    CreateVariable,
    GetEntry,
    ListEntries,
    ListVersions,
    PutVariable,
    Until,
)
from cauce.records.connectors import GetConnectorPart, ListConnectors
from cauce.records.listening import Listen
from cauce.records.operations import GetOperation, ListOperations
from cauce.records.replies import Done, Reason, Rejected
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.sessions import GetSession
from cauce.records.trials import Tried, TryCredential
from cauce.records.triggers import GetTriggers, is_poll
from cauce.records.values import EntryKind
from cauce.workflow.values import loads
from tests.simulation.network import call
from tests.simulation.workflows import CREDENTIAL, SESSION_LENGTH

TRIAL_VERDICT = "it works"


class Inspector:
    def __init__(self, world, deployed):
        self._world = world
        self._random = world.random
        self._audit = world.audit
        self._deployed = deployed

    async def inspect(self, n):
        looks = [self._read_catalog, self._put_variable, self._await_run]
        if self._world.plan.config.format_level > 1:
            looks += [self._create_variable, self._record_audit, self._read_connector, self._read_operations]
            looks += [self._read_triggers, self._listen, self._try_credential]
            looks += [self._read_approval] * 5 * ("asking" in self._deployed)
            looks += [self._read_session] * 5 * ("talking" in self._deployed)
        await self._random.choice(looks)(n)

    async def _ask(self, command, wait_ms=0):
        return await call(self._world, command.home_among(self._world.plan.partitions), command, wait_ms)

    def _check_fresh(self, is_fresh, command):
        assert is_fresh or self._world.clock_was_set_back, f"{command} was answered from the past"

    async def _read_catalog(self, _):
        world, name = self._world, self._random.choice(self._deployed)
        partition = self._random.choice(list(world.replicas))
        committed = world.replicas[partition].values
        for query in (GetEntry(EntryKind.WORKFLOW, name), ListEntries(EntryKind.WORKFLOW), ListVersions(name)):
            known = sum(key.startswith(f"entry/workflow/{name}/") for key in committed)
            entries = (await call(world, partition, query)).entries
            for entry in entries:
                assert entry == committed.get(f"entry/workflow/{entry.name}/{entry.version}"), f"{query} ran ahead"
            self._check_fresh(max(entry.version for entry in entries if entry.name == name) >= known, query)
        if world.plan.config.format_level > 1:
            authors = await self._ask(GetAuthors(name, tuple(entry.version for entry in entries)))
            for entry, author in zip(entries, authors.names, strict=True):
                assert author in (None, loads(entry.body)["description"]), f"{entry} has another's author, {author}"

    async def _put_variable(self, n):
        command = PutVariable(self._random.choice(self._deployed), f"put-{n}", b"1")
        if await self._ask(command) == Done():
            assert self._committed_value(command) == b"1", f"{command} was not committed"

    async def _create_variable(self, n):
        workflow = self._random.choice(self._deployed)
        commands = [CreateVariable(workflow, f"created-{n}", value) for value in (b"1", b"2")]
        for command, reply in zip(commands, await asyncio.gather(*map(self._ask, commands)), strict=True):
            if reply is not None:
                won = self._committed_value(command) == command.value
                assert won == (reply == Done()), f"{command} got {reply}"

    def _committed_value(self, command):
        return self._audit.variables.get((command.workflow, command.key))

    async def _await_run(self, _):
        """The audit holds each answer against the run."""
        if id := self._some_run():
            reply = await self._ask(query := AwaitRun(id, self._random.choice(list(Until))), 500)
            if isinstance(reply, Rejected) and id not in self._audit.set_aside:
                self._check_fresh(self._audit.runs[id].endings, query)

    async def _listen(self, _):
        if id := self._some_run():
            ended = id not in self._audit.live and id not in self._audit.failed
            heard = await self._ask(query := Listen(id, None))
            self._check_fresh(not ended or isinstance(heard, Rejected) or not heard.waits_for, query)

    def _some_run(self):
        return self._random.choice([id for id in self._audit.runs if not is_poll(id)][-5:] or [None])

    async def _record_audit(self, n):
        entry = AuditEntry(f"act-{n}", self._world.clock(), "default", "someone", "token", "", "workflow.deploy", "")
        await call(self._world, self._random.choice(list(self._world.replicas)), RecordAudit(entry))
        assert entry in self._audit.trail, f"{entry} was not committed"

    async def _read_connector(self, _):
        for connector in (await call(self._world, CATALOG_PARTITION, ListConnectors())).connectors:
            for part in range(connector.parts):
                reply = await self._ask(GetConnectorPart(connector.name, connector.version, part))
                if isinstance(reply, Rejected):
                    assert reply.reason is Reason.STALE, f"a part of {connector} got {reply}"
                else:
                    assert loads(reply.data) == [connector.digest, part], f"{reply} is no part of {connector}"

    async def _read_operations(self, _):
        begun = self._audit.operations.begun
        before, query = set(begun), ListOperations("", 100)
        listed = {each.id for each in (await self._ask(query)).operations}
        assert listed <= begun, f"{listed - begun} were listed before their commit"
        self._check_fresh(before <= listed, query)
        for id in sorted(listed):
            reply = await self._ask(query := GetOperation(id))
            self._check_fresh(not isinstance(reply, Rejected) and reply.operations[0].id == id, query)

    async def _read_triggers(self, _):
        workflow = self._random.choice(self._deployed)
        reply = await self._ask(GetTriggers(workflow))
        ids = {incident.id for incidents in reply.incidents.values() for incident in incidents}
        assert ids <= self._audit.incident_ids, f"{reply} came before its commit"

    async def _try_credential(self, n):
        assert not (await self._ask(GetCredentialHealth(CREDENTIAL))).lacks_consent
        reply = await self._ask(TryCredential(f"trial-{n}", CREDENTIAL, ""), 500)
        assert reply in (Tried(False), Tried(True, True, TRIAL_VERDICT)), f"a trial got {reply}"

    async def _read_approval(self, _):
        if approvals := self._audit.approvals:
            before = approvals[id := self._random.choice(list(approvals))]
            reply = await self._ask(query := GetApproval(id))
            status = None if isinstance(reply, Rejected) else reply.approval.status.replace("halted", "open")
            assert status in (None, "open", approvals[id]), f"{query} got {reply} before its commit"
            self._check_fresh(status in (before, approvals[id]), query)

    async def _read_session(self, _):
        entries = (await self._ask(GetSession("talking", self._random.choice("ab")))).entries
        runs = [loads(entry)[0]["text"].split()[0] for entry in entries]
        assert len(runs) <= SESSION_LENGTH, f"a session holds {runs}"
        assert set(runs) <= self._audit.exchanges, f"a session held {runs} before their commit"
