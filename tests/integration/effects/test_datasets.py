"""Loops over datasets, on the real engine, and the nodes that make datasets."""

import pytest

from cauce.effects.runner import EffectRunner
from cauce.engine.effects import real_effects
from cauce.engine.environment import Environment
from cauce.file_store.files import Files
from cauce.file_store.memory import MemoryFileStore
from cauce.offline.cluster import LocalCluster
from cauce.offline.single_run import run_once
from cauce.records.commands import AwaitRun, PutEntry, RetryRun, StartRun, Until
from cauce.records.values import EntryKind
from cauce.workflow.definition.batches import takes_datasets
from cauce.workflow.limits import Limits
from cauce.workflow.values import dumps, loads
from tests.support.definitions import chain, compiled, node
from tests.support.files import MIB, content_of, put_rows
from tests.support.local import until
from tests.support.mock_api import reply

SMALL = Limits(max_payload_bytes=200_000)
ROWS = [{"n": n, "pad": "x" * 1_000} for n in range(300)]


@pytest.fixture
def files():
    return Files(MemoryFileStore(), "default", 64 * MIB)


async def finish(files, data, *nodes, limits=SMALL, **top):
    run = await run_once([compiled(chain(*nodes, **top))], dumps(data), limits, ["127.0.0.0/8"], len, files.store)
    return run.failure or loads(run.output)


async def rows_of(files, dataset):
    return list(map(loads, (await content_of(files, dataset)).splitlines()))


@pytest.mark.parametrize("count", [0, 1, 300])
@pytest.mark.parametrize("concurrency", [1, 7])
@pytest.mark.parametrize("batch", [None, 1, 40])
async def test_a_loop_over_a_dataset_is_that_over_its_list(files, count, concurrency, batch):
    body = node("transform", output=["{{_index}}", "{{_item.map(row => row.n)}}" if batch else "{{n}}"])
    nodes = [node("iterator", batchSize=batch, concurrency=concurrency), body, node("merge")]
    expected = await finish(files, ROWS[:count], *nodes, limits=Limits())
    assert await finish(files, await put_rows(files, ROWS[:count]), *nodes, maxSteps=4) == expected


async def test_many_stored_batches_keep_their_order(files):
    nodes = [node("iterator", batchSize=2), node("transform", output=["{{_index}}", "{{_item.length}}"]), node("merge")]
    output = await finish(files, await put_rows(files, range(4_201)), *nodes, limits=Limits())
    assert output["mergedResult"] == [[index, 2] for index in range(2_100)] + [[2_100, 1]]


async def test_a_batch_is_a_list_for_code_and_for_an_inner_loop(files):
    dataset, merge = await put_rows(files, range(10)), node("merge")
    summed = await finish(files, dataset, node("iterator", batchSize=4), node("code", code="return data.join()"), merge)
    assert summed["mergedResult"] == ["0,1,2,3", "4,5,6,7", "8,9"]
    nested = await finish(files, dataset, node("iterator", batchSize=4), node("iterator"), node("logger"), merge, merge)
    assert [each["mergedResult"] for each in nested["mergedResult"]] == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]


async def test_what_cannot_be_done_with_a_dataset_says_why(files):
    dataset = await put_rows(files, ROWS)
    mapping = node("transform", output="{{_input.map(row => row.n)}}")
    assert "is a dataset" in (await finish(files, dataset, mapping)).message
    assert "lower `batchSize`" in (await finish(files, dataset, node("iterator", batchSize=250), mapping)).message
    missing = dataset | {"dataset": f"cauce-file-{'f' * 32}"}
    assert (await finish(files, missing, node("iterator"), node("logger"))).type == "FILE_ERROR"
    limits = Limits(max_iterator_items=299)
    assert (await finish(files, dataset, node("iterator"), node("logger"), limits=limits)).type == "LIMIT_EXCEEDED"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ([node("sql", credential="db", query="select * from json_array_elements({{ _item }})")], True),
        ([node("http", url="https://a.test/{{_index}}", body={"rows": "{{_input}}", "n": "{{_item.length}}"})], True),
        ([node("csv", action="write"), node("logger", message="{{_input.size}} for {{_item.length}}")], True),
        ([node("sql", credential="db", query="select {{_item.map(row => row.id)}}")], False),
        ([node("http", url="https://a.test", query={"ids": "{{_item}}"})], False),
        ([node("http", url="https://a.test", body="<a>{{_item}}</a>")], False),
        ([node("transform", output={"rows": "{{_input}}"})], False),
        ([node("csv", action="write"), node("logger", message="{{_item[0].id}}")], False),
        ([node("csv", action="write", continueOnError=True)], False),
        ([node("task", taskType="a")], False),
        ([], False),
    ],
)
def test_batches_stay_stored_only_where_no_node_could_tell(body, expected):
    assert takes_datasets(compiled(chain(node("iterator", batchSize=9), *body, node("merge"))), "n1") is expected


@pytest.mark.parametrize("stream", [False, None])
async def test_a_loop_goes_on_where_it_was_after_crashes_and_a_failure(files, api, stream):
    def answer(request):
        first = request.json()[0]["n"]
        return reply(status=400) if first == 200 and not mended else reply([first])

    mended, environment = False, Environment(limits=SMALL)
    send = node("http", method="POST", url=api.route("/", answer), body="{{_item}}")
    workflow = compiled(chain(node("iterator", batchSize=10, stream=stream), send, node("merge")))
    async with (
        EffectRunner(SMALL, None, allow_private=True, file_store=files.store) as runner,
        LocalCluster(real_effects(runner, environment), environment=environment) as cluster,
    ):
        await cluster.call(1, PutEntry(EntryKind.WORKFLOW, workflow.name, workflow.stored()))
        await cluster.call(1, StartRun("run", workflow.name, 0, dumps(await put_rows(files, ROWS))))
        for sent in (4, 9, 14):
            await until(lambda sent=sent: len(api.requests) >= sent)
            await cluster.restart()
        assert (await cluster.call(1, AwaitRun("run", Until.FINISHED), 60)).failure.type == "HTTP_ERROR"
        mended = True
        await cluster.call(1, RetryRun("run"))
        finished = await cluster.call(1, AwaitRun("run", Until.FINISHED), 60)
    assert loads(finished.output)["mergedResult"] == [[first] for first in range(0, 300, 10)]
    once = {request.headers["Idempotency-Key"]: request.json() for request in api.requests}
    assert [row for batch in once.values() for row in batch] == ROWS
    assert len(api.requests) <= 30 + 3 + 1


async def test_a_loops_timeout_covers_all_its_rounds(files):
    nodes = [
        node("iterator", batchSize=49, timeout="1s"),
        node("delay", duration="400ms"),
        node("merge", collect=False),
    ]
    assert (await finish(files, await put_rows(files, ROWS), *nodes)).type == "TIMEOUT"


async def test_sql_makes_a_dataset_and_takes_its_batches(nodes, database_url):
    db = {"credential": nodes.credential("db", type="postgres", url=database_url)}
    await nodes.output("sql", query="create type mood as enum ('ok'); create table t (n int, note text)", **db)
    query = "select n, repeat('ñ', 500) as note, array['ok'::mood] as moods from generate_series(1, {{last}}) n"
    dataset = await nodes.output("sql", {"last": 3_000}, query=query, stream=True, **db)
    assert await rows_of(nodes.files, dataset) == await nodes.output("sql", {"last": 3_000}, query=query, **db)
    batch = dataset | {"offset": 900, "count": 200}
    for rows in ("{{_input}}", "'{{_input}}'", """('{"a": {{_input}}}'::json -> 'a')"""):
        insert = f"insert into t select * from json_populate_recordset(null::t, {rows})"
        assert await nodes.output("sql", batch, query=insert, **db) == {"rowCount": 200}
    assert await nodes.output("sql", query="select min(n), max(n) from t", **db) == [{"min": 901, "max": 1_100}]
    assert (await nodes.output("sql", query="select 1 where false", stream=True, **db))["count"] == 0
    before = set(nodes.files.store.files)
    for wrong in ("select 1 / (2000 - n) from generate_series(1, 3000) n", "delete from t"):
        assert (await nodes.failure("sql", query=wrong, stream=True, **db)).type == "SQL_ERROR"
    assert set(nodes.files.store.files) == before


@pytest.mark.parametrize("last", [0, 40, 300])
async def test_pages_become_one_dataset(files, api, last):
    def page(request):
        after = int(request.query.get("after", [-1])[0])
        return reply({"data": ROWS[after + 1 : min(after + 51, last)]})

    paginate = {
        "items": "{{_page.body[field]}}",
        "query": {"after": "{{_page.body.data.at(-1).n}}"},
        "while": "{{_page.body.data.length == steps.n0.size}}",
    }
    fetch = node("http", url=api.route("/", page), paginate=paginate, stream=True)
    dataset = await finish(files, {"field": "data", "size": 50}, fetch)
    assert (dataset.keys(), dataset["count"], await rows_of(files, dataset)) == (
        {"dataset", "count"},
        last,
        ROWS[:last],
    )
    assert len(api.requests) == last // 50 + 1


async def test_streamed_pages_that_go_round_are_noticed(files, api):
    url = api.route("/", reply([1], headers={"Link": "</>; rel=next"}))
    assert "fetched already" in (await finish(files, {}, node("http", url=url, paginate={}, stream=True))).message
