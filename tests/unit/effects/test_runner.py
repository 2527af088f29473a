import asyncio
import subprocess
import sys
import threading
from contextlib import asynccontextmanager

import pytest

from cauce.effects.loading import preload
from cauce.effects.network import NetworkPolicy
from cauce.workflow.config import NodeConfig
from cauce.workflow.errors import NodeError
from cauce.workflow.module import Module
from tests.support.effects import open_nodes


def plugin(perform):
    return Module(type="plugin", config=NodeConfig, run=lambda *_: None, perform=perform)


async def test_any_exception_becomes_a_scrubbed_node_error():
    async def perform(request, context):
        raise TimeoutError(f"with {(await context.credential('key'))['value']}")

    async with open_nodes() as nodes:
        nodes.credential("key", type="secret", value="hush-hush")
        with pytest.raises(NodeError) as caught:
            await nodes.perform(plugin(perform), None)
    error = caught.value
    assert (error.type, error.message, error.retryable) == ("UNKNOWN_ERROR", "TimeoutError: with ***", True)
    assert error.__context__ is None


async def test_a_shared_resource_opens_once_and_closes_with_the_runner():
    events = []

    @asynccontextmanager
    async def opener():
        await asyncio.sleep(0)
        events.append("open")
        yield "client"
        events.append("close")

    module = plugin(lambda request, context: context.shared(opener))
    async with open_nodes() as nodes:
        assert await asyncio.gather(nodes.perform(module, 1), nodes.perform(module, 2)) == ["client", "client"]
        assert events == ["open"]
    assert events == ["open", "close"]


def test_the_policy_permits_only_public_and_allowed_addresses():
    private = """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255
        :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"""
    permitted = ["8.8.8.8", "2606:4700::1", "64:ff9b::8.8.8.8", "10.1.2.3", "::ffff:10.1.2.3"]
    assert list(filter(NetworkPolicy(["10.1.0.0/16"]).permits, private.split() + permitted)) == permitted


def test_validating_a_workflow_loads_no_client_library():
    script = """
import sys
from cauce.effects import runner
from cauce.modules import code, csv, http, sendmail, sql
print(sorted({"aiohttp", "aiosmtplib", "httpx", "psycopg", "quickjs"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


async def test_an_effects_libraries_are_imported_off_the_event_loop(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text("import threading\nthread = threading.current_thread()")
    monkeypatch.syspath_prepend(tmp_path)
    await preload("slow_library")
    assert sys.modules.pop("slow_library").thread is not threading.current_thread()
