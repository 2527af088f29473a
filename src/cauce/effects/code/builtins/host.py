"""Installs the parts that a script names. All that it can call through them are pure functions of JSON."""

import json
from functools import cache
from importlib import import_module
from pathlib import Path

import quickjs

_PARTS = {"URL": "urls.js", "Locale": "locales.js", "Intl": "locales.js", "localeCompare": "collation.js"}
_FUNCTIONS = {"url": "urls", "format_date": "dates", "format_number": "numbers"}
_MAX_ARGUMENT_CHARS = 4 * 1024 * 1024
"""The limit on a script's memory does not cover what Python makes for it."""
_WRAPPER = """(host) => {
  const { parse, stringify } = JSON;
  return (name, ...values) => {
    const answer = parse(host(name, stringify(values)));
    if ("error" in answer) throw new RangeError(answer.error);
    return answer.value;
  };
}"""


def install(context: quickjs.Context, code: str) -> None:
    if parts := {file for word, file in _PARTS.items() if word in code}:
        # Every source has the same name in a stack, so these take the lines after the script's.
        below = "\n" * (code.count("\n") + 2)
        context.add_callable("host", _call)
        call = context.eval(f"{below}({_WRAPPER})(host)")
        context.eval("delete globalThis.host")
        for file in parts:
            context.eval(below + _source(file))(call)


@cache
def _source(file: str) -> str:
    return Path(__file__).with_name(file).read_text()


def _call(name: str, arguments: str) -> str:
    if len(arguments) > _MAX_ARGUMENT_CHARS:
        return json.dumps({"error": f"a URL or an option has more than {_MAX_ARGUMENT_CHARS:,} characters"})
    function = getattr(import_module(f"{__package__}.{_FUNCTIONS[name]}"), name)
    try:
        return json.dumps({"value": function(*json.loads(arguments))})
    except (ValueError, ArithmeticError, RuntimeError) as error:
        return json.dumps({"error": str(error)})
