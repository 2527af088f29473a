"""Runs one node the way an engine does, with a real EffectRunner and sealed credentials."""

from contextlib import asynccontextmanager
from importlib import import_module

import pytest

from cauce.credentials.keyring import Keyring
from cauce.credentials.registry import parse_credential
from cauce.effects.capacity import Capacity
from cauce.effects.runner import EffectRunner, Secrets
from cauce.file_store.files import Files
from cauce.file_store.memory import MemoryFileStore
from cauce.records.shares import share_of
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext
from cauce.workflow.values import dumps, loads


def module_of(node_type):
    return import_module(f"cauce.modules.{node_type}").MODULE


def result_of(node_type, data=None, *, context=None, **config):
    """What the module's `run` returns."""
    module = module_of(node_type)
    return module.run(data, module.config.model_validate(config), context or StaticContext(input=data))


class Nodes(Secrets):
    def __init__(self, runner, keyring, capacity, files):
        self.files = files
        self._capacity = capacity
        self.idempotency_key = "visit-1"
        self.trace_headers = {}
        self._runner, self._keyring, self._credentials = runner, keyring, {}

    def credential(self, name, /, **fields):
        self._credentials[name] = self._keyring.seal(name, parse_credential(fields))
        return name

    async def output(self, node_type, data=None, *, timeout_ms=60_000, workflow="test", **config):
        request = result_of(node_type, data, **config)["_action"].request
        return await self.perform(module_of(node_type), request, timeout_ms, workflow)

    async def failure(self, node_type, data=None, **config):
        with pytest.raises(NodeError) as caught:
            await self.output(node_type, data, **config)
        return caught.value

    async def perform(self, module, request, timeout_ms=60_000, workflow="test"):
        grant = await self._capacity.admit(share_of(workflow), len(encoded := dumps(request)))
        try:
            output = await self._runner.perform(
                module,
                encoded,
                idempotency_key=self.idempotency_key,
                timeout_ms=timeout_ms,
                trace_headers=self.trace_headers,
                secrets=self,
                grant=grant,
            )
        finally:
            grant.release()
        return loads(output)

    async def sealed(self, name):
        return (name, self._credentials[name]) if name in self._credentials else None


@asynccontextmanager
async def open_nodes(limits=None, *, allow_private=True, capacity=None, **network):
    keyring = Keyring.parse(Keyring.generate())
    limits, store = limits or Limits(), MemoryFileStore()
    async with EffectRunner(limits, keyring, allow_private=allow_private, file_store=store, **network) as runner:
        yield Nodes(runner, keyring, capacity or Capacity(), Files(store, "default", limits.max_file_bytes))
