from random import Random

import pytest

from cauce.workflow.limits import Limits
from cauce.workflow.templates import (
    References,
    StaticContext,
    TemplateSyntaxError,
    compile_path,
    compile_template,
    preview,
)
from cauce.workflow.values import MISSING
from tests.support.templates import assert_same, evaluate, failure, render

RUN = {
    "outputs": {"http_2": {"a": 1}, "2fa-check": {"n": 5}},
    "nodeLabels": {"http_2": "Señal de ऑर्डर", "2fa-check": "Paid?", "later": "Later"},
    "memoryVariables": {"count": 3, "other": 4},
    "declared_variables": ["count"],
    "env": {"API": "x", "ODD": "a\udcff"},
    "request": {"headers": {"x-id": "7"}},
    "iteration": (2, "item"),
}
DATA = {
    "count": 0,
    "other": 0,
    "steps": 0,
    "_item": 0,
    "_id": 1,
    "año": 2,
    "now": 3,
    "Date": "2026-05",
    "new": {"a": 1},
}
READS = {
    "steps.http_2.a": 1,
    "steps.2fa-check.n-1": 4,
    "steps['http' + '_2'].a": 1,
    "Object.keys(steps)": ["http_2", "2fa-check"],
    "@Señal_de_ऑर्डर.a": 1,
    "@'Paid?'.n": 5,
    "[count, other, var.other, _input.count]": [3, 0, 4, 0],
    "[_item, _index, _id, año]": ["item", 2, 1, 2],
    "[_env.API, _env.ODD]": ["x", "a?"],
    "_request.headers['x-id']": "7",
    "_run.scheduledAt": None,
    "[now, Date.slice(0, 4), new.a]": [3, "2026", 1],
}
SYNTAX_ERRORS = {
    "{{a": "not closed with }}",
    "{{}}": "expected a value",
    "{{a b}}": "found 'b'",
    "{{'a}}": "not closed with '",
    "{{a = 1}}": "compare with ==",
    "{{a | upper}}": "no filters",
    "{{\u201ca\u201d}}": "straight quotes",
    "{{'\\ud800'}}": "no whole character",
    "{{1e999}}": "too large",
    "{{uid()}}": "did you mean uuid?",
    "{{Math.flor(1)}}": "did you mean Math.floor?",
    "{{round(1)}}": "did you mean Math.round?",
    "{{a.toUppercase()}}": "did you mean toUpperCase?",
    "{{trim(a)}}": "value.trim()",
    "{{a['con' + 'structor']()}}": "by its name",
    "{{md5()}}": "expected md5(text, encoding?)",
    "{{a.map(1)}}": "takes an arrow function",
    "{{x => x}}": "can only be passed",
    "{{[/a/]}}": "can only be used",
    "{{/(?=a)/.test(a)}}": "bad regular expression",
    "{{raw(a) + 1}}": "whole expression",
    "{{" + "(" * 500 + "1" + ")" * 500 + "}}": "more than 64 deep",
    "{{a" + ".b" * 5000 + "}}": "more than 64 deep",
    "{{" + "`${" * 500: "more than 64 deep",
}


@pytest.mark.parametrize("expression", READS)
def test_roots(expression):
    assert_same(evaluate(expression, DATA, **RUN), READS[expression])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("steps.later", "steps.later is missing: the finished nodes are http_2, 2fa-check"),
        ("@Later", "@Later is missing: the finished nodes are"),
        ("var.nope", "the variables are count, other"),
        ("_env.NOPE", "_env has the keys API"),
    ],
)
def test_a_missing_root_says_what_exists(expression, message):
    assert message in failure(expression, **RUN).message


@pytest.mark.parametrize("text", SYNTAX_ERRORS, ids=lambda text: text[:30])
def test_syntax_errors_say_what_and_where(text):
    with pytest.raises(TemplateSyntaxError) as caught:
        compile_template({"a": ["fine", text]})
    assert SYNTAX_ERRORS[text] in caught.value.message
    assert caught.value.path == ("a", 1)


def test_only_a_whole_template_keeps_its_type():
    source = [" {{n}}\n", "{{n}}{{n}}", "n={{n}} }}", {"k{{n}}": "{{text}}"}, '{"a":{{n}}}']
    assert_same(render(source, {"n": 1, "text": "{{n}}"}), [1, "11", "n=1 }}", {"k1": "{{n}}"}, '{"a":1}'])


def test_nothing_is_copied_that_need_not_be():
    data, source = {"a": [1]}, {"fixed": {"b": [2]}, "all": "{{_input}}"}
    result = render(source, data)
    assert result["all"] is data
    assert result["fixed"] is source["fixed"]
    assert source["all"] == "{{_input}}"
    assert compile_template(source["fixed"]).is_constant
    assert not compile_template(source).is_constant


def test_only_the_named_node_is_fetched_and_an_interruption_passes():
    class NotLoaded(BaseException):
        pass

    class Lazy(StaticContext):
        def output_of(self, node_id):
            raise NotLoaded(node_id)

    with pytest.raises(NotLoaded, match=r"^b$"):
        compile_template("{{[1].map(x => steps.b.c ?? 0)}}").render(Lazy(outputs={"a": 1, "b": 2}))


def test_randomness_comes_from_the_context():
    first, again, other = (evaluate("[uuid(), uuid(), Math.random()]", random=Random(seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert first[0] != first[1]


def test_references():
    template = compile_template(["{{steps.a-1.x + @B.y + var.c}}", "{{rows.map(row => row.z + d + _index)}}"])
    assert template.references == References(
        {"a-1"}, {"B"}, {"c"}, {"rows", "d"}, reads_variables=True, roots={"_index"}
    )
    whole = References(reads_variables=True, reads_any_node=True, roots={"var", "steps"})
    assert compile_template("{{[var, steps]}}").references == whole
    assert compile_template("{{[_env.A, _env?.['B'].length]}}").references == References(env={"A", "B"})
    assert compile_template("{{[_env[key], _env.A]}}").references == References(
        names={"key"}, env={"A"}, roots={"_env"}
    )


def test_parts():
    before, value, between, raw = compile_template("a '{{n + 1}}' {{raw(n)}}").parts
    assert (before, between, value.is_raw, raw.is_raw) == ("a '", "' ", False, True)
    assert value.render(StaticContext({"n": 1})) == 2


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("first name", "Ana"),
        ("a.x-y[0]", None),
        ("a.x-y.1", 2),
        ('["b.c"]', 3),
        ("a?.x-y.length", 2),
        ("steps.2fa-check.n", 5),
        ("@Paid?", {"n": 5}),
        ("{{a['x-y'][1] + 1}}", 3),
        ("a.nope.deeper", MISSING),
        ("{{nope}}", MISSING),
    ],
)
def test_paths(path, expected):
    data = {"first name": "Ana", "a": {"x-y": [None, 2]}, "b.c": 3}
    assert compile_path(path).probe(StaticContext(data, **RUN)) == expected


@pytest.mark.parametrize("path", ["", "a..b", "a[", "a[b]"])
def test_bad_paths(path):
    with pytest.raises(TemplateSyntaxError, match="expected a path"):
        compile_path(path)


def test_preview():
    assert preview("{{a + @My_node + v}}", {"a": 1}, {"n": 2}, {"n": "My node"}, {"v": 3}, Limits()) == 6
