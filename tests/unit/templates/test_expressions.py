import pytest

from tests.support.templates import assert_same, evaluate, failure

DATA = {
    "n": 7,
    "big": 2**53 + 1,
    "whole": 2.0,
    "none": None,
    "text": "añ😀",
    "list": [3, 1, 2],
    "user": {"name": "Ana"},
}

NUMBERS = {
    "n": 7,
    "6 / 2": 3,
    "7 / 2": 3.5,
    "2.5 * 2": 5,
    "big + 1": 2**53 + 2,
    "big * whole": 2**54 + 2,
    "big * 3 / 3": 2**53 + 1,
    "2 ** 53 + 1": 2**53 + 1,
    "2 ** 3 ** 2": 512,
    "2 ** -1": 0.5,
    "-7 % 3": -1,
    "1 + 2 * 3 - 4": 3,
    "10 - 2 - 3": 5,
    "n-1": 6,
    "n / 7 / 1": 1,
    "'9007199254740993' * 1": 2**53 + 1,
    "+'9007199254740993.00'": 2**53 + 1,
    "0xff + 1_000 + .5 + 1e2": 1355.5,
    "Math.round(big)": 2**53 + 1,
    "[Math.round(2.5), Math.round(-2.5), Math.round(-2.6)]": [3, -2, -3],
    "(-0.001).toFixed(2)": "0.00",
    "[parseInt('0x1f'), parseInt('0x1f', 10), parseInt('010')]": [31, 0, 10],
    "'1.10'.toFixed(1)": "1.1",
    "[parseInt('-0x1F', 16), parseFloat('1.5 kg'), Number(true), (-5).toString(2)]": [-31, 1.5, 1, "-101"],
}
LOGIC = {
    "[1 == '1', 1 === '1', '1' == '1.0', 1 == true, 0 == '', whole === 2]": [True, False, False, False, False, True],
    "[list == [3, 1, 2], [1] == [true], {a: 1, b: 2} === {b: 2, a: 1}]": [True, False, True],
    "['a' < 'b', '10' < '9', 2 <= '2', none < 1]": [True, False, True, False],
    "[![], !{}, !0, !'', !none]": [False, False, True, True, True],
    "[0 ?? 1, 0 || 1, 0 && 1, none ?? 1]": [0, 1, 0, 1],
    "true || 1 / 0": True,
    "n > 9 ? 'a' : n > 5 ? 'b' : 'c'": "b",
    "n ?.5 : 1": 0.5,
    "['name' in user, 'age' in user]": [True, False],
    "[typeof n, typeof text, typeof list, typeof nope]": ["number", "string", "object", "undefined"],
}
MISSING_VALUES = {
    "nope.a[0].b ?? 1": 1,
    "none.a ?? 1": 1,
    "list[9] ?? list[-1] ?? 1": 1,
    "user[nope] ?? 1": 1,
    "nope.trim() ?? 1": 1,
    "[nope == null, nope === null, nope === undefined, user?.age === undefined]": [True, False, True, True],
    "[nope?.a.b, none?.trim(), user?.['name'], steps?.a]": [None, None, "Ana", None],
    "list.find(x => x > 9)": None,
    "[user, {}].filter(x => x.name).length": 1,
}
TEXT = {
    "'n' + 1 + none + whole + list": "n12[3,1,2]",
    "`${n} and ${ {a: `${n + 1}`}.a }`": "7 and 8",
    r"'\n\u00f1\ud83d\ude00\u{1F600}\x41\''": "\nñ😀😀A'",
    "'}}'": "}}",
    "[text.length, text[2], text.slice(-1), text.split('')]": [3, "😀", "😀", ["a", "ñ", "😀"]],
    "['abc'.substring(2, 0), 'abc'.charAt(5), n.padStart(4, 'ab')]": ["ab", "", "aba7"],
    "'a.a'.replace('a', '$&')": "$&.a",
    "'ab'.replace(/$/g, '!')": "ab!",
    "'a b'.replace(/\\w/g, c => c.toUpperCase())": "A B",
    "'ab'.replace(/(?<x>a)(c)?/, '[$<x>$2$&$$$3]')": "[aa$$3]b",
    "['a/b'.split(/[/]/), 'ab'.split(/(?:)/), 'a'.match(/b/)]": [["a", "b"], ["a", "b"], None],
    "RegExp('^' + user.name, 'i').test('ANA')": True,
    "JSON.stringify([1], null, 2)": "[\n  1\n]",
}
COLLECTIONS = {
    "{a: {b: 1}}": {"a": {"b": 1}},
    "{n, [user.name]: 1, 'a b': 2, 3: 4, ...(n > 9 && {c: 1}),}": {"n": 7, "Ana": 1, "a b": 2, "3": 4},
    "list.0 + list['1']": 4,
    "[list.sort((a, b) => b - a), list]": [[3, 2, 1], [3, 1, 2]],
    "list.map((n, i) => list.filter(m => m < n).length + i)": [2, 1, 3],
    "list.map(n => list.map(n => n).length + n)": [6, 4, 5],
    "list.map(steps => steps.a ?? 0)": [0, 0, 0],
    "Object.entries(user).map(([key, value]) => key + value)": ["nameAna"],
    "['1', '', '2'].filter(Boolean).map(Number)": [1, 2],
    "[1, true, '1', whole, 2].unique()": [1, True, "1", 2.0],
    "[[1].includes(true), [user].indexOf({name: 'Ana'})]": [False, 0],
    "[[1, [2, [3]]].flat(9), list.flatMap(x => [x, x]).length, [1].concat([2], 3)]": [[1, 2, 3], 6, [1, 2, 3]],
    "list.reduce((a, b) => a * b)": 6,
}
DATES = {
    "dateAdd('2026-03-28T12:00', 1, 'day', 'Europe/Madrid')": "2026-03-29T12:00:00.000+02:00",
    "dateAdd('2026-03-28T12:00', 24, 'hours', 'Europe/Madrid')": "2026-03-29T13:00:00.000+02:00",
    "toZone('2026-03-29T02:30', 'europe/madrid')": "2026-03-29T03:30:00.000+02:00",
    "['days', 'hours'].map(unit => dateDiff('2026-03-30', '2026-03-29', unit, 'Europe/Madrid'))": [1, 23],
    "[dateDiff('2026-05-10', '2000-05-11', 'years'), dateDiff('2026-01-01', '2026-03-15', 'months')]": [25, -2],
    "['year', 'week', 'hour'].map(unit => startOf('2026-05-14T09:30Z', unit).slice(0, 16))": [
        "2026-01-01T00:00",
        "2026-05-11T00:00",
        "2026-05-14T09:00",
    ],
    "formatDate(0, 'ddd h:mm A Z', 'Asia/Kolkata')": "Thu 5:30 AM +05:30",
    "Date('Mon, 11 May 2026 09:30:00 GMT')": "2026-05-11T09:30:00.000Z",
}
AS_IN_JAVASCRIPT = {
    "[0.000001, -0.0000015, 1e-7, 1.5e20, 1e21].join(' ')": "0.000001 -0.0000015 1e-7 150000000000000000000 1e+21",
    r"['\ufeff\xa0a '.trim(), '\x1fa'.trimStart().length]": ["a", 2],
    r"[/a: (.*)/.test('a: '), 'a: 7\r\nb'.match(/a: (.*)/)[1], 'a\rb'.match(/a.b/s)[0]]": [True, "7", "a\rb"],
    r"'a: 7\r\nb: 8\r\n'.replace(/^\w: (?<n>.+)$/gm, '$<n>')": "7\r\n8\r\n",
    r"'a\r\nb'.match(/^a\s+b$/m)": ["a\r\nb"],
    r"'año'.normalize('NFD').replace(/[\u0300-\u036f]/g, '')": "ano",
    r"[/^\ud83d\ude00\u{1F600}$/u.test('😀😀'), /\\u0041[.]\./.test('\\u0041..'), /a[^]b/.test('a\nb')]": [True] * 3,
    "JSON.stringify([1].map(x => ({a: x > 1 ? x : undefined, b: null, c: [undefined]})))": '[{"b":null,"c":[null]}]',
}
VALUES = NUMBERS | LOGIC | MISSING_VALUES | TEXT | COLLECTIONS | DATES | AS_IN_JAVASCRIPT

FAILURES = {
    "user.age": "user.age is missing: user has the keys name",
    "user.home.city": "user.home is missing: user has the keys name",
    "nope + 1": "nope is missing: the input has the keys n, big,",
    "[nope]": "nope is missing",
    "{a: nope}": "nope is missing",
    "'a' + nope": "nope is missing",
    "md5(nope)": "nope is missing",
    "none.a": "none is null",
    "list[3]": "list is a list of length 3",
    "[user].map(x => x.age)": "x.age is missing: x has the keys name",
    "list.find(x => x > 9).a": "list.find(x => x > 9) is null",
    "text.__class__": "is missing",
    "user.constructor": "is missing",
    "list.map": "is missing",
    "n % 0": "divide by zero",
    "1e308 * 10": "too large",
    "10 ** 400 / 3": "too large",
    "(-8) ** 0.5": "no fractional power",
    "Math.sqrt(-1)": "no finite result",
    "Number('Infinity')": "expected a number",
    "none + 1": "expected a number, found null",
    "n < 'x'": "cannot order a number against text",
    "n.trim()": "n is a number, which has no method trim",
    "[1, 'a'].sort()": "mixture",
    "[...user]": "expected a list after ...",
    "Math.max(...[])": "expected Math.max(number, ...others)",
    "JSON.parse('{')": "JSON.parse",
    "JSON.parse('\"\\\\ud800\"')": "JSON.parse",
    "atob('/w==')": "UTF-8",
    "now('Europe/Madird')": "did you mean Europe/Madrid?",
    "Date('soon')": "expected a date",
    "dateAdd(0, 9000, 'years')": "outside the years",
}


@pytest.mark.parametrize("expression", VALUES)
def test_value(expression):
    assert_same(evaluate(expression, DATA), VALUES[expression])


@pytest.mark.parametrize("expression", FAILURES)
def test_failure(expression):
    error = failure(expression, DATA)
    assert (error.type, error.retryable) == ("TEMPLATE_ERROR", False)
    assert FAILURES[expression] in error.message
