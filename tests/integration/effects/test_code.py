import asyncio
from contextlib import suppress

import psutil
import pytest

from cauce.workflow.limits import MIB, Limits
from cauce.workflow.templates import StaticContext
from tests.support.effects import open_nodes
from tests.support.local import until


def workers():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "cauce.effects.code.worker" in child.cmdline():
                found.append(child)
    return found


async def test_values_cross_exactly(nodes):
    data = {"big": 2**70, "small": 7, "real": 1e300, "text": "ñ\0\u2028😀 {{x}}\n"}
    code = "console.log(data); return [data, data.big + 1n, typeof data.small, await new Date(0), '{{x}}'] // end"
    assert await nodes.output("code", data, code=code) == [
        data,
        2**70 + 1,
        "number",
        "1970-01-01T00:00:00.000Z",
        "{{x}}",
    ]
    assert await nodes.output("code", code="return null") is None


async def test_nothing_is_returned_as_an_empty_object(nodes):
    code = (
        "const s = new Set([1, 2n]); return [new Map([['a', s], [1, s], ['__proto__', 0]]), new TypeError('no'), /a/g]"
    )
    error = {"name": "TypeError", "message": "no"}
    assert await nodes.output("code", code=code) == [{"a": [1, 2], "1": [1, 2], "__proto__": 0}, error, "/a/g"]
    for value, cause in {
        "[1].map(async n => n)": "await it",
        "new Map().keys()": "iterator",
        "new WeakMap()": "WeakMap",
        "new Map([[{}, 1]])": "keys",
        "new Map([[1, 1], ['1', 2]])": "keys",
        "(s => s.add(s))(new Set())": "circular",
    }.items():
        assert cause in (await nodes.failure("code", code=f"return {{value: {value}}}")).message


# The texts are those that Node.js gives.
AS_IN_A_BROWSER = {
    "at.toLocaleDateString('en-CA', {timeZone: 'Asia/Tokyo'})": "2026-05-12",
    "at.toLocaleString('de-DE', {timeZone: 'Europe/Berlin'})": "12.5.2026, 01:30:00",
    "at.toLocaleDateString('es', {weekday: 'long', day: 'numeric', month: 'long'})": "lunes, 11 de mayo",
    "at.toLocaleString('en-US', {dateStyle: 'long', timeStyle: 'short'})": "May 11, 2026 at 11:30 PM",
    "at.toLocaleTimeString([], {hour: '2-digit', minute: '2-digit', timeZone: 'Asia/Tokyo'})": "08:30 AM",
    "at.toLocaleTimeString('en-US', {hour12: false})": "23:30:00",
    "[at].map(Intl.DateTimeFormat('en-GB').format)": ["11/05/2026"],
    "(-1234.505).toLocaleString('de-DE', {style: 'currency', currency: 'EUR'})": "-1.234,51\xa0€",
    "(1234.5).toLocaleString('en-US', {style: 'currency', currency: 'JPY'})": "¥1,235",
    "new Intl.NumberFormat('en', {style: 'percent', maximumFractionDigits: 1}).format(0.1234)": "12.3%",
    "[10n ** 20n + 1n].toLocaleString('en')": "100,000,000,000,000,000,001",
    "['b', 'Á', 'a', 'C'].sort((a, b) => a.localeCompare(b))": ["a", "Á", "b", "C"],
    "['ña', 'n10', 'nz', 'n9'].sort((a, b) => a.localeCompare(b, 'es', {numeric: true}))": ["n9", "n10", "nz", "ña"],
    "'É'.localeCompare('e', undefined, {sensitivity: 'base'})": 0,
    "new URL('../c d?x=1', 'https://Straße.example:443/a/b/')": "https://xn--strae-oqa.example/a/c%20d?x=1",
    "[...new URL('http://a.test/?q=a+b%26&e=%E9&q').searchParams]": [["q", "a b&"], ["e", "\ufffd"], ["q", ""]],
    "(u => (u.searchParams.set('q', 'é ~'), u.port = 81, u.href))(new URL('http://a.test/?q=1&q=2#h'))": (
        "http://a.test:81/?q=%C3%A9+%7E#h"
    ),
    "(u => (u.searchParams, u.search = 'b=2', u.searchParams.get('b')))(new URL('http://a.test/?b=1'))": "2",
    "[`${new URLSearchParams({a: 1, b: 'x y'})}`, URL.canParse('nope')]": ["a=1&b=x+y", False],
}


async def test_locales_and_urls(nodes):
    for expression, value in AS_IN_A_BROWSER.items():
        code = f"const at = new Date('2026-05-11T23:30Z'); return {expression}"
        assert await nodes.output("code", code=code) == value, expression


async def test_what_a_locale_cannot_do_throws_at_the_script_s_line(nodes):
    for expression, cause in {
        "new Date().toLocaleString('en', {timeZone: 'Mars/Base'})": "unknown timeZone",
        "new Date().toLocaleString('en', {timeZoneName: 'long'})": "timeZoneName",
        "new Date().toLocaleString('en-u-ca-hebrew')": "no extension",
        "new Date(8e15).toLocaleString('en')": "1583 to 9999",
        "(1).toLocaleString('en', {notation: 'compact'})": "notation",
        "(1).toLocaleString('en', {style: 'currency', currency: '}{'})": "a code such as EUR",
        "'ä'.localeCompare('z', 'sv')": "locale sv",
        "'i'.toLocaleUpperCase('tr')": "locale tr",
        "new URL('nope')": "TypeError: Invalid URL",
    }.items():
        error = await nodes.failure("code", code=f"\nreturn {expression}\n")
        assert (cause in error.message, error.details) == (True, {"line": 2}), error.message


async def test_the_context(nodes):
    context = StaticContext(nodeLabels={"a": "First"}, memoryVariables={"n": 1})
    output = await nodes.output("code", context=context, code="return context")
    assert output == {
        "workflowId": context.workflowId,
        "steps": [],
        "nodeLabels": {"a": "First"},
        "memoryVariables": {"n": 1},
    }


async def test_a_script_has_no_host_and_no_memory_of_the_last(nodes, monkeypatch):
    monkeypatch.setenv("CAUCE_CREDENTIAL_KEYS", "private")
    await nodes.output("code", code="globalThis.left = 1; Array.prototype.left = 1; return 1")
    code = "return [typeof left, typeof [].left, typeof require, typeof process, typeof fetch, typeof std, typeof os]"
    assert set(await nodes.output("code", code=code)) == {"undefined"}
    assert (await nodes.failure("code", code="return import('os')")).type == "CODE_ERROR"
    (worker,) = workers()
    assert "CAUCE_CREDENTIAL_KEYS" not in worker.environ()


async def test_errors_name_their_cause_and_line(nodes):
    for code, message in {
        "const a = 1;\n\nreturn data.x.y": "TypeError: cannot read property 'y' of undefined (line 3)",
        "let a;\nthrow new Error('no stock')": "Error: no stock (line 2)",
        "\nreturn data. +1": "SyntaxError: expecting field name (line 2)",
        "\nJSON.parse('{')": "(line 2)",
        "if (data) {": "(line 1)",
        "throw {reason: 1}": '{"reason":1}',
        "const f = () => f() + 1; return f()": "stack size exceeded (line 1)",
        "data.self = data; return data": "circular reference",
        "await new Promise(() => {})": "never settles",
    }.items():
        error = await nodes.failure("code", {}, code=code)
        assert (error.type, error.retryable) == ("CODE_ERROR", False)
        assert error.message.endswith(message)
    assert (await nodes.failure("code", code="data")).type == "EMPTY_RETURN_DATA"


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        ({"max_code_seconds": 0.2}, "while (true) {}"),
        ({"max_code_seconds": 0.2}, "return /(a+)+$/.test('a'.repeat(60) + 'b')"),
        ({"max_code_memory_bytes": 8 * MIB}, "const all = []; while (true) all.push({n: all.length})"),
        ({"max_code_memory_bytes": 8 * MIB}, "return new Uint8Array(1e8).length"),
        ({"max_code_memory_bytes": 8 * MIB}, "while (true) globalThis.all = {rest: globalThis.all}"),
        ({"max_payload_bytes": 10_000}, "return 'a'.repeat(1e6)"),
        ({"max_json_depth": 20}, "let a = []; for (let i = 0; i < 50; i++) a = [a]; return a"),
    ],
)
async def test_a_limit_fails_that_script_alone(limits, code):
    async with open_nodes(Limits(**limits)) as nodes:
        error = await nodes.failure("code", code=code)
        assert error.type == "LIMIT_EXCEEDED" and f"CAUCE_{next(iter(limits)).upper()}" in error.message
        assert await nodes.output("code", code="return 1") == 1


async def test_a_timeout_kills_the_worker():
    async with open_nodes(Limits(max_code_seconds=600)) as nodes:
        assert (await nodes.failure("code", code="while (true) {}", timeout_ms=200)).type == "TIMEOUT"
        await until(lambda: not workers())


async def test_workers_are_few_and_end_with_the_runner():
    async with open_nodes() as nodes:
        outputs = await asyncio.gather(*(nodes.output("code", n, code="return data * 2") for n in range(20)))
        assert outputs == list(range(0, 40, 2))
        assert len(workers()) <= 4
    await until(lambda: not workers())
