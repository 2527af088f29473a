"""Whatever its config and its input, a pure node ends soon: with its result, or with the limit that it met."""

import random

import pytest

from cauce.workflow.confined import calls
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext
from tests.support.definitions import alone, node, problems, run_node

LIMITS = Limits(max_template_steps=20_000, max_check_seconds=0.1)
STEPS, SECONDS = "5 times the limit of 20,000 (CAUCE_MAX_TEMPLATE_STEPS)", "CAUCE_MAX_CHECK_SECONDS"
SLOW_PATTERN = "(a|b)*a(a|b){200}c"
LETTERS = "".join(random.Random(0).choices("ab", k=2_000_000))
COSTLY = "{{range(2000).map(i => i + 1).length}}"


def decision(operator, value="{{value}}", times=1):
    conditions = [{"field": "field", "operator": operator, "value": value}] * times
    return node("decision", conditions=conditions, match="any", truePath="a", falsePath="b")


def run(entry, limits=LIMITS, **data):
    return run_node(entry, data, StaticContext(data, limits=limits))


def holds(operator, field, value):
    return run(decision(operator), Limits(), field=field, value=value)["nextModule"] == ("a",)


REFUSED = {
    "slow search": (decision("regex", SLOW_PATTERN), {"field": LETTERS}, SECONDS),
    "slow pattern": (decision("regex"), {"field": "a", "value": r"(?i)[\pL\pN]" * 50_000}, SECONDS),
    "many quick searches": (decision("regex", SLOW_PATTERN, 2000), {"field": LETTERS[:2000]}, STEPS),
    "many confined searches": (decision("regex", "[ab]c", 2000), {"field": LETTERS}, STEPS),
    "many scans": (decision("contains", "abc", 2000), {"field": LETTERS}, STEPS),
    "many templates": (decision("equals", COSTLY, 100), {"field": 1}, STEPS),
    "mixed list": (decision("contains", "a"), {"field": [1] * 200_000}, STEPS),
    "long flag": (decision("contains"), {"field": [True] * 10_000, "value": LETTERS}, STEPS),
    "long number": (decision("contains"), {"field": [[1]] * 10_000, "value": ["9" * 4000]}, STEPS),
    "options": (decision("in"), {"field": "a", "value": "," * 1_000_000}, STEPS),
    "nested lists": (decision("equals"), {"field": [[]] * 100_000, "value": [[]] * 100_000}, STEPS),
    "headers": (node("respond", headers={f"h{n}": "{{text}}" for n in range(99)}), {"text": LETTERS}, STEPS),
    "header list": (node("respond", headers={"h": "{{many}}"}), {"many": [1] * 100_000}, STEPS),
    "query": (node("http", url="http://a.invalid", query={"a": "{{many}}"}), {"many": [1] * 100_001}, "100,000"),
    "query names": (node("http", url="http://a.invalid", query="{{q}}"), {"q": {LETTERS: [1] * 99}}, "4,000,000"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_costly_node_names_its_limit(case):
    entry, data, limit = REFUSED[case]
    with pytest.raises(NodeError) as refused:
        run(entry, **data)
    assert (refused.value.type, refused.value.retryable) == ("LIMIT_EXCEEDED", False)
    assert limit in refused.value.message


def test_ordinary_conditions_on_large_data_fit():
    assert holds("regex", LETTERS + " ñ@example.com", r"\pL@\w+\.(com|org)$")
    assert not holds("regex", LETTERS, r"[\w.]+@\w+")
    assert holds("contains", list(map(str, range(1_500_000))), "1499999")
    assert holds("in", 1_499_999.0, list(range(1_500_000)))
    assert holds("equals", [{"id": n} for n in range(50_000)], [{"id": str(n)} for n in range(50_000)])


def test_a_long_pattern_is_checked_and_searched_like_a_short_one():
    words = "|".join(f"word{n}x" for n in range(1000))
    assert [run(decision("regex", words), field=text)["nextModule"] for text in ("word999x", "x")] == [("a",), ("b",)]
    [(path, message)] = problems(alone(decision("regex", f"({words}")))
    assert path.endswith("conditions[0].value") and "missing )" in message
    with pytest.raises(NodeError, match=r"missing \)"):
        holds("regex", "a", f"({words}")


def test_a_confined_process_is_kept_and_replaced_when_it_dies():
    assert holds("regex", LETTERS, "[ab]{9}")
    first = calls._idle[-1].process
    assert holds("regex", LETTERS, "[ab]{9}")
    assert calls._idle[-1].process is first
    first.kill()
    first.wait()
    assert holds("regex", LETTERS, "[ab]{9}")
