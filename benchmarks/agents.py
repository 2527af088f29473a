"""The time that the engine adds to an agent's turn, and what a turn stores. Run it with `make bench-agents`."""

import argparse
import base64
from itertools import count, pairwise
from random import Random
from statistics import median, quantiles

from benchmarks.report import machine, table
from benchmarks.systems import Cauce, cauce_dev
from benchmarks.usage import stored_bytes, wal_bytes
from benchmarks.workloads import Workload
from tests.support.mock_api import MockApi, reply
from tests.support.providers import answer_of

LENGTHS = (10, 100)

_random = Random(0)
_sessions = count()


def _kilobyte() -> str:
    """Random, so that compression cannot hide a second copy."""
    return base64.b64encode(_random.randbytes(750)).decode()


def _agent(name: str, **config: str) -> Workload:
    tools = {"echo": {"nextModule": "echo"}}
    asking = {"credential": "model", "model": "m", "prompt": "{{text}}", "maxTurns": max(LENGTHS), "tools": tools}
    modules = {
        "agent": {"type": "agent", "config": asking | config},
        "echo": {"type": "transform", "config": {"output": "{{text}}"}},
    }
    return Workload(name, None, None, modules)


ALONE, IN_SESSION = _agent("alone"), _agent("in-session", session="{{session}}")


def one_run(cauce: Cauce, model: MockApi, turns: int) -> list[float]:
    """Seconds from each request to the next. The model's answers are made beforehand."""
    calling = [answer_of("openai", "m", "", [("echo", {"text": _kilobyte()})])[0] for _ in range(turns - 1)]
    _ask(cauce, model, ALONE, calling)
    assert len(model.requests) == turns
    return [later.at - earlier.at for earlier, later in pairwise(model.requests)]


def one_session(cauce: Cauce, model: MockApi, turns: int) -> list[float]:
    session = next(_sessions)
    for _ in range(turns):
        _ask(cauce, model, IN_SESSION, [], session)
    return []


def _ask(cauce: Cauce, model: MockApi, workload: Workload, calling: list[object], session: int = 0) -> None:
    model.requests.clear()
    model.route("/chat/completions", *map(reply, [*calling, answer_of("openai", "m", text := _kilobyte())[0]]))
    answer = cauce.cluster.http.post(cauce.url(workload), json={"text": _kilobyte(), "session": session})
    assert text in answer.text, answer.text


def _stored(cauce: Cauce) -> tuple[int, int]:
    cauce.catch_up()
    return wal_bytes(cauce.cluster.database_url), stored_bytes(cauce.cluster.database_url, "cauce_history")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2_000, help="for each row")
    total, rows = parser.parse_args().turns, []
    with MockApi() as model, cauce_dev([ALONE, IN_SESSION]) as cauce:
        credential = {"type": "llm", "baseUrl": model.url}
        cauce.cluster.http.put("/api/v1/credentials/model", json=credential).raise_for_status()
        for where, talk in (("one run", one_run), ("one session, a run each", one_session)):
            talk(cauce, model, min(LENGTHS))
            for turns in LENGTHS:
                before, times = _stored(cauce), max(1, total // turns)
                gaps_ms = [1000 * gap for _ in range(times) for gap in talk(cauce, model, turns)]
                added = (
                    [f"{ms:.1f}" for ms in (median(gaps_ms), quantiles(gaps_ms, n=100)[98])] if gaps_ms else ["", ""]
                )
                grown = (f"{(now - then) / times:,.0f}" for now, then in zip(_stored(cauce), before, strict=True))
                rows.append((f"{turns} in {where}", *added, *grown))
    print(machine(), end="\n\n")
    print(table(["Turns", "p50 ms a turn", "p99 ms", "Bytes of WAL", "Bytes of history"], rows))


if __name__ == "__main__":
    main()
