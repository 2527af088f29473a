"""History of what the real engine logs."""

import json

import pytest

from cauce.history_client.views import RunFilter, StepFilter
from cauce.offline.cluster import LocalCluster
from cauce.records.commands import CancelRun, PublishMessage, PutEntry, RetryRun, StartRun, Until
from cauce.records.replies import Rejected
from cauce.records.routing import CATALOG_PARTITION, compound_key, partition_of
from cauce.records.values import EntryKind
from cauce.workflow.errors import NodeError
from tests.support.history import running_history
from tests.support.local import until


class Engine:
    """Its `http` nodes answer with their URL, unless it is in `failing`."""

    def __init__(self):
        self.failing = set()
        self.cluster = LocalCluster(self._perform, partitions=2, consumers=["history"])

    async def _perform(self, job, *_):
        url = json.loads(job.request)["url"]
        if url in self.failing:
            raise NodeError("HTTP_ERROR", "down", {"status": 503}, retryable=True)
        return json.dumps({"from": url}).encode()

    async def call(self, partition, command):
        reply = await self.cluster.call(partition, command, 60)
        assert not isinstance(reply, Rejected), reply

    async def tell(self, command):
        await self.call(partition_of(command.run, 2), command)

    async def deploy(self, name, *nodes, **options):
        """A row of nodes, each named for its type."""
        ids = ["start", *(type for type, _ in nodes)]
        configs = [{}, *(config for _, config in nodes)]
        modules = {
            id: {"type": id, "config": config | {"nextModule": ids[place + 1 : place + 2]}}
            for place, (id, config) in enumerate(zip(ids, configs, strict=True))
        }
        body = json.dumps({"name": name, "start": "start", "modules": modules} | options).encode()
        await self.call(CATALOG_PARTITION, PutEntry(EntryKind.WORKFLOW, name, body))


@pytest.fixture
async def engine():
    engine = Engine()
    async with engine.cluster:
        yield engine


@pytest.fixture
async def history(engine, database_url):
    async with running_history(engine.cluster.journal, database_url) as client:
        yield client


async def reaches(history, run, status):
    async def probe():
        seen = await history.get_run(run)
        return seen.status == status and seen

    return await until(probe)


async def test_a_loop_that_fails_and_is_retried(engine, history, sql):
    call = {"url": "http://shop.example/{{_item}}", "retries": 1, "retryDelay": "1ms"}
    await engine.deploy("loop", ("iterator", {"items": "{{xs}}"}), ("http", call), ("merge", {}))
    engine.failing.add("http://shop.example/8")
    await engine.tell(StartRun("r", "loop", 0, b'{"xs":[7,8,9],"pad":"%s"}' % (b"x" * 5000), Until.FINISHED))
    run = await history.get_run("r")
    assert (run.status, run.error.type, run.error.node) == ("error", "HTTP_ERROR", "http")
    assert json.loads(run.input)["xs"] == [7, 8, 9]
    assert [attempt.status for attempt in run.steps[-1].attempts] == ["error", "error"]

    engine.failing.clear()
    await engine.tell(RetryRun("r"))
    run = await reaches(history, "r", "success")
    assert [(step.node, step.path, step.status) for step in run.steps] == [
        ("start", (), "success"),
        ("iterator", (), "success"),
        ("http", (0,), "success"),
        ("http", (1,), "error"),
        ("http", (1,), "success"),
        ("http", (2,), "success"),
        ("merge", (), "success"),
    ]
    assert (run.step_count, run.output) == (7, run.steps[-1].output)
    [last] = (await history.list_steps("r", StepFilter(path=(2,)))).items
    assert json.loads(last.attempts[0].request)["url"] == "http://shop.example/9"
    assert sql("SELECT status, count(*) FROM workflowstates GROUP BY 1 ORDER BY 1") == [("error", 2), ("success", 6)]


async def test_a_parent_waits_for_a_child_that_waits_for_a_message(engine, history, sql):
    count = ("variable", {"action": "increment", "key": "seen"})
    say = ("logger", {"level": "warn", "message": "got {{n}} after {{var.seen}}"})
    await engine.deploy("child", ("wait", {"message": "go", "key": "k"}), say, count, variables={"seen": 4})
    await engine.deploy("parent", ("subworkflow", {"workflow": "child"}))
    await engine.tell(StartRun("p", "parent", 0, b"{}"))
    [wait] = (await reaches(history, "p", "waiting")).waiting_on
    assert (wait.waiting.kind, wait.waiting.name) == ("child", "child")
    await until(lambda: history.get_run(wait.waiting.key))
    child = await reaches(history, wait.waiting.key, "waiting")
    assert (child.parent, child.memory, child.waiting_on[0].waiting.name) == ("p", {"seen": b"4"}, "go")
    assert [each.run for each in (await history.list_runs(RunFilter(parent="p"))).items] == [child.run]

    await engine.call(partition_of(compound_key("go", "k"), 2), PublishMessage("go", "k", b'{"n":2}', 60_000))
    assert json.loads((await reaches(history, "p", "success")).output) == {"key": "seen", "value": 5}
    await until(lambda: sql("SELECT workflow, key, value FROM memorystorage") == [("child", "seen", 5)])
    await until(lambda: sql("SELECT level, message FROM workflow_traces") == [("WARN", "got 2 after 4")])
    await until(lambda: sql("SELECT name FROM workflows ORDER BY 1") == [("child",), ("parent",)])


async def test_a_sleeping_run_is_cancelled(engine, history):
    await engine.deploy("nap", ("delay", {"duration": "7d"}))
    await engine.tell(StartRun("r", "nap", 0, b"{}"))
    run = await history.get_run("r")
    assert (run.status, run.waiting_on[0].waiting.due_ms) == ("waiting", run.steps[1].started_ms + 7 * 86_400_000)
    await engine.tell(CancelRun("r"))
    run = await history.get_run("r")
    assert (run.status, run.waiting_on, run.steps[1].status) == ("cancelled", [], "cancelled")
