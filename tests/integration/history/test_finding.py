"""Finding runs by their data, their tags and their failures."""

import json
from collections import Counter
from random import Random

import pytest

from cauce.history.answers import causes, finding
from cauce.history.ingest import reindexer
from cauce.history_client.views import RunFilter
from cauce.records.names import qualified
from cauce.records.run_events import BlobStored, RunResumed
from cauce.records.tags import RunTagged
from cauce.records.triggers import RunTriggered
from cauce.records.values import Failure, Origin, Parent, RunStatus, StepRef, WaitKind
from cauce.service.database import open_pool
from tests.support.history import T0, ended, opened, started


@pytest.fixture
def hurried(monkeypatch):
    """Each query gets through one short stretch."""
    monkeypatch.setattr(finding, "FIRST_STRETCH_RUNS", 3)
    monkeypatch.setattr(finding, "PATIENCE_S", 0)


async def found(history, page_size=100, **wanted):
    runs, token = [], ""
    while True:
        page = await history.list_runs(RunFilter(**wanted), page_size=page_size, page_token=token)
        runs += [run.run for run in page.items]
        if not (token := page.next_page_token):
            return runs


async def caught_up(history):
    for run in "abcdefgh":
        await history.get_run(run, steps=False)


def refused(status, node="call", message="", body=""):
    details = json.dumps({"status": status, "body": body}).encode()
    return Failure("HTTP_ERROR", message or f"POST /x answered {status}", node, details)


def of_child(child, failure):
    details = b'{"workflowId":"%b","error":{"details":%b}}' % (child.encode(), failure.details)
    return Failure(failure.type, f"sub-workflow failed: {failure.message}", "sub", details)


INPUTS = {
    "a": b'{"order": {"id": 1042, "lines": [{"sku": "S-1"}]}}',
    "b": b'{"order":"1042"}',
    "c": b'{"id":10420,"1042":true,"note":"order 1042 is late"}',
    "d": b"1042.0",
    "e": rb'["Jos\u00e9", "a\/b", "\u6771\u4eac", 10.50, "100%", "say \"hi\""]',
    "f": '{"name":"José","city":"東京","big":123456789012345678901234567890}'.encode(),
    "g": b'{"pad":"%b","id":-7}' % (b"x" * 300),
    "h": rb'{"nul":"a\u0000b","zip":"01042","big":123456789012345678901234567891}',
}


async def test_a_search_finds_whole_values_however_they_were_written(log, history):
    for run, data in INPUTS.items():
        await log.write(started(run, input=data), ended(run, b'"only in the output"'))
    for run, blob in zip("ijkl", (0, 200, 300, 70_000), strict=True):
        await log.write(started(run, input=blob), BlobStored(run, blob, b'{"pad":"%b","id":1042}' % (b"y" * 90_000)))
    await caught_up(history)
    expected = {
        "1042": "lkjidba",
        "104": "",
        "01042": "h",
        "S-1": "a",
        "s-1": "",
        "-7": "g",
        "7": "",
        "10.5": "e",
        "10.500": "e",
        "José": "fe",
        "a/b": "e",
        "東京": "fe",
        "100%": "e",
        "%": "",
        'say "hi"': "e",
        "a\0b": "h",
        "123456789012345678901234567890": "f",
        "only in the output": "",
        "order": "",
        "1e999": "",
        "\\": "",
    }
    assert {text: "".join(await found(history, search=text)) for text in expected} == expected


async def test_a_search_gives_the_runs_that_it_names_before_it_has_looked_that_far(log, history, hurried):
    generated = "019b5a3e-7c10-7d42-9f3b-5e1a2c4d6f80"
    await log.write(started("tagged", at=T0), RunTagged("tagged", {"order": "A-77"}))
    await log.write(started("A-77/2", at=T0 + 1))
    await log.write(started("holds", input=b'["A-77"]', at=T0 + 2))
    await log.write(started(generated, at=T0 + 3))
    for n in range(10):
        await log.write(started(f"r{n}", at=T0 + 10 + n))
    await caught_up(history)

    first = await history.list_runs(RunFilter(search="A-77"))
    assert ([run.run for run in first.items], first.searched_to_ms) == (["A-77/2", "tagged"], T0 + 16)
    assert first.items[1].tags == {"order": "A-77"}
    assert await found(history, search="A-77") == ["A-77/2", "tagged", "holds"]
    assert await found(history, 1, search="A-77") == ["holds", "A-77/2", "tagged"]
    assert await found(history, search="order:A-77") == ["tagged"]
    assert await found(history, search="A-77", workflow="other") == await found(history, search="019") == []
    assert await found(history, search="019b5a") == await found(history, search="…2c4d6f80") == [generated]
    assert (await history.count_runs(RunFilter(search="A-77"), 100)).exact is False


def draw_run(random, id):
    """Its events, and the value of each filter that it meets."""
    workflow, at, order = random.choice("vw"), T0 + random.randrange(40), random.randrange(4)
    trigger, origin = random.choice(
        [
            *[("api", Origin()), ("webhook", Origin(b"{}")), ("webhook", Origin(b'"%b"' % (b"x" * 2_000)))],
            *[("schedule", Origin(scheduled_ms=T0)), ("errorWorkflow", Origin(failed_run="x")), ("poll", Origin())],
            ("subworkflow", Origin(parent=Parent(StepRef("p", 0, 1, 1), True, 1))),
        ]
    )
    events = [started(id, workflow, b'{"order":%d}' % order, origin, at)]
    facts = {"workflow": workflow, "trigger": trigger, "version": 1, "search": str(order), "status": "running"}
    if trigger == "poll":
        events.append(RunTriggered(id, trigger))
    if random.random() < 0.7:
        tags = {"region": random.choice(["eu", "us"]), "size": random.choice(["s", "eu"])}
        events.append(RunTagged(id, tags))
        facts["tags"] = tuple(tags.items())
    if (fate := random.random()) < 0.6:
        failure = refused(status := random.choice([500, 503]), random.choice("xy"))
        events.append(ended(id, failure=failure))
        if fate < 0.15:
            events.append(RunResumed(id, 2, False, False))
            facts["version"] = 2
        else:
            facts |= {"status": "error", "node": failure.node, "http_status": status, "ended_since_ms": T0}
            facts["error_text"] = f"ANSWERED {status}"
    elif fate < 0.8:
        events.append(opened(id, 1, node := random.choice("xy"), WaitKind.TIMER))
        facts |= {"status": "waiting", "waiting_at": node}
    return at, events, facts | {"status": RunStatus(facts["status"])}


@pytest.mark.parametrize("stored_by", ["this release", "the first release"])
async def test_any_filters_together_give_what_a_look_at_each_run_gives(
    log, history, sql, database_url, monkeypatch, stored_by
):
    random = Random(stored_by)
    runs = {f"r{n:03}": draw_run(random, f"r{n:03}") for n in range(120)}
    for part in (slice(-1), slice(-1, None)):
        for at, events, _ in runs.values():
            if events[part]:
                await log.write(*events[part], at=at + 100)
        await caught_up(history)
    if stored_by == "the first release":
        sql("DELETE FROM cauce_history.tags; UPDATE cauce_history.cursors SET indexed_index = 0")
        sql("UPDATE cauce_history.failures SET run = run || ' was pruned'")
        monkeypatch.setattr(reindexer, "BATCH_RUNS", 50)
        async with open_pool(database_url) as pool:
            await reindexer.reindex(pool)
        assert sql("SELECT FROM cauce_history.cursors WHERE indexed_index <> last_index") == []
    monkeypatch.setattr(finding, "FIRST_STRETCH_RUNS", 5)
    newest_first = sorted(runs, key=lambda id: (runs[id][0], id), reverse=True)
    for _ in range(60):
        facts = random.choice(list(runs.values()))[2]
        wanted = dict(random.sample(sorted(facts.items()), random.randint(1, 3)))
        expected = [id for id in newest_first if wanted.items() <= runs[id][2].items()]
        monkeypatch.setattr(finding, "PATIENCE_S", 60)
        counted = await history.count_runs(RunFilter(**wanted), 30)
        assert (counted.runs, counted.exact) == (min(len(expected), 30), len(expected) <= 30), wanted
        grouped = (await history.list_causes(RunFilter(**wanted))).causes
        assert sum(each.runs for each in grouped) == sum(runs[id][2]["status"] == "error" for id in expected), wanted
        monkeypatch.setattr(finding, "PATIENCE_S", random.choice([0, 60]))
        assert await found(history, random.choice([4, 100]), **wanted) == expected, wanted


async def test_a_search_for_what_many_runs_are_named_by_finds_them_all(log, history, monkeypatch):
    monkeypatch.setattr(finding, "MAX_NAMED_RUNS", 2)
    for run in ("a", "b", "c"):
        await log.write(started(run), RunTagged(run, {"region": "east"}))
    for run in ("east-1", "west-1"):
        await log.write(started(run))
    await caught_up(history)
    assert await found(history, search="east") == ["east-1", "c", "b", "a"]


async def test_an_outage_is_one_cause_until_its_runs_are_retried(log, history, monkeypatch):
    outage = refused(503, body="x" * 5_000)
    for n, run in enumerate("abc"):
        await log.write(started(run, "child"), ended(run, failure=outage), at=T0 + n)
    await log.write(started("d", "parent"), ended("d", failure=of_child("a", outage)))
    await log.write(started("e", "child"), ended("e", failure=refused(404)))
    await log.write(started("f", "child"), ended("f", failure=Failure("MINE", "no\0", details=b'{"status":"odd"}')))
    await caught_up(history)

    async def groups(**wanted):
        listed = (await history.list_causes(RunFilter(**wanted))).causes
        return Counter({(each.workflow, each.node, each.http_status): each.runs for each in listed})

    assert await groups() == {("child", "call", 503): 3, ("child", "call", 404): 1, ("child", "", None): 1}
    assert await groups(workflow="parent") == {("parent", "sub", 503): 1}
    largest = (await history.list_causes(RunFilter())).causes[0]
    assert (largest.first_ms, largest.last_ms, largest.message) == (T0, T0 + 2, outage.message)
    assert await found(history, cause=largest.id) == ["c", "b", "a"]
    await log.write(RunResumed("b", 1, False, False))
    await log.write(started("c", "child", caller_chose_id=True))
    await caught_up(history)
    assert await groups(http_status=503) == {("child", "call", 503): 1}
    assert (await history.list_causes(RunFilter(workflow="none"))).complete
    for limit in ("MAX_FAILURES", "MAX_CAUSES"):
        with monkeypatch.context() as patch:
            patch.setattr(causes, limit, 2)
            assert not (await history.list_causes(RunFilter())).complete


async def test_a_list_tells_what_each_run_waits_for(log, history):
    waits = [opened("a", 2 + n, "reply", WaitKind.MESSAGE, name="paid", key=str(n)) for n in range(5)]
    await log.write(started("a"), opened("a", 1, "each", WaitKind.LOOP), *waits)
    await log.write(started("b"), opened("b", 1, "nap", WaitKind.TIMER), ended("b", status=RunStatus.CANCELLED))
    await caught_up(history)
    listed = (await history.list_runs(RunFilter())).items
    assert [[wait.waiting.key for wait in run.waiting_on] for run in listed] == [[], ["0", "1", "2"]]
    assert await found(history, waiting_at="nap") == []


async def test_nothing_is_found_beyond_a_namespace(log, history):
    for namespace in ("default", "shop"):
        run, workflow = qualified(namespace, "order-1"), qualified(namespace, "flow")
        await log.write(started(run, workflow, b"[7]"), RunTagged(run, {"k": "v"}), ended(run, failure=refused(503)))
    await caught_up(history)
    for namespace in ("default", "shop", "empty"):
        own = [] if namespace == "empty" else [qualified(namespace, "order-1")]
        for wanted in [*({"search": text} for text in ("7", "v", "order")), {"tags": (("k", "v"),)}, {"node": "call"}]:
            assert await found(history, namespace=namespace, **wanted) == own
        assert (await history.count_runs(RunFilter(namespace=namespace), 9)).runs == len(own)
        assert [each.example for each in (await history.list_causes(RunFilter(namespace=namespace))).causes] == own
    assert await found(history, search="shop") == []
