import pytest

from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from tests.support.templates import evaluate, failure, render

DATA = {"text": "a" * 1_000_000, "rows": [{"id": n} for n in range(30_000)]}
DATA |= {"keyed": {"a" * 1_000_000: 1}, "twin": {"a" * 1_000_000: 1}}
DOUBLED = "range(60).reduce(x => [x, x], 1)"
STEPS, BYTES, DEPTH, DIGITS = (
    "CAUCE_MAX_TEMPLATE_STEPS",
    "CAUCE_MAX_PAYLOAD_BYTES",
    "CAUCE_MAX_JSON_DEPTH",
    "4,299 digits",
)

REFUSED = {
    "rows.map(a => rows.map(b => 1))": STEPS,
    "rows.map(a => rows.includes(1))": STEPS,
    "rows.map(a => text.toUpperCase().length)": STEPS,
    "rows.map(a => (text + text).length)": STEPS,
    "rows.map(a => now('Europe/Madrid'))": STEPS,
    "rows.map(a => 7 ** 5000 % 3)": STEPS,
    "range(999).map(a => Object.hasOwn(keyed, text))": STEPS,
    "range(999).map(a => ({[text]: 1}).a ?? 0)": STEPS,
    "range(999).map(a => ({...keyed}).a ?? 0)": STEPS,
    "range(999).map(a => Object.assign(keyed).a ?? 0)": STEPS,
    "range(999).map(a => keyed == twin)": STEPS,
    "range(999).map(a => Object.fromEntries([[text, 1]]).a ?? 0)": STEPS,
    f"text.slice(0, 8000).match(/^(?:{'|'.join(['(a)'] * 450)})*$/)": STEPS,
    "range(1e12)": STEPS,
    "text.replace(/a/g, 'b')": STEPS,
    "range(60).reduce(x => [...x, ...x], [1])": STEPS,
    f"{DOUBLED} == {DOUBLED}": STEPS,
    f"{DOUBLED}.flat(99)": STEPS,
    "'a'.repeat(1e12)": BYTES,
    "'a'.padStart(1e12)": BYTES,
    "text.replaceAll('a', text)": BYTES,
    "range(99).join(text)": BYTES,
    "range(60).reduce(x => x + x, 'a')": BYTES,
    "range(99).map(n => text)": BYTES,
    "range(99).map(n => rows).reverse().slice(1).chunk(90)": BYTES,
    DOUBLED: BYTES,
    f"'' + {DOUBLED}": BYTES,
    f"JSON.stringify({DOUBLED})": BYTES,
    f"Object.entries({{a: {DOUBLED}}})[0]": BYTES,
    f"[{DOUBLED}].groupBy(x => 1)": BYTES,
    f"[{DOUBLED}].unique()": BYTES,
    "range(5000).reduce(x => [x], 1)": DEPTH,
    "range(5000).reduce(x => [x], 1) == range(5000).reduce(x => [x], 1)": DEPTH,
    "JSON.parse('['.repeat(5000))": DEPTH,
    "9 ** 9 ** 9": DIGITS,
    "range(99).reduce(x => x * x, 3)": DIGITS,
}


@pytest.mark.parametrize("expression", REFUSED, ids=lambda expression: expression[:70])
def test_a_runaway_expression_names_its_limit(expression):
    error = failure(expression, DATA)
    assert error.type == "LIMIT_EXCEEDED"
    assert REFUSED[expression] in error.message


@pytest.mark.parametrize("source", [["{{_input}}"] * 99, ["-{{text}}"] * 99, "{{text}}" * 99], ids=range(3))
def test_many_copies_of_the_input_are_refused(source):
    with pytest.raises(NodeError, match=BYTES):
        render(source, DATA)


def test_ordinary_work_on_large_data_fits():
    assert evaluate("rows.map(row => row.id)", DATA) == list(range(30_000))
    assert evaluate("rows.filter(row => row.id > 9).length", DATA) == 29_990
    assert evaluate("base64Decode(base64Encode(text)) == text", DATA) is True
    assert evaluate("rows.slice(0, 10000).map(row => String(row.id)).length", DATA) == 10_000


def test_the_budget_is_a_setting_and_each_render_has_its_own():
    limits = Limits(max_template_steps=100)
    for _ in range(20):
        assert evaluate("range(9).map(n => n).length", limits=limits) == 9
    assert f"100 ({STEPS})" in failure("range(99).map(n => n)", limits=limits).message
    with pytest.raises(NodeError, match=STEPS):
        render("{{1}}" * 101, limits=limits)
