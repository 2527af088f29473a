"""Finds scripts' syntax errors without running them. A process does it, since some texts take minutes to parse."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence

_CPU_SECONDS = 2
_MEMORY_BYTES = 64 * 1024 * 1024
_LINE = re.compile(r"<input>:(\d+)")


def syntax_errors(scripts: Sequence[str]) -> list[str | None]:
    """One for each script, in order, for as many as there was time to parse."""
    done = subprocess.run(
        [sys.executable, "-S", "-P", "-m", __name__],
        input=json.dumps(scripts).encode(),
        capture_output=True,
        env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    return [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]


def _syntax_error(code: str) -> str | None:
    import quickjs

    context = quickjs.Context()
    context.set_memory_limit(_MEMORY_BYTES)
    try:
        # All of it is parsed before the first statement ends it, so even code that closes the function is not run.
        context.eval(f"throw 0; (async function (data, context) {{{code}\n}})")
    except (quickjs.JSException, MemoryError, ValueError) as error:
        message, _, stack = str(error).partition("\n")
        if message.startswith("SyntaxError"):
            last = code.count("\n") + 1  # A missing bracket is noticed after it.
            return f"{message} (line {min(int(line[1]), last)})" if (line := _LINE.search(stack)) else message
    return None


if __name__ == "__main__":
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    for script in json.load(sys.stdin):
        print(json.dumps(_syntax_error(script)), flush=True)
