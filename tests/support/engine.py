"""The real engine in memory and on virtual time, with effects that end when the test says so."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace
from random import Random

from cauce.credentials.keyring import Keyring
from cauce.credentials.registry import parse_credential
from cauce.engine.environment import Environment
from cauce.logstream.records import unfolded
from cauce.offline.cluster import ALONE, LocalCluster
from cauce.records.commands import PutEntry, StartRun
from cauce.records.names import DEFAULT_NAMESPACE, qualified
from cauce.records.routing import CATALOG_PARTITION, new_run_id, partition_of
from cauce.records.values import EntryKind
from cauce.stream.virtual_time import VirtualTimeLoop
from cauce.workflow.values import dumps

START_MS = 1_767_225_600_000
"""2026-01-01T00:00:00Z."""

CRAMPED = replace(ALONE, cache_bytes=0, checkpoint_keys=1, agenda_keys=1)
"""Every key is checkpointed, evicted and loaded again as often as it can be."""
KEYRING = Keyring({"test": bytes(32)})


def on_virtual_time(coroutine):
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(coroutine)


async def settle():
    """Virtual time only moves once nothing else can, so this waits for the engine without a millisecond passing."""
    await asyncio.sleep(1e-5)


class Rig:
    def __init__(self, partitions, config, **environment):
        self.events = []
        self.effects = {}
        """The job and the future of each effect in flight, by its run and step."""
        self.performed = []
        self.random = Random(0)
        self.cluster = LocalCluster(
            self._perform,
            partitions=partitions,
            config=config,
            environment=Environment(random=self.random, **{"retry_jitter": 0, "keyring": KEYRING} | environment),
            listeners=[lambda result: self.events.extend(unfolded(result.events))],
            start_ms=START_MS,
        )

    def stored(self, table):
        """Its values by key, on all partitions. The cache must be large enough to hold them."""
        states = [partition.machine.state.values for partition in self.cluster.host.partitions]
        items = [item for values in states for item in values.items()]
        return {key: value for key, value in items if key.startswith(f"{table}/") and value is not None}

    async def deploy(self, document, namespace=DEFAULT_NAMESPACE):
        command = PutEntry(EntryKind.WORKFLOW, qualified(namespace, document["name"]), dumps(document))
        return await self.cluster.call(CATALOG_PARTITION, command, 1)

    async def credential(self, name, /, **fields):
        command = PutEntry(EntryKind.CREDENTIAL, name, KEYRING.seal(name, parse_credential(fields)))
        return await self.cluster.call(CATALOG_PARTITION, command, 1)

    async def start(self, workflow, data):
        run = new_run_id(self.cluster.clock(), self.random)
        await self.call(run, StartRun(run, workflow, 0, dumps(data)))
        return run

    async def call(self, key, command, wait_s=0):
        return await self.cluster.call(partition_of(key, self.cluster.partitions), command, wait_s)

    async def _perform(self, job, secrets, grant):
        if b'"credential"' in job.request:
            secrets.about_to_send()
        key = job.step.run, job.step.step
        self.performed.append(job)
        self.effects[key] = job, asyncio.get_running_loop().create_future()
        try:
            return await self.effects[key][1]
        finally:
            del self.effects[key]


@asynccontextmanager
async def running_engine(partitions=1, config=ALONE, **environment):
    rig = Rig(partitions, config, **environment)
    async with rig.cluster:
        yield rig
