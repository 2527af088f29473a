"""Operators and gateways that mend runs, and what must hold of that. The audit stands in for history."""

import asyncio
from collections import Counter

from cauce.gateway.driver import Driver
from cauce.gateway.operations.bulk import filter_of
from cauce.history_client.errors import HistoryUnavailable
from cauce.history_client.views import Selected, Selection
from cauce.logstream.records import OUTBOX_RECORDS, CommandEnqueued
from cauce.records.backfill import StartBackfill
from cauce.records.codec import CODEC
from cauce.records.migration import LATEST, MigrateRun, RunMigrated
from cauce.records.operations import (
    OWN_VERSION,
    Action,
    ActOnRun,
    BeginOperation,
    NoteOutcome,
    OperationBegan,
    OperationChanged,
    OperationStatus,
    Order,
    Outcome,
    OutcomeNoted,
    Plan,
    StopOperation,
)
from cauce.records.routing import CATALOG_PARTITION, new_run_id_on, partition_of
from cauce.records.run_events import RunEnded, RunResumed
from cauce.records.triggers import is_poll
from cauce.records.values import Origin, RunStatus
from tests.simulation.network import call

_PROOF = {Action.RETRY: RunResumed, Action.CANCEL: RunEnded, Action.MIGRATE: RunMigrated}


class OperationsAudit:
    def __init__(self):
        self.begun = set()
        self.open = set()
        self._reported = {}
        self._noted = Counter()

    def committed(self, command, events):
        if isinstance(command, ActOnRun):
            self._acted(command, events)
        for event in events:
            match event:
                case OperationBegan(id):
                    assert id not in self.open, f"operation {id} began twice"
                    self.begun.add(id)
                    self.open.add(id)
                case OutcomeNoted(id, place):
                    assert id in self.open, f"{event} came after the operation's end"
                    self._noted[id, place] += 1
                    assert self._noted[id, place] == 1, f"{event} came twice"
                case OperationChanged(id, standing) if standing.ended_ms and id in self.open:
                    self.open.remove(id)
                    settled = standing.done + standing.refused + standing.skipped
                    assert settled == standing.begun == sum(each == id for each, _ in self._noted), f"{event} miscounts"
                    assert standing.status is not OperationStatus.DONE or settled == standing.matched, (
                        f"{event} left some"
                    )

    def _acted(self, command, events):
        assert command.operation in self.open, f"{command} came after the operation's end"
        sent = [CODEC.command(event.command) for event in events if isinstance(event, CommandEnqueued)]
        changes = [type(event) for event in events if not isinstance(event, OUTBOX_RECORDS)]
        for report in (each for each in sent if isinstance(each, NoteOutcome)):
            key = command.operation, command.run
            assert key not in self._reported, f"{command} is the second for its run"
            self._reported[key] = report
            if report.outcome is Outcome.DONE and not command.order.dry_run:
                assert _PROOF[command.order.action] in changes, f"{command} was reported done, and did nothing"
            elif "set it aside" not in report.reason:
                assert not changes, f"{command} was reported as {report.outcome}, and caused {changes}"


class Mender:
    def __init__(self, world):
        self._world = world
        self._random = world.random
        self._audit = world.audit

    async def operate(self, n):
        random, action = self._random, self._random.choice(list(Action))
        versions = {Action.RETRY: [OWN_VERSION, LATEST], Action.CANCEL: [OWN_VERSION], Action.MIGRATE: [LATEST, 1, 2]}
        status = None if action is Action.RETRY else random.choice([None, RunStatus.WAITING])
        order = Order(action, random.choice(versions[action]), random.random() < 0.2, status)
        plan = Plan(order, b"{}", random.choice([5, 200]), random.choice([1, 200]), "operator")
        await call(self._world, CATALOG_PARTITION, BeginOperation(f"operation-{n}", plan))
        if random.random() < 0.3:
            await asyncio.sleep(random.random() / 2)
            await call(self._world, CATALOG_PARTITION, StopOperation(f"operation-{n}"))

    async def migrate(self, run):
        command = MigrateRun(run, self._random.choice([LATEST, LATEST, 1]))
        await call(self._world, partition_of(run, self._world.plan.partitions), command, 500)

    async def backfill(self, _):
        world, instant_ms = self._world, 1_000 * self._random.randint(1, 2)
        run = new_run_id_on(1, world.plan.partitions, world.clock(), self._random)
        receipt = {"idempotency_key": str(instant_ms), "idempotency_ttl_ms": 3_600_000}
        await call(
            world, 1, StartBackfill(run, "scheduled", 0, b"{}", origin=Origin(scheduled_ms=instant_ms), **receipt)
        )

    async def be_a_gateway(self, name):
        """One that dies now and then, at any point."""
        while True:
            while not self._audit.operations.open:
                await asyncio.sleep(0.1)
            driver = Driver(name, self, self._select, filter_of, self._has_reached)
            life = asyncio.create_task(driver.run())
            try:
                await asyncio.sleep(self._random.choice([0.05, 0.5, 3]))
            finally:
                life.cancel()

    async def call(self, partition, command, wait_s=0):
        return await call(self._world, partition, command, int(wait_s * 1000))

    async def _has_reached(self, _):
        return True

    async def _select(self, query):
        """By the time that it arrives, the answer may be out of date."""
        audit, wanted = self._audit, query.filter
        ids = list(audit.runs)[: int(query.page_token or len(audit.runs))]
        page = ids[-3:] if wanted.runs is None else [id for id in ids if id in wanted.runs]
        standing, status = (audit.failed, RunStatus.ERROR) if wanted.status else (audit.live, RunStatus.RUNNING)
        found = [Selected(id, status, False) for id in reversed(page) if id in standing and not standing[id].draft]
        await asyncio.sleep(self._random.choice([0, 0.01, 0.1]))
        if self._random.random() < 0.02:
            raise HistoryUnavailable
        left = len(ids) - len(page) if wanted.runs is None else 0
        return Selection([each for each in found if not is_poll(each.run)], 0, str(left or ""))
