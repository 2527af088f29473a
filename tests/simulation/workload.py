"""What users, workers, schedulers and history do to the cluster."""

import asyncio
from unittest.mock import patch

from cauce.logstream.records import NEWEST_LEVEL, RaiseLevel
from cauce.records.alerts import Finding, ListChecks, ReportCheck
from cauce.records.approvals import AnswerApproval, AnswerLink
from cauce.records.audit import PutAuthored
from cauce.records.commands import (
    CancelRun,
    CompleteTask,
    ExtendLease,
    FailTask,
    FireSchedule,
    GetVariables,
    LeaseTasks,
    ListSchedules,
    PublishMessage,
    PutEntry,
    ResumeRun,
    RetryRun,
    StartRun,
    Until,
)
from cauce.records.connectors import PutConnector
from cauce.records.drafts import DRAFT_VERSION, Draft, StartDraft
from cauce.records.replies import EntryStored, Rejected, TasksLeased
from cauce.records.routing import CATALOG_PARTITION, compound_key, new_run_id, new_run_id_on, partition_of
from cauce.records.sessions import DeleteSession
from cauce.records.triggers import is_poll
from cauce.records.values import EntryKind, Failure, hold_name
from cauce.workflow.values import dumps
from tests.simulation import workflows
from tests.simulation.inspecting import Inspector
from tests.simulation.mending import Mender
from tests.simulation.network import call
from tests.support.engine import KEYRING

_HOUR_MS = 3_600_000

with patch("secrets.token_bytes", bytes):  # A seed must give the same bytes in every process.
    _SEALED = KEYRING.seal(workflows.CREDENTIAL, {"type": "bearer", "token": "t"} | workflows.CREDENTIAL_LIMITS)
    _SEALED_USERS = KEYRING.seal(workflows.USERS_CREDENTIAL, {"type": "oauth2", "grant": "authorization_code"})
_DELETE_POLLED = PutEntry(EntryKind.WORKFLOW, "polled", None)
_DELETE_ALERTED = PutEntry(EntryKind.WORKFLOW, "alerted", None)
_PUT_CREDENTIAL = PutEntry(EntryKind.CREDENTIAL, workflows.CREDENTIAL, _SEALED)
_PUT_USERS_CREDENTIAL = PutEntry(EntryKind.CREDENTIAL, workflows.USERS_CREDENTIAL, _SEALED_USERS)


class Workload:
    def __init__(self, world):
        self._world = world
        self._random = world.random
        self._audit = world.audit
        self._deployed = workflows.with_dependencies(world.plan.workflows)
        self._mender = Mender(world)
        self._inspector = Inspector(world, self._deployed)
        self.doubtful_messages = set()
        """Their publishers never learnt the outcome."""
        self._unreported_findings = 0

    async def deploy_all(self):
        if self._world.plan.config.format_level > 1:
            await self._put_everywhere(_PUT_CREDENTIAL)
        if "consenting" in self._deployed:
            await self._put_everywhere(_PUT_USERS_CREDENTIAL)
        await asyncio.gather(*(self._deploy(name, 0) for name in self._deployed))

    async def run(self):
        plan = self._world.plan
        weights = {self._start: 10, self._cancel: 2, self._retry: 4, self._redeploy: 1}
        if "messages" in plan.workflows or "fork" in plan.workflows:
            weights[self._publish] = 3
        if "talking" in plan.workflows:
            weights[self._forget] = 3
        if "asking" in plan.workflows:
            weights[self._answer] = 8
        if plan.config.format_level < NEWEST_LEVEL:
            weights[self._raise_level] = 2
        else:
            weights |= {self._start_draft: 2, self._pause_for_a_while: 2, self._add_connector: 2}
            weights |= {self._mender.operate: 3, self._migrate: 3}
            if "consenting" in plan.workflows:
                weights[self._migrate] = 8
            if "gated" in plan.workflows:
                weights[self._pause_for_a_while] = 8
            if "scheduled" in plan.workflows:
                weights[self._mender.backfill] = 2
        operations = self._random.choices(list(weights), list(weights.values()), k=plan.operations)
        reads = [self._at_some_time(self._read_counter, name, overtime_s=2) for name in self._deployed * 3]
        reads += [self._at_some_time(self._inspector.inspect, n, overtime_s=0.5) for n in range(4)]
        await asyncio.gather(*reads, *(self._at_some_time(operation, n) for n, operation in enumerate(operations)))

    async def mend(self):
        """Once all is calm: remove what was set aside, and retry families, from any of their runs."""
        world, audit = self._world, self._audit
        for partition in world.replicas:
            await call(world, partition, RaiseLevel(NEWEST_LEVEL))
        for id in sorted(audit.set_aside):
            await self._call(id, CancelRun(id))
        world.fragility = 0
        if "polled" in self._deployed:
            while audit.polled != set(world.feed):
                await asyncio.sleep(0.2)
            while not isinstance(await call(world, CATALOG_PARTITION, _DELETE_POLLED), Rejected):
                pass
        if "alerted" in self._deployed:
            # An incident that opened as its workflow was deleted would rightly have no run.
            while audit.incidents or audit.kept_incidents or self._unreported_findings:
                await asyncio.sleep(0.2)
            while not isinstance(await call(world, CATALOG_PARTITION, _DELETE_ALERTED), Rejected):
                pass
        while stopped := [id for id, run in audit.failed.items() if run.started.workflow in workflows.FAMILY]:
            chosen = self._random.choices(stopped, k=2)
            await asyncio.gather(*(self._call(id, RetryRun(id)) for id in chosen))
            await asyncio.sleep(self._random.choice([0, 0.05, 0.5]))

    def background(self):
        """Coroutines that never end."""
        workers = self._world.replicas if "tasks" in self._deployed else ()
        gateways = [self._check_alerts() for _ in range(2) if "alerted" in self._deployed]
        gateways += map(self._mender.be_a_gateway, ("one", "other"))
        users = [self._world.provider.be_the_user()] if "consenting" in self._deployed else []
        return [
            self._follow_as_history(),
            *gateways,
            *users,
            *(self._work_on_tasks(partition) for partition in workers),
        ]

    async def _at_some_time(self, operation, argument, overtime_s=0):
        await asyncio.sleep(self._random.random() * (self._world.plan.duration_s + overtime_s))
        await operation(argument)

    def _home(self, key):
        return partition_of(key, self._world.plan.partitions)

    async def _call(self, key, command, wait_ms=0):
        return await call(self._world, self._home(key), command, wait_ms)

    async def _put_everywhere(self, command):
        # Two who deploy one name would overtake each other for ever, if neither waited long enough.
        # But a lost message costs the whole wait, so that is bounded.
        stored, wait_ms = EntryStored(0, False, False), 500
        while not stored.everywhere:
            stored = await call(self._world, CATALOG_PARTITION, command, wait_ms := min(wait_ms * 2, 16_000))
        return stored

    async def _deploy(self, name, revision):
        command = PutEntry(EntryKind.WORKFLOW, name, workflows.definition(name, revision))
        if self._world.plan.config.format_level > 1:
            command = PutAuthored(command.kind, name, command.body, author=f"revision {revision}")
        stored = await self._put_everywhere(command)
        for partition, replica in self._world.replicas.items():
            entry = replica.values.get(f"entry/workflow/{name}/{stored.version}")
            assert entry and entry.body == command.body, f"{name} was reported deployed before {partition} had it"

    async def _redeploy(self, _):
        await self._deploy(self._random.choice(self._deployed), self._random.randrange(3))

    async def _migrate(self, _):
        if (id := self._sleeper() or await self._one_of(self._audit.live)) and not is_poll(id):
            if (name := self._audit.runs[id].started.workflow) in self._deployed:
                await self._deploy(name, workflows.MENDED)
            await self._mender.migrate(id)

    def _sleeper(self):
        """The mended revision changes what follows a delay."""
        sleepers = [
            id for id, run in self._audit.live.items() if any(step.node == "nap" for step in run.opened.values())
        ]
        return self._random.choice(sleepers or [None])

    async def _pause_for_a_while(self, _):
        held = [hold_name(EntryKind.WORKFLOW, name) for name in self._deployed]
        name = self._random.choice([*held, hold_name(EntryKind.CREDENTIAL, workflows.CREDENTIAL)])
        await call(self._world, CATALOG_PARTITION, PutEntry(EntryKind.HOLD, name, b"{}"))
        await asyncio.sleep(self._random.random() / 2)
        while await call(self._world, CATALOG_PARTITION, PutEntry(EntryKind.HOLD, name, None)) is None:
            pass

    async def _add_connector(self, n):
        parts = tuple(dumps([str(n), part]) for part in range(n % 3))
        await call(self._world, CATALOG_PARTITION, PutConnector("shop", str(n), b"{}", parts))

    async def _raise_level(self, _):
        await call(self._world, self._random.choice(list(self._world.replicas)), RaiseLevel(NEWEST_LEVEL))

    async def _start(self, n):
        world, random = self._world, self._random
        workflow = random.choice(world.plan.workflows)
        if workflow == "scheduled":
            await self._fire_schedule()
            return
        id, options = new_run_id(world.clock(), random), {}
        if workflow in workflows.GATHERING:
            id = new_run_id_on(self._home(workflow), world.plan.partitions, world.clock(), random)
            options = {"idempotency_key": str(n), "idempotency_ttl_ms": _HOUR_MS}
        elif (kind := random.random()) < 0.2:
            key = random.choice("ab")
            id = new_run_id_on(self._home(compound_key(workflow, key)), world.plan.partitions, world.clock(), random)
            options = {"idempotency_key": key, "idempotency_ttl_ms": _HOUR_MS}
        elif kind < 0.35:
            id, options = f"{workflow}-{random.randrange(2)}", {"caller_chose_id": True}
        command = StartRun(id, workflow, 0, workflows.draw_input(random, n), random.choice(list(Until)), **options)
        reply = await self._call(id, command, random.choice([0, 500]))
        may_refuse = self._world.clock_was_set_back or id in self._audit.set_aside
        assert may_refuse or not isinstance(reply, Rejected), f"{command} got {reply}"

    async def _start_draft(self, n):
        world, random = self._world, self._random
        if names := [name for name in self._deployed if name not in (*workflows.FAMILY, workflows.DOOMED)]:
            name, id = random.choice(names), new_run_id(world.clock(), random)
            stop_after = random.choice(["", random.choice(list(workflows.WORKFLOWS[name]["modules"]))])
            draft = Draft(workflows.definition(name, 9), stop_after)
            await self._call(id, StartDraft(id, name, DRAFT_VERSION, workflows.draw_input(random, n), draft=draft))

    async def _fire_schedule(self):
        (schedule,) = (await call(self._world, CATALOG_PARTITION, ListSchedules())).schedules
        command = FireSchedule(schedule.workflow, schedule.version, schedule.mark_ms + 1_000)
        await asyncio.sleep(max(command.instant_ms - self._world.clock(), 0) / 1000)
        await asyncio.gather(*(call(self._world, CATALOG_PARTITION, command) for _ in range(2)))

    async def _cancel(self, _):
        if id := await self._one_of(self._audit.live):
            await self._call(id, CancelRun(id))

    async def _retry(self, _):
        if id := await self._one_of(self._audit.failed):
            commands = [RetryRun(id), RetryRun(id, latest_version=True)]
            commands += [ResumeRun(id, 1)] if self._world.plan.config.format_level > 1 else []
            await self._call(id, self._random.choice(commands))

    async def _answer(self, _):
        if id := await self._one_of(self._audit.approvals):
            command = AnswerApproval(id, self._random.random() < 0.5, b"{}", "someone")
            await self._call(run := command.subject, command)
            await asyncio.sleep(self._random.choice([0, 0.1]))
            await self._call(
                run, AnswerLink(run, self._audit.runs[run].started.started_ms, "k", 0, b'{"id":"%b"}' % run.encode())
            )

    async def _forget(self, _):
        command = DeleteSession("talking", self._random.choice("ab"))
        await self._call(command.session, command)

    async def _one_of(self, runs):
        for delay_s in (0, 0.02, 0.05, 0.1, 0.3, 0.6):
            await asyncio.sleep(delay_s)
            if runs:
                return self._random.choice(list(runs))
        return None

    async def _publish(self, n):
        id, key = f"message-{n}", self._random.choice("ab")
        command = PublishMessage(workflows.MESSAGE, key, dumps({"id": id}), workflows.MESSAGE_TTL_MS)
        reply = await self._call(compound_key(workflows.MESSAGE, key), command)
        (self.doubtful_messages if reply is None else self._audit.published).add(id)

    async def _read_counter(self, workflow):
        before = self._audit.counters[workflow]
        value = int((await self._call(workflow, GetVariables(workflow))).values.get("count", 0))
        assert value <= self._audit.counters[workflow], f"the counter of {workflow} was read before its commit"
        assert value >= before or self._world.clock_was_set_back, f"the counter of {workflow} was read stale"

    async def _work_on_tasks(self, partition):
        world, random = self._world, self._random
        while True:
            leased = await call(world, partition, LeaseTasks(workflows.TASK_TYPE, 2, 200), 1_000)
            assert isinstance(leased, TasksLeased)
            for task in leased.tasks:
                await asyncio.sleep(random.choice([0, 0.01, 0.01, 0.25]))
                if random.random() < 0.2:
                    await call(world, partition, ExtendLease(task.token, 200))
                done, failed = CompleteTask(task.token, b'{"ok":true}'), FailTask(task.token, Failure("HTTP_ERROR", ""))
                await call(world, partition, done if random.random() < 0.8 else failed)

    async def _check_alerts(self):
        world, random = self._world, self._random
        while True:
            await asyncio.sleep(0.2)
            if not world.fragility and not self._audit.kept_incidents:
                continue
            for check in (await self._call("alerted", ListChecks())).due:
                findings = tuple(Finding(each, "") for each in "abc" if world.fragility and random.random() < 0.5)
                self._unreported_findings += len(findings)
                await asyncio.sleep(random.choice([0, 0.1, 0.1, 1.5]))
                error = random.choice(["", "", "", "history is down"])
                await self._call(
                    "alerted", ReportCheck("alerted", check.trigger, check.revision, check.now_ms, findings, error)
                )
                self._unreported_findings -= len(findings)

    async def _follow_as_history(self):
        world = self._world
        while True:
            await asyncio.sleep(0.4)
            for partition in world.replicas:
                await world.journal.commit_cursor(partition, "history", world.head(partition).last_index)
