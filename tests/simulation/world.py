"""The cluster: hosts that come and go, one journal, and what can befall them."""

import asyncio
from collections import Counter
from functools import partial
from random import Random

from cauce.engine.environment import Environment
from cauce.engine.processor import EngineProcessor
from cauce.engine.telemetry.observer import Observer
from cauce.engine.workers.jobs import Executor
from cauce.journal_client.api import Member
from cauce.models.messages import whole
from cauce.records.codec import CODEC
from cauce.records.routing import partition_of
from cauce.stream.host import Host
from cauce.stream.partition import Application
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import dumps, loads
from tests.simulation.audit import Audit
from tests.simulation.consenting import Provider
from tests.simulation.inspecting import TRIAL_VERDICT
from tests.simulation.journal import FaultyJournal
from tests.simulation.loop import Process, at_once
from tests.simulation.network import FaultySender
from tests.simulation.replica import Replica
from tests.simulation.workflows import CREDENTIAL, DOOMED, SESSION_LENGTH, USERS_CREDENTIAL
from tests.support.engine import KEYRING
from tests.support.modules import MODULES

_START_MS = 1_800_000_000_000
_SHARED = Environment(modules=MODULES, keyring=KEYRING)
"""Compiling the workflows anew would cost more than the rest of a seed."""


class Sabotage(Exception):
    pass


class _Saboteur(Observer):
    def traceparent_of_run(self, id, run):
        if run.workflow == DOOMED:
            raise Sabotage
        return ""


class _Counting(EngineProcessor):
    def __init__(self, seen, *arguments):
        super().__init__(*arguments)
        self._seen = seen

    def process(self, command, result):
        processed = super().process(command, result)
        self._seen[type(command).__name__] += 1
        return processed


class Node(Process):
    """One engine process."""

    def __init__(self, world, name):
        super().__init__()
        self.name = name
        self.ending = False
        self.skew_ms = world.random.choice([0, world.random.randint(-500, 500)])
        self.clock_was_set_back = False
        """It may then believe in a lease that has lapsed, which must cost no more than late effects and reads."""
        self.isolated_until_s = 0
        self._world = world
        environment = Environment(
            limits=_SHARED.limits,
            modules=_SHARED.modules,
            keyring=KEYRING,
            public_url="https://cauce.example",
            random=Random(world.random.getrandbits(64)),
            observer=_Saboteur(),
            steps_per_turn=world.plan.steps_per_turn,
        )
        environment.compiled, environment.compiled_draft = _SHARED.compiled, _SHARED.compiled_draft
        executor = Executor(self._perform, world.plan.executor_slots, ask_provider=world.provider.issue, run_trial=_try)
        application = Application(
            codec=CODEC,
            processors=lambda: [_Counting(world.seen, environment, executor)],
            journal=FaultyJournal(world, self),
            sender=FaultySender(world),
            clock=self._clock,
            config=world.plan.config,
        )
        self.host = Host(application, Member(name, ""))
        self.task = self.spawn(self.host.run())

    def partition(self, id):
        return next(partition for partition in self.host.partitions if partition.id == id)

    @property
    def deluded(self):
        """It holds a partition that has been taken over, and its clock cannot tell it so."""
        return self.clock_was_set_back and any(
            self._world.head(partition.id).epoch != partition.log.epoch for partition in self.host.partitions
        )

    def _clock(self):
        world = self._world
        if world.plan.stall_rate and world.random.random() < world.plan.stall_rate:
            self.skew_ms += 5
        return world.clock() + world.leap_ms + self.skew_ms

    async def _perform(self, job, secrets, grant):
        world, random = self._world, self._world.random
        world.audit.performed(job, partition_of(job.step.run, world.plan.partitions), may_be_late=self.deluded)
        if b"/personal" in job.request:
            world.provider.check_token(await secrets.access_token(USERS_CREDENTIAL, ""))
        elif b'"credential"' in job.request:
            await secrets.sealed(CREDENTIAL)
            secrets.about_to_send()
        await asyncio.sleep(random.choice([0, 0.01, 0.15, 0.3]) * random.random())
        if b"/flaky" in job.request and job.step.attempt == 1 and random.random() < 0.5:
            raise NodeError(ErrorType.HTTP_ERROR, "503", retryable=True)
        if b"/impatient" in job.request and random.random() < 0.15:
            raise NodeError("HTTP_ERROR", "429", {"status": 429}, retryable=True, retry_after_ms=50, refused=True)
        if (b"/fragile" in job.request or job.module != "http") and random.random() < world.fragility:
            raise NodeError(ErrorType.HTTP_ERROR, "400", refused=random.random() < 0.5)
        if b"/feed" in job.request:
            if world.fragility:
                world.feed += range(
                    len(world.feed), len(world.feed) + random.choice([0, 2, 2, 2 if world.feed else 105])
                )
            return dumps([{"id": id} for id in world.feed])
        if job.module == "agent":
            return _turn(whole(list(map(loads, await secrets.parts())), loads(job.request))["messages"], job.step.run)
        if job.module == "iterator":
            return dumps([loads(job.request)["rows"]["offset"]])  # One row to a round.
        if job.module == "pages":
            return dumps({"items": ["z" * random.choice([1, 600])], "more": loads(job.request)["page"] < 3})
        if job.module == "crew":
            return dumps("done" if loads(job.request)["results"] else ["look", "count", "look"])
        return dumps({"body": "y" * (300_000 if b"/bulky" in job.request else random.choice([1, 1, 600]))})


async def _try(trial, secrets):
    assert await secrets.sealed(trial.credential)
    return TRIAL_VERDICT


def _turn(messages, run):
    """Calls three tools, and then answers."""
    exchange = ["user", "assistant", "tool", "tool", "tool", "assistant"]
    roles = [message["role"] for message in messages]
    assert roles == (exchange * (SESSION_LENGTH + 1))[: len(roles)], f"the model was given {roles}"
    assert messages[len(roles) // 6 * 6]["text"].startswith(run), f"run {run} asked with another's prompt"
    names = ("look", "count", "unknown") if roles[-1] == "user" else ()
    calls = [{"id": name, "name": name, "arguments": {}} for name in names]
    return dumps({"text": "Well", "calls": calls, "usage": {"inputTokens": 1, "outputTokens": 1, "costUsd": None}})


class World:
    def __init__(self, random, plan, journal_type):
        self.random = random
        self.plan = plan
        self.loop = asyncio.get_running_loop()
        self.journal = journal_type(self.clock)
        self.seen = Counter()
        """How often each fault, and each kind of command and of event, came up."""
        self.audit = Audit(self.seen, keeps_families=plan.config.format_level > 1)
        self.replicas = {id: Replica(self.journal, id, plan.partitions) for id in range(1, plan.partitions + 1)}
        self.provider = Provider(self)
        self.leap_ms = 0
        self.fragility = 0.15
        self.feed = []
        self.outage_until_s = 0
        self.nodes = {}
        at_once(self.journal.create_cluster(plan.partitions, ["history"]))
        for _ in range(plan.hosts):
            self.join()

    def clock(self):
        return _START_MS + int(self.loop.time() * 1000)

    def latency_s(self):
        return self.random.random() * self.plan.latency_s

    def long_delay_s(self):
        return self.random.random() * self.random.choice([0.2, 2]) * self.plan.config.lease_ms / 1000

    def head(self, partition):
        return at_once(self.journal.head(partition))

    def route(self, partition):
        """The owner, or any host that believes itself to be."""
        claimants = [node for node in self.running if node.host.owns(partition)]
        return self.random.choice([self.nodes.get(self.head(partition).owner), *claimants])

    def append(self, partition, epoch, entries, checkpoint, live):
        last_index = self.head(partition).last_index
        at_once(self.journal.append(partition, epoch, entries, checkpoint))
        if self.head(partition).last_index == last_index:
            return
        decoded = {entry.index: CODEC.transactions(entry) for entry in entries}
        self.audit.committed(partition, [transaction for each in decoded.values() for transaction in each])
        replica = self.replicas[partition]
        replica.follow(decoded, checkpointed=checkpoint is not None)
        replica.check_live(*live)
        self.seen["commit on partial state"] += not live[1]
        if self.random.random() < self.plan.recovery_check_rate:
            replica.check_recovery()
            self.seen["recovery checked"] += 1

    @property
    def running(self):
        return [node for node in self.nodes.values() if not node.ending]

    @property
    def clock_was_set_back(self):
        return any(node.clock_was_set_back for node in self.nodes.values())

    def strike(self, fault):
        if ready := [node for node in self.running if not node.paused]:
            node = self.random.choice([node for node in ready if node.host.partitions] or ready)
            node.interrupt_after(self.random.randrange(20), partial(self._befall, fault, node))

    def _befall(self, fault, node):
        self.seen[fault] += 1
        getattr(self, fault)(node)

    def join(self, _=None):
        name = f"engine-{len(self.nodes)}"
        self.nodes[name] = Node(self, name)

    def crash(self, node):
        node.paused = node.ending = True
        self.join()

    def freeze(self, node):
        node.paused = True
        self.loop.call_outside(self.long_delay_s() + self.random.choice([0, 1]), node.resume)
        if len(self.running) == 1:
            self.join()

    def hand_over(self, node):
        node.ending = True
        node.host.leave()
        self.join()

    def isolate(self, node):
        node.isolated_until_s = self.loop.time() + self.long_delay_s()

    def journal_outage(self, _):
        self.outage_until_s = self.loop.time() + self.long_delay_s()

    def set_clock(self, node):
        change_ms = self.random.randint(-2_000, 2_000)
        node.skew_ms += change_ms
        if change_ms < 0:
            node.clock_was_set_back = True
            self.freeze(node)

    def heal(self):
        self.plan.journal_fault_rate = self.plan.network_fault_rate = 0
        for node in self.nodes.values():
            node.interrupt_after(0, None)
