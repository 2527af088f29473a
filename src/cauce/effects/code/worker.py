"""A process that runs scripts, one at a time and each in a new QuickJS runtime, which has no way to do I/O.

It reads a request as one line of JSON and answers with one. Its arguments are the limits on seconds and on bytes.
"""

import json
import signal
import sys
from pathlib import Path

import quickjs

from cauce.effects.code.builtins.host import install

_HARNESS = Path(__file__).with_name("harness.js").read_text()


def run(request: str, memory_bytes: int) -> str:
    context = quickjs.Context()
    context.set_memory_limit(memory_bytes)
    try:
        install(context, code := json.loads(request)["code"])
        # No line break before the code, so that errors name its own lines.
        script = context.eval(f"(async function (data, context) {{{code}\n}})")
        outcome = context.eval(_HARNESS)(script, request)
        while context.execute_pending_job():
            pass
        return str(outcome())
    except (quickjs.JSException, MemoryError, ValueError) as error:
        message, _, stack = str(error).partition("\n")
        return json.dumps({"error": message, "stack": stack})


def main() -> None:
    seconds, memory_bytes = float(sys.argv[1]), int(sys.argv[2])
    for request in sys.stdin:
        # SIGPROF ends the process. QuickJS's own time limit is not checked inside long built-in functions.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        outcome = run(request, memory_bytes)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(outcome, flush=True)


if __name__ == "__main__":
    main()
