"""Builds and installs the example package with pip, and finds its modules through the entry point."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cauce.effects.runner import EffectRunner, Secrets
from cauce.workflow.definition.compile import compile_workflow
from cauce.workflow.registry import installed_modules
from cauce.workflow.templates import StaticContext
from cauce.workflow.values import dumps
from tests.support.definitions import LIMITS, definition, node

ROOT = Path(__file__).parents[3]


def cauce(site, *arguments):
    command = [Path(sys.executable).with_name("cauce"), *arguments]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True)


def written(folder, modules):
    (folder / "flow.json").write_text(json.dumps(definition(modules)))
    return folder / "flow.json"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-build-isolation", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", target, ROOT / "examples/plugin"], check=True
    )
    return target


def test_its_configs_are_checked_like_any_other(site, tmp_path):
    done = cauce(site, "validate", written(tmp_path, {"a": node("dedupe", by="id", itmes=[]), "b": node("statds")}))
    assert done.returncode == 1
    assert 'did you mean "items"?' in done.stdout and 'did you mean "statsd"?' in done.stdout


@pytest.fixture
def build(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    # Past the cache, which the other tests in this process share.
    modules = installed_modules.__wrapped__()
    return lambda entry: compile_workflow(definition({"n": entry}), LIMITS, modules)


def test_the_pure_module_runs(build):
    workflow = build(node("dedupe", by="id"))
    dedupe, rows = workflow.nodes["n"], [{"id": 1, "n": 1}, {"id": 2}, {"id": 1, "n": 2}]
    assert dedupe.module.run(rows, dedupe.config, StaticContext(input=rows)) == {"data": rows[:2]}
    assert workflow.reads_context and not dedupe.builtin


async def test_the_effect_module_runs(build):
    with socket.create_server(("127.0.0.1", 0)) as server:
        statsd = build(node("statsd", host="127.0.0.1", port=server.getsockname()[1], metric="paid.{{_input}}")).nodes[
            "n"
        ]
        request = statsd.module.run("a|b", statsd.config, StaticContext(input="a|b"))["_action"].request
        async with EffectRunner(LIMITS, None, allowed_networks=(), allow_private=False, fallback_smtp=None) as runner:
            output = await runner.perform(
                statsd.module,
                dumps(request),
                idempotency_key="k",
                timeout_ms=60_000,
                trace_headers={},
                secrets=Secrets(),
            )
        with server.accept()[0] as connection:
            assert (connection.recv(100), json.loads(output)) == (b"paid.a_b:1|c\n", {"metric": "paid.a_b"})


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("MODULE = 1", "expected a cauce.plugin.Module, found int"),
        ("from cauce.plugin import *\nMODULE = Module(type='END', config=NodeConfig, run=print)", "already taken"),
    ],
)
def test_a_broken_plugin_is_named_in_one_line(tmp_path, source, cause):
    (tmp_path / "broken.py").write_text(source)
    metadata = tmp_path / "broken_pack-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: broken-pack\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[cauce.modules]\nmine = broken:MODULE\n")
    done = cauce(tmp_path, "validate", written(tmp_path, {"a": node("end")}))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and cause in line and "broken-pack" in line
