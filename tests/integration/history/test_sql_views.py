"""History as plain SQL, and data that Postgres cannot hold as it is."""

import json
from datetime import UTC, datetime
from random import Random

import psycopg
import pytest
from msgspec.structs import replace

from cauce.records import catalog_events, run_events
from cauce.records.routing import new_run_id
from cauce.records.values import CatalogEntry, EntryKind, Failure, Origin, WaitKind
from tests.support.history import T0, chain, completed, ended, failed, opened, running_history, started


async def test_workflowstates_has_a_row_for_each_finished_attempt(log, history, sql):
    await log.write(*chain("other"))
    await log.write(
        started("r"),
        run_events.BlobStored("r", 0, b'{"big":1}'),
        completed("r", 1, "first", b'{"a":1}', 0, ("call",)),
        opened("r", 2, "call", WaitKind.EFFECT, 0, path=(3,)),
        opened("r", 3, "nap", WaitKind.TIMER),
    )
    await log.write(failed("r", 2, "call", Failure("TIMEOUT", "slow"), 0, (3,), 1, T0, retry_ms=T0 + 99), at=T0 + 25)
    query = """
        SELECT workflow, step_id, node_id, iteration, attempt, status, input, data,
            error_type, error_message, response_time_ms, created_at
        FROM workflowstates WHERE workflow_id = 'r' ORDER BY step_id, attempt"""
    moment = datetime.fromtimestamp(T0 / 1000, UTC)
    later = moment.replace(microsecond=25_000)
    rows = [
        ("flow", 1, "first", [], 1, "success", {"a": 1}, {"big": 1}, None, None, 0, moment),
        ("flow", 2, "call", [3], 1, "error", {"big": 1}, None, "TIMEOUT", "slow", 25, later),
    ]
    await history.get_run("r")
    assert sql(query) == rows
    await log.write(completed("r", 2, "call", 0, path=(3,), attempt=2), run_events.StepInterrupted("r", 0, 3))
    await history.get_run("r")
    assert sql(query) == [*rows, ("flow", 2, "call", [3], 2, "success", {"big": 1}, {"big": 1}, None, None, 0, moment)]


@pytest.mark.parametrize("view", ["workflowstates", "workflow_traces"])
async def test_one_run_is_found_by_index(history, sql, view):
    sql("SELECT set_config('enable_seqscan', 'off', false)")
    plan = "\n".join(line for (line,) in sql(f"EXPLAIN SELECT * FROM {view} WHERE workflow_id::text = 'r'"))
    scans = plan.count("Index Scan") + plan.count("Index Only Scan")
    assert "Seq Scan" not in plan and scans == plan.count("Index Cond") > 0


DEEP = "[" * 100_000 + "]" * 100_000


@pytest.mark.parametrize(
    ("data", "in_sql"),
    [
        (r'{"a\u0000":"\u0000\u0000 \\u0000 \\\u0000"}', '{"a\ufffd": "\ufffd\ufffd \\\\u0000 \\\\\ufffd"}'),
        ("9" * 400, "9" * 400),
        ("1e999999", '"1e999999"'),
        (r'"\ud800"', json.dumps(r'"\ud800"')),
        (DEEP, f'"{DEEP}"'),
        ('{\n "#1": "#1"\n}', '{"#1": "#1"}'),
    ],
    ids=["nul", "long integer", "huge exponent", "lone surrogate", "deep", "spaced"],
)
async def test_odd_json_is_exact_in_the_api_and_readable_in_sql(log, history, sql, data, in_sql):
    data = data.encode()
    steps = [completed("r", 1, input=data, output=0), completed("r", 2, input=b"1")]
    await log.write(started("r", input=data), run_events.BlobStored("r", 0, data), *steps, ended("r", 0))
    run = await history.get_run("r")
    assert run.input == run.output == run.steps[0].input == run.steps[0].output == data
    assert sql("SELECT input::text, data::text FROM workflowstates ORDER BY step_id") == [(in_sql, in_sql), ("1", "1")]


@pytest.mark.parametrize("name", ["a\0b", "".join(map(chr, range(0x4E00, 0x5E00)))], ids=["nul", "long"])
async def test_odd_text_stalls_nothing(log, history, sql, name):
    failure = Failure(name, name, name)
    await log.write(started(name, name), opened(name, 1, name, WaitKind.EFFECT))
    await history.get_run(name)
    await log.write(
        run_events.Traced(name, 1, name, "ERROR", name),
        catalog_events.VariableChanged(name, name, b"1"),
        failed(name, 1, name, failure),
        ended(name, b"null", failure),
    )
    run = await history.get_run(name)
    assert (run.run, run.error, run.steps[0].node, run.steps[0].error) == (name, failure, name, failure)
    assert (await history.list_traces(name)).items[0].message == name
    shown = name.replace("\0", "\ufffd")
    assert sql("SELECT node_id, error_message FROM workflowstates") == [(shown, shown[:2000])]
    assert sql("SELECT node_id, level, message FROM workflow_traces") == [(shown, "ERROR", shown)]
    assert sql("SELECT value FROM memorystorage") == [(1,)]


async def test_definitions_and_variables_are_current(log, history, sql):
    def put(kind, name, version):
        return catalog_events.EntryPut(CatalogEntry(kind, name, version, b'{"v":%d}' % version, T0), version)

    async def write(*events, partition=1):
        await log.write(*events, partition=partition)
        for run in "abcd":
            await history.get_run(run)

    variable = catalog_events.VariableChanged
    await write(put(EntryKind.WORKFLOW, "kept", 1), put(EntryKind.WORKFLOW, "gone", 1), put(EntryKind.TOKEN, "t", 1))
    await write(variable("kept", "a", b"1"), variable("kept", "b", b"1"), partition=2)
    await write(put(EntryKind.WORKFLOW, "kept", 2), catalog_events.EntryDeleted(EntryKind.WORKFLOW, "gone", 2))
    await write(
        put(EntryKind.WORKFLOW, "gone", 1), variable("kept", "a", b"[2]"), variable("kept", "b", None), partition=2
    )
    assert sql("SELECT name, version, workflow_json FROM workflows") == [("kept", 2, {"v": 2})]
    assert sql("SELECT workflow, key, value FROM memorystorage") == [("kept", "a", [2])]


async def test_a_run_of_eleven_steps_takes_under_a_kilobyte(log, postgres):
    url, random, count = postgres.create_database(), Random(1), 3_000
    request = b'{"method":"POST","headers":{"host":"127.0.0.1:8080","content-type":"application/json"},"query":{}}'
    runs = [new_run_id(T0 + n, random) for n in range(count)]
    for n, run in enumerate(runs):
        start, *rest = chain(run, workflow="chain10", at=T0 + n)
        await log.write(replace(start, origin=Origin(request)), *rest, at=T0 + n)
    size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'cauce_history'"
    size += " AND pg_relation_size(relid) > 8192"  # A table of one page takes the same for any number of runs.
    async with running_history(log.journal, url) as history:
        for run in runs[-8:]:
            await history.get_run(run)
    with psycopg.connect(url, autocommit=True) as connection:
        assert connection.execute("SELECT count(*) FROM workflowstates").fetchone() == (count * 11,)
        connection.execute("VACUUM FULL")  # How full the pages are depends on how the partitions' writes interleaved.
        assert connection.execute(size).fetchone()[0] / count < 1_000
