"""A value means what it would mean as a literal, or is refused."""

import json
from random import Random

import psycopg
import pytest
from psycopg.sql import Literal

from cauce.workflow.errors import NodeError

SCHEMA = """
    create type mood as enum ('a', 'b', 'c');
    create domain labels as text[];
    create domain document as jsonb;
    create table items (n int, sku varchar, price numeric, mood mood, tags text[], doc jsonb, day date);
    insert into items values
        (1, 'c', 0.1, 'a', '{a}', '["a", "b"]', '2026-05-11'), (2, 'b', 2.5, 'b', '{a,b}', '{"a": 1}', '2026-05-12'),
        (3, 'a', -1, 'c', '{}', '"a"', null), (4, 'a, b', 30, null, null, null, '2026-05-11');
    create table kept (
        note text, tags labels, doc document, docs jsonb[], moods mood[], grid int[], raw bytea, raws bytea[]);
"""
FILE = {"filename": "a.bin", "contentType": "application/octet-stream", "base64": "AP9c"}

WORDS = ["a", "b", "c"]
TEXTS = [*WORDS, "", " a ", "a, b", "O'Hara", 'say "hi"', "C:\\new", "NULL", "{a}", "$1", "%", "ñ😀", "a\nb", "--"]
INTEGERS = [0, 1, 2, 3, -1, 30, 2**31 - 1, 2**31, -(2**31), 2**63, -(2**63)]
NUMBERS = [*INTEGERS, 0.1, 2.5, -0.5, 1e-7]
DAYS = ["2026-05-11", "2026-05-12", "2026-02-30"]
SPANS = ["30", "1", "-2", "1.5", "1:30", "1-6", "2 03", "2 03:04:05.678", "3 days", "P1D"]
ANYTHING = [*TEXTS, *NUMBERS, *DAYS, True, False, None]
FIELDS = ["year", "month", "day", "hour", "minute", "second(1)", "year to month", "day to hour", "minute to second"]

# `?` is the value.
SCALARS = [
    *(
        (f"select ?::{name} as v", ANYTHING)
        for name in ("text", "int", "numeric(5,1)", "bool", "char(2)", "date", "mood")
    ),
    *((f"select ?::interval {fields}", SPANS) for fields in FIELDS),
    *((f"select cast(? /* unit */ as interval {fields}) as v", SPANS) for fields in FIELDS[::3]),
    ("select ? as v, ? is null as missing, json_build_array(?) as j", ANYTHING),
    ("select pg_typeof(?)::text as type, ? / 2 as half, 1 - ? as rest", NUMBERS),
    ("select n from items where ? is null or sku = ? order by n", [*TEXTS, None]),
    ("select n from items where n::text = ? or n = ? order by n", ["1", "2", "a"]),
    ("select n from items where price > ? order by n limit ?", NUMBERS),
    ("select n from items where day between ? and '2026-05-11' order by n", DAYS),
    ("select n from items where sku not in (?) and sku like ? || '%' order by n", TEXTS),
    ("select n, sku, price from items order by ? desc", [1, 2, 3, 4, "sku", None]),
    ("select n, sku from items order by n > 9, (?), n", [1, 2, "sku"]),
    ("select n from items order by sku = ? desc, coalesce(null, ?), n", TEXTS),
    ("select n from items order by ? * n, n", NUMBERS),
    ("select day, count(*) from items group by ? order by 1", [1, 2]),
    ("select count(*) from (select distinct on (?) day, n from items) days", [1, 2]),
    (
        "select date_trunc(?, day::timestamp) as at from items group by date_trunc(?, day::timestamp) order by 1",
        ["day"],
    ),
    ("select distinct n % ? as rest from items order by n % ?", [2, 3]),
    ("select doc -> ? as v, case when n = 1 then ? end as w from items order by n", ["a", 0, -1]),
    ("select ? as v union all select ?", ANYTHING),
]
# `?` is the items, with commas between them.
ITEMS = [
    *(
        (f"select n from items where {column} {test} order by n", values)
        for column, values in (("sku", [*TEXTS, None]), ("n", [1, 2, 3, None]), ("price", NUMBERS), ("mood", WORDS))
        for test in ("in (?)", "NOT /* these */ IN\n(?)")
    ),
    ("select n from items where day in (?) is not true and not n = 2 order by n", DAYS),
    ("select n from items where sku <> all(array[?]::text[]) order by n", TEXTS),
    ("select unnest(array[?]) as v", TEXTS),
]
# `?` is an array of the items.
ARRAYS = [
    ("select ?::text[] as v", [*TEXTS, None]),
    ("select ?::mood[] as v", WORDS),
    ("select n from items where sku = any(?) or sku like any(?) order by n", TEXTS),
    ("select n from items where ? is null or price <> all(?) order by n", NUMBERS),
    ("select n, tags || ? as more from items where tags && ? order by n", WORDS),
    *(("select unnest(?) as v, cardinality(?), to_jsonb(?)", values) for values in (TEXTS, INTEGERS, [True, False])),
]


@pytest.fixture(scope="module")
def url(postgres):
    url = postgres.create_database()
    with psycopg.connect(url) as connection:
        connection.execute(SCHEMA)
    return url


@pytest.fixture
def sql(nodes, url):
    db = nodes.credential("db", type="postgres", url=url)
    return lambda query, x=None, **config: nodes.output("sql", {"x": x}, query=query, credential=db, **config)


def literal(value):
    return Literal(value).as_string() if isinstance(value, str) else f"({json.dumps(value)})"


def items(values):
    return ", ".join(map(literal, values))


async def outcome(pending):
    try:
        return await pending
    except NodeError as error:
        assert error.type == "SQL_ERROR", error.message
        return "refused"


async def check(sql, query, values, write):
    accepted = 0
    for value in values:
        written = await outcome(sql(query.replace("?", write(value))))
        assert await outcome(sql(query.replace("?", "{{x}}"), value)) == written, value
        assert await outcome(sql(query.replace("?", "$1"), value, params=["{{x}}"])) == written, value
        accepted += written != "refused"
    assert accepted


@pytest.mark.parametrize(("query", "values"), SCALARS, ids=[query for query, _ in SCALARS])
async def test_a_scalar(sql, query, values):
    await check(sql, query, values, literal)


@pytest.mark.parametrize(
    ("query", "values", "form"),
    [*((*case, "{}") for case in ITEMS), *((*case, "array[{}]") for case in ARRAYS)],
    ids=[query for query, _ in ITEMS + ARRAYS],
)
async def test_a_list(sql, query, values, form):
    random = Random(query)
    lists = [random.choices(values, k=random.randint(1, 4)) for _ in range(12)]
    await check(sql, query, lists, lambda chosen: form.format(items(chosen)))


@pytest.mark.parametrize("fields", FIELDS)
async def test_an_interval_keeps_its_unit(sql, fields):
    for value in [*SPANS, 30]:
        written = await outcome(sql(f"select interval '{value}' {fields}"))
        assert await outcome(sql(f"select interval '{{{{x}}}}' {fields}", value)) == written, value


@pytest.mark.parametrize("text", TEXTS)
async def test_a_value_inside_a_literal_stays_one_value(sql, text):
    query = """
        select '{"a": "<{{x}}>", "b": {{x}}, "c": {{null}}, "d": {{JSON.stringify([x])}} }'::jsonb as doc,
            jsonb '[{{x}}]' as list, cast('"{{x}}"' as json) as string, '{"{{x}}", b}'::text[] as tags,
            jsonb_build_object('a', {{x}}::text) @> $$ {"a": "{{x}}"} $$ as contained, '[{{x}}] "{{x}}"' as plain,
            jsonb_build_array({{x}}::text) @? '$[*] ? (@ == "{{x}}")' as found"""
    doc = {"a": f"<{text}>", "b": text, "c": None, "d": [text]}
    texts = {"list": [text], "string": text, "tags": [text, "b"], "plain": f'[{text}] "{text}"'}
    assert await sql(query, text) == [{"doc": doc, "contained": True, "found": True} | texts]


@pytest.mark.parametrize(
    ("column", "value", "stored"),
    [
        ("note", ["a", 1], '["a",1]'),
        ("tags", ["a", None], ["a", None]),
        ("doc", ["a", {"b": 1}], ["a", {"b": 1}]),
        ("doc", FILE, FILE),
        ("docs", ["a", [1], {"b": '"'}], ["a", [1], {"b": '"'}]),
        ("moods", ["a"], ["a"]),
        ("grid", [[1, 2.0], [3, None]], [[1, 2], [3, None]]),
        ("grid", [], []),
        ("raw", FILE, "\\x00ff5c"),
        ("raws", [FILE], ["\\x00ff5c"]),
    ],
)
async def test_a_list_or_a_file_takes_its_column_s_type(sql, column, value, stored):
    assert await sql(f"insert into kept ({column}) values ({{{{x}}}}) returning {column} as v", value) == [
        {"v": stored}
    ]


@pytest.mark.parametrize(
    ("condition", "value", "found"),
    [
        ("doc in ({{x}})", ["a", "b"], [1]),
        ("tags in ({{x}})", ["a", "b"], [2]),
        ("sku not in ('{{x}}')", ["a", "b"], [1, 4]),
        ("sku in ({{x}})", [], []),
        ("n not in ({{x}})", [], [1, 2, 3, 4]),
        ("n in ({{x}})", list(range(3, 100_000)), [3, 4]),
        ("n = length({{x}})", [1], [3]),
        ("n = length('{{x}}'::bytea)", FILE, [3]),
    ],
    ids=range(8),
)
async def test_what_has_no_one_literal(sql, condition, value, found):
    assert await sql(f"select n from items where {condition} order by n", value) == [{"n": n} for n in found]


@pytest.mark.parametrize(
    ("condition", "value", "cause"),
    [
        ("sku <> {{x}}", ["a"], "a list stands"),
        ("sku not like {{x}}", ["a"], "a list stands"),
        ("sku is distinct from {{x}}", ["a"], "a list stands"),
        ("sku not in ('c', {{x}})", ["a"], "a list stands"),
        ("sku not in (select {{x}})", ["a"], "a list stands"),
        ("sku not in ({{x}})", [{"sku": "a"}], "a list of objects"),
        ("{{x}}::bytea is null", [1], "bytea takes a file"),
        ("n in ({{x}}) and lenght(sku) > 1", [1], "lenght"),
    ],
)
async def test_a_list_that_fits_nowhere_is_refused(sql, condition, value, cause):
    with pytest.raises(NodeError, match=cause):
        await sql(f"delete from items where {condition}", value)
