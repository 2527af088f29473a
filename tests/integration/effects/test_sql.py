import asyncio
from contextlib import suppress

import psycopg
import pytest

from cauce.workflow.limits import Limits
from tests.support.effects import open_nodes
from tests.support.local import free_port, wait_for
from tests.support.pgbouncer import needs_pgbouncer, pooled

DATA = {"name": "O'Hara; --", "n": 30_000, "big": 2**70, "price": 0.1, "none": None, "tags": {"a": [1]}}


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.create_database()


@pytest.fixture
def db(nodes, url):
    return nodes.credential("db", type="postgres", url=url)


@pytest.fixture
def sql(nodes, db):
    return lambda query, **config: nodes.output("sql", DATA, query=query, credential=db, **config)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("{{name}}", "O'Hara; --"),
        ("'{{name}}'::text", "O'Hara; --"),
        ("'%it''s {{name}} {{n}}%'", "%it's O'Hara; -- 30000%"),
        ("$x$'{{name}}'$x$", "'O'Hara; --'"),
        ("'$1 100% %s' || $$ $2 ' $$ || {{name}}", "$1 100% %s $2 ' O'Hara; --"),
        ("E'\\'' || {{name}}", "'O'Hara; --"),
        ("/* it's /* {{gone}} */ $1 */ {{n}} -- {{gone}} '\n", 30_000),
        ("{{n}} * {{n}}", 900_000_000),
        ("'{{n}}' + 1", 30_001),
        ("{{big}} + {{price}}", "1180591620717411303424.1"),
        ("{{tags}}::jsonb -> 'a'", [1]),
        ("{{name}} is null", False),
        ("'{{none}}'::int", None),
        ("{{n > 1}}", True),
        ("json_build_object('a', {{name}}, 'b', {{none}})", {"a": "O'Hara; --", "b": None}),
        ("interval '{{n}} days'", "P30000D"),
        ("timestamptz '2026-05-11 10:00+02' at time zone '{{\"UTC\"}}'", "2026-05-11T08:00:00"),
        ("9007199254740993", 9007199254740993),
        ("1.10", "1.10"),
        ("array[1.10, null]", ["1.10", None]),
        ("array[0.5, 'NaN']::float8[]", [0.5, "NaN"]),
        ("array[date '2026-05-11', 'infinity']", ["2026-05-11", "infinity"]),
        ("timetz '10:00:00.5+02'", "10:00:00.5+02:00"),
        ("'[123456789012345678901234567890]'::jsonb", [123456789012345678901234567890]),
        ("'00000000-0000-0000-0000-000000000001'::uuid", "00000000-0000-0000-0000-000000000001"),
        ("'\\x00ff'::bytea", "\\x00ff"),
        ("int4range(1, 5)", "[1,5)"),
        ("row(1, 'ñ')", "(1,ñ)"),
    ],
)
async def test_values_cross_exactly(sql, expression, value):
    assert await sql(f"select {expression} as v") == [{"v": value}]


async def test_params_and_templates_mix(sql):
    rows = await sql("select $2 as b, {{n}} as n, $1 as a", params=["{{name}}", 2])
    assert rows == [{"b": 2, "n": 30_000, "a": "O'Hara; --"}]


async def test_shapes_of_results(sql):
    assert await sql("create table shapes (n int); insert into shapes values (1), (2)") == {"rowCount": 2}
    assert await sql("update shapes set n = {{n}} where n = 1") == {"rowCount": 1}
    assert await sql("select * from shapes where n < 0") == []
    assert await sql("delete from shapes where n = 2 returning n, n + 1 as n") == [{"n": 2, "n_2": 3}]
    assert await sql("select generate_series(1, 200) as n") == [{"n": n} for n in range(1, 201)]
    assert await sql("set timezone = 'Asia/Tokyo'; select to_timestamp(0) as t") == [{"t": "1970-01-01T09:00:00+09:00"}]


async def test_a_reused_connection_has_no_memory(sql):
    probe = """
        select pg_backend_pid() as pid, current_setting('search_path') as path, to_regclass('scratch') as scratch,
            (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()) as locks"""
    before = await sql(probe)
    await sql("set search_path = elsewhere; create temp table scratch (); select pg_advisory_lock(1)")
    assert await sql(probe) == before


@needs_pgbouncer
@pytest.mark.parametrize("ending", ["", "; commit", "; select 1 / 0"])
async def test_nothing_is_left_on_a_server_behind_pgbouncer(nodes, url, ending):
    probe = """
        select current_setting('search_path'), current_user, to_regclass('scratch'),
            (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()),
            (select count(*) from pg_prepared_statements)"""
    mess = """
        create temp table scratch (); select pg_advisory_lock(2); prepare left_over as select 1;
        set search_path = elsewhere; set role pg_monitor"""

    def on_both_servers():
        with suppress(psycopg.OperationalError), psycopg.connect(pool) as one, psycopg.connect(pool) as two:
            return [one.execute(probe).fetchall(), two.execute(probe).fetchall()]

    with pooled(url, default_pool_size=2, server_round_robin=1) as pool:
        wait_for(on_both_servers)
        before = on_both_servers()
        attempt = nodes.failure if "/ 0" in ending else nodes.output
        await attempt("sql", query=mess + ending, credential=nodes.credential("pooled", type="postgres", url=pool))
        assert on_both_servers() == before


async def test_arrays_of_the_database_s_own_types_are_lists(sql):
    rows = await sql("""
        create type mood as enum ('up', 'so, so', '{x}'); create domain amount as int;
        create type pair as (a int, b text);
        select array['up', 'so, so', null]::mood[] as moods, '{x}'::mood as mood, array[[1], [2]]::amount[] as amounts,
            array[(1, 'a b')::pair] as pairs, '{}'::mood[] as nothing, null::mood[] as unknown""")
    moods = {"moods": ["up", "so, so", None], "mood": "{x}", "nothing": [], "unknown": None}
    assert rows == [moods | {"amounts": [[1], [2]], "pairs": ['(1,"a b")']}]


async def test_connections_are_bounded_and_a_dead_one_is_replaced(sql, url):
    results = await asyncio.gather(*(sql("select pg_backend_pid() as pid") for _ in range(30)))
    pids = {rows[0]["pid"] for rows in results}
    assert len(pids) <= 10
    with psycopg.connect(url) as admin:
        admin.execute("select pg_terminate_backend(pid, 10000) from unnest(%s::int[]) pid", [list(pids)])
    assert await sql("select 1 as n") == [{"n": 1}]


@pytest.mark.parametrize(
    ("query", "state", "retryable"),
    [
        ("selec 1", "42601", False),
        ("select * from orders_{{n}}", "42601", False),
        ("select 1 / (100 - n) from generate_series(1, 200) n", "22012", False),
        (
            "create temp table t (n int unique initially deferred); insert into t values (1), (1)",
            "23505",
            False,
        ),
        ("do $$ begin raise exception using errcode = '40001'; end $$", "40001", True),
    ],
)
async def test_only_failures_that_may_pass_are_retried(nodes, db, sql, query, state, retryable):
    error = await nodes.failure("sql", DATA, query=query, credential=db)
    assert (error.type, error.details["sqlState"], error.retryable) == ("SQL_ERROR", state, retryable)
    assert await sql("select 1 as n") == [{"n": 1}]


DIES_AT_COMMIT = """
    create temp table t ();
    create function pg_temp.die() returns trigger language plpgsql as
        $$ begin perform pg_terminate_backend(pg_backend_pid()), pg_sleep(60); end $$;
    create constraint trigger die after insert on t initially deferred for each row execute function pg_temp.die();
    insert into t default values"""


@pytest.mark.parametrize(
    ("query", "refused"),
    [
        ("select 1 / ({{n}} * 0)", True),
        ("select 1 order by {{name}}", True),
        ("select pg_terminate_backend(pg_backend_pid())", True),
        ("create temp table t (n int unique initially deferred); insert into t values (1), (1)", True),
        ("select 1; commit; select 1 / 0", False),
        (DIES_AT_COMMIT, False),
    ],
    ids=range(6),
)
async def test_a_failure_says_whether_it_surely_left_nothing(nodes, db, query, refused):
    assert (await nodes.failure("sql", DATA, query=query, credential=db)).refused is refused


@pytest.mark.parametrize(("query", "cause"), [("select {{_input}}", "NUL"), ("copy (select 1) to stdout", "COPY")])
async def test_what_cannot_be_done_is_named(nodes, db, query, cause):
    assert cause in (await nodes.failure("sql", "a\0b", query=query, credential=db)).message


async def test_a_lost_connection_is_retried_and_names_its_cause(nodes, db):
    assert (await nodes.failure("sql", query="select pg_terminate_backend(pg_backend_pid())", credential=db)).retryable
    name = nodes.credential("down", type="postgres", url=f"postgresql://ann:hush-hush@127.0.0.1:{free_port()}/shop")
    error = await nodes.failure("sql", query="select 1", credential=name)
    assert error.retryable and "refused" in error.message


async def test_a_timeout_rolls_back(nodes, db, sql):
    assert await sql("show statement_timeout") == [{"statement_timeout": "1min"}]
    error = await nodes.failure(
        "sql", query="create table late (); select pg_sleep(600)", credential=db, timeout_ms=200
    )
    assert (error.type, error.retryable) == ("TIMEOUT", True)
    assert await sql("create table late ()") == {"rowCount": 0}


async def test_an_endless_result_is_cut_off(url):
    async with open_nodes(Limits(max_payload_bytes=10_000)) as nodes:
        name = nodes.credential("db", type="postgres", url=url)
        error = await nodes.failure("sql", query="select generate_series(1, 100000000000)", credential=name)
    assert error.type == "LIMIT_EXCEEDED" and "CAUCE_MAX_PAYLOAD_BYTES" in error.message
