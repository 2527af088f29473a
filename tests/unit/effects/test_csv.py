import base64
import csv
import io
from itertools import chain, count, islice, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.effects.csv.reading import read_table
from cauce.workflow.errors import NodeError
from cauce.workflow.templates import StaticContext
from tests.support.effects import open_nodes, result_of

ROWS = [{"id": "007", "name": "Núñez, Ann"}]


def file(content, content_type="text/csv"):
    return {"filename": "a.csv", "contentType": content_type, "base64": base64.b64encode(content).decode()}


def parse(source, **config):
    return result_of("csv", source, action="parse", **config)["data"]


def write(rows, **config):
    return base64.b64decode(result_of("csv", rows, action="write", **config)["data"]["base64"]).decode()


@pytest.mark.parametrize(
    "source",
    [
        'id,name\n007,"Núñez, Ann"',
        '\ufeff"id","name"\r\n"007","Núñez, Ann"\r\n',
        'id, name\r007, "Núñez, Ann"\r',
        "\n\nid;name\n\n;\n007;Núñez, Ann\n  \n",
        "id;name;;\n007;Núñez, Ann;;\n",
        "id\tname\n007\tNúñez, Ann\t\n",
        "sep=:\r\nid:name\r\n007:Núñez, Ann",
        file("id|name\n007|Núñez, Ann".encode("utf-8-sig")),
        file("id;name\n007;Núñez, Ann".encode("cp1252"), "text/csv; charset=windows-1252"),
        file("id;name\n007;Núñez, Ann".encode("cp1252"), "text/csv; charset=ISO-8859-1"),
        file("\ufeffid\tname\r\n007\tNúñez, Ann".encode("utf-16-le"), "application/vnd.ms-excel"),
        file("\ufeffid\tname\r\n007\tNúñez, Ann".encode("utf-16-be"), "text/csv; charset=utf-8"),
        "id;name\r\r\n007;Núñez, Ann\r\r\n\x1a",
        '```csv\nid,name\n007,"Núñez, Ann"\n```\n',
    ],
)
def test_files_as_people_save_them(source):
    assert parse(source) == ROWS


TABLES = [
    [["id", "name", "city"], ["1", "Ana", "Oslo"]],
    [["Name", "Mail"], ["Ana", "ana@example.test"], ["Bo", ""]],
    [["name", "city"], ["Ana", "Oslo"]],
    [["Name", "City", "Role"], ["Ana", "Oslo", "Cook"], ["Bo", "", ""]],
    [["Country", "2025", "2026"], ["Spain", "1,5", "2,5"], ["Chile", "3,5", "4,5"]],
]


def saved(rows, delimiter, padded):
    text, width = io.StringIO(), max(map(len, rows)) if padded else 0
    csv.writer(text, delimiter=delimiter).writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


@pytest.mark.parametrize("table", TABLES, ids=range(len(TABLES)))
@pytest.mark.parametrize(
    "titles", [[], [["Members"]], [["Members, May 2026"], []], [[], ["Club"], ["Made by A, B"], ["2026-05-11"], []]]
)
def test_titles_above_the_header(table, titles):
    rows = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    for delimiter, padded in product(",;\t", (False, True)):
        text = saved(titles + table, delimiter, padded)
        assert parse(text) == parse(text, skipRows=len(titles)) == parse(text, columns=table[0]) == rows, text


@pytest.mark.parametrize(
    "titles",
    [
        "Account:,1234\nPeriod:,May\n\n",
        "Bank\nAccount,1234,\n",
        "Sales, May\n\n",
        "Sales, May, Oslo\n\n",
        ",Sales,\n\n",
    ],
)
def test_titles_of_several_cells(titles):
    assert parse(titles + "day,item,price\n2026-05-11,Mug,5") == [{"day": "2026-05-11", "item": "Mug", "price": "5"}]


def test_titles_as_wide_as_the_table():
    assert parse("Account:,1234\nPeriod:,May\n\nitem,price\nMug,5") == [{"item": "Mug", "price": "5"}]
    assert len(parse("item,price\nMug,5\n\nHat,ask\nPen,2")) == len(parse("a,b\n\nx,y\nz,w\n\nu,v")) == 3
    with pytest.raises(NodeError, match="could be the header"):
        parse("item,price\n\nHat,ask\nPen,2")
    assert parse("Members\n\nMail\na@x.test") == [{"Mail": "a@x.test"}]
    assert parse('code\n""\nX\n7') == [{"code": "X"}, {"code": "7"}]
    assert parse("name\n\nAna\nBo") == [{"name": "Ana"}, {"name": "Bo"}]


def test_columns_with_no_name():
    assert parse("id,,city,\n1,x,Oslo,") == [{"id": "1", "column_2": "x", "city": "Oslo"}]
    assert parse("id,,\n1,x,y") == [{"id": "1", "column_2": "x", "column_3": "y"}]
    assert parse(",score\nAna,absent\nBo,5")[0] == {"column_1": "Ana", "score": "absent"}
    assert parse("name,city,\nAna,Oslo,vip") == [{"name": "Ana", "city": "Oslo", "column_3": "vip"}]
    assert parse("column_2,\n1,2") == [{"column_2": "1", "column_2_2": "2"}]
    assert parse("Name,\nAna,Oslo", skipRows=0) == [{"Name": "Ana", "column_2": "Oslo"}]
    late = parse("id,\n" + "1,\n" * 500 + "2,x")
    assert (late[0], late[-1]) == ({"id": "1", "column_2": ""}, {"id": "2", "column_2": "x"})


def test_columns_match_a_header_as_people_spell_it():
    assert parse("First Name, E-Mail\nAna, a", columns=["email", "first_name"]) == [{"email": "a", "first_name": "Ana"}]
    assert parse("Name,name\na,b", columns=["name"]) == [{"name": "b"}]
    assert parse("Nombre,Edad\nAna,5", columns=["name", "age"], skipRows=1) == [{"name": "Ana", "age": "5"}]
    assert parse("Ana,n/a\nBo,5", columns=["name", "age"])[0] == {"name": "Ana", "age": "n/a"}
    assert len(parse("Ana,,\nBo,Oslo,Cook\nCy,Rome,Chef", columns=["name", "city", "role"])) == 3


def test_encodings():
    assert parse(file("a\n5 €".encode("cp1252"), "text/csv; charset=utf-8"), encoding="latin-1") == [{"a": "5 €"}]
    assert parse(file("a\n5 €".encode("utf-8-sig")), encoding="cp1252") == [{"a": "5 €"}]
    for encoding, codec in {"cp1252": "cp1252", "utf-16": "utf-16", "utf-8-bom": "utf-8-sig"}.items():
        written = result_of("csv", [{"a": "5 €"}], action="write", encoding=encoding)["data"]
        assert base64.b64decode(written["base64"]) == "a\r\n5 €\r\n".encode(codec)
        assert parse(written) == [{"a": "5 €"}]
    with pytest.raises(NodeError, match="line 2 has '😀'") as caught:
        write([{"a": "😀"}], encoding="cp1252")
    assert caught.value.type == "CSV_ERROR"
    with pytest.raises(ValueError, match="expected an encoding"):
        parse("", encoding="ansi")


def test_rows_are_read_as_their_lines_come():
    lines = chain(["Log\n", "n;twice\n"], (f"{n};{2 * n}\n" for n in count()))
    assert list(islice(read_table(lines, None, None, None), 1000))[-1] == {"n": "999", "twice": "1998"}


@pytest.mark.parametrize(
    ("source", "action"),
    [
        ("a\n" + "1\n" * 40_000, "parse"),
        ("a" * 9_000 + "\n1" * 99, "parse"),
        ([{str(n): 1} for n in range(400)], "write"),
    ],
    ids=["large input", "large output", "sparse rows"],
)
async def test_much_work_is_left_to_an_effect(source, action):
    context = StaticContext(input=source, can_offload=True)
    async with open_nodes() as nodes:
        output = await nodes.output("csv", source, context=context, action=action)
    assert output == result_of("csv", source, action=action)["data"]
    assert result_of("csv", "a\n1", context=context) == {"data": [{"a": "1"}]}


def test_columns():
    assert parse("a,b,a\n1,2,3\n4") == [{"a": "1", "b": "2", "a_2": "3"}, {"a": "4", "b": "", "a_2": ""}]
    assert parse("a,b\n1,2", columns=["b"]) == [{"b": "2"}]
    assert parse("1,2", columns=["a", "b"]) == [{"a": "1", "b": "2"}]
    assert parse("a,b\n1, 2") == [{"a": "1", "b": " 2"}]
    assert parse("note\na; b\nc") == [{"note": "a; b"}, {"note": "c"}]
    assert parse("note\na; b", delimiter=",") == [{"note": "a; b"}]
    assert parse("") == parse({}) == parse(file(b"")) == parse("a,b\n") == []
    assert parse("a\n" + "x" * 200_000) == [{"a": "x" * 200_000}]


@pytest.mark.parametrize(
    ("source", "config", "cause"),
    [
        ("id,name\n1,Núñez, Ann", {}, "line 2 has more values"),
        ("name\nRuiz, Ana\nLee, Bo", {}, "could be the header.*delimiter"),
        ("price\n1,5\n2,5", {}, "line 2 has more values"),
        ("Name,\nAna,Oslo\nBo,Rome", {}, "could be the header.*skipRows"),
        ("Item,,Sales\nid,name,amount\n1,a,2", {}, "could be the header.*skipRows"),
        ("name,city,\nAna,Oslo,vip\nBo,Rome,5", {}, "could be the header"),
        ("name,city\nAna,Oslo\n\nsku,qty,price\n1,2,3", {}, "could be the header"),
        ("Nombre,Correo\nAna,a@x.test", {"columns": ["mail", "name"]}, "looks like a header.*skipRows"),
        ("Members\n\n1,Ana\n2,Bo", {"columns": ["id", "name"]}, "looks like a header or a title"),
        ("id,type\n1,email", {"columns": ["email"]}, "looks like a header"),
        ("Members\n\nID,Name\n1,a", {"columns": ["id", "city"]}, "line 3 has no column 'city'"),
        ("Name,NAME\na,b", {"columns": ["name"]}, "could be 'Name' or 'NAME'"),
        ("<!DOCTYPE html>\n<p>Sign in", {}, "it is HTML"),
        ('[{"a": 1, "b": 2}]', {}, "it is JSON"),
        (file(b"PK\3\4\xff"), {}, "xlsx"),
        (file("a,b".encode("utf-16-le")), {}, "utf-16le"),
        ("," * 20_000 + "a", {}, "more than 16,384 columns"),
        ('id,name\n1,"a\n2,b', {}, "line 2 has a quote"),
        ("id,name\n1,a", {"columns": ["id", "nmae"]}, "no column 'nmae'"),
        (file("ñ".encode("cp1252")), {}, "not utf-8.*`encoding`"),
        ({"body": "a,b"}, {}, "expected text or a file"),
        (None, {}, "null"),
        ("x" * 100_000 + "\n1" * 1000, {}, "CAUCE_MAX_PAYLOAD_BYTES"),
    ],
    ids=range(23),
)
def test_what_cannot_be_read_names_its_cause(source, config, cause):
    with pytest.raises(NodeError, match=cause):
        parse(source, **config)


def test_writing():
    rows = [{"a": 2**53 + 1, "b": None}, {"b": {"x": True}, "c": "1;2"}]
    assert write(rows) == 'a,b,c\r\n9007199254740993,,\r\n,"{""x"":true}",1;2\r\n'
    assert write(rows, columns=["c", "a"], delimiter=";") == 'c;a\r\n;9007199254740993\r\n"1;2";\r\n'
    assert write([[1, 2]], columns=["a", "b"], delimiter="tab") == "a\tb\r\n1\t2\r\n"
    assert result_of("csv", {"n": 7}, action="write", filename="{{n}}.csv")["data"]["filename"] == "7.csv"


def test_no_formula_is_live_and_negative_numbers_stay():
    formulas = ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t1"]
    assert write([dict.fromkeys(formulas, "=1")]).splitlines() == [
        ",".join(f"'{f}" for f in formulas),
        ",".join(["'=1"] * 6),
    ]
    assert write([{"=a": "+34 600"}], escapeFormulas=False) == "=a\r\n+34 600\r\n"
    assert write([[-5, -0.5, "-1.10", -1e-30]]) == "-5,-0.5,-1.10,-1e-30\r\n"


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(*[st.text('añ,;"\r\n\t ').map("x{}".format)] * 2)), st.sampled_from(",;\t|"))
def test_what_is_written_reads_back(cells, delimiter):
    rows = [{"a": a, "b": b} for a, b in cells]
    assert parse(write(rows, delimiter=delimiter)) == rows
