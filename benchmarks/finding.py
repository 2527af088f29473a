"""How long finding runs takes among a million.

    python -m benchmarks.finding [RUNS]

It starts its own `cauce dev`, and has real runs of each kind stored. SQL then copies their rows, each with an id, a
time and an order number of its own. Every question goes through REST.
"""

import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg

from tests.support.cluster import DevCluster
from tests.support.definitions import chain, node
from tests.support.local import wait_for
from tests.support.mock_api import MockApi, reply

WORKFLOWS = 10
FIRST_ORDER = 10_000_000
SPAN_MS = 10 * 24 * 3_600_000
REPEATS = 7

# Of 100 runs, 2 have failed and 3 wait. `orders` has every second run, and tags.
_COPY = """
CREATE TEMP TABLE copies AS
SELECT
    n, %(now_ms)s - %(span_ms)s + n * %(span_ms)s::bigint / %(runs)s AS at_ms, (%(first)s + n)::text AS number,
    'c-' || lpad(n::text, 8, '0') || md5(n::text) AS id,
    CASE WHEN n %% 2 = 0 THEN 'orders' ELSE 'other-' || n / 2 %% (%(workflows)s - 1) END AS workflow,
    CASE WHEN n / 2 %% 100 < 2 THEN 'fails' WHEN n / 2 %% 100 < 5 THEN 'waits' ELSE 'succeeds' END AS model
FROM generate_series(1::bigint, %(runs)s) n;

INSERT INTO cauce_history.runs
SELECT
    at_ms, at_ms + ended_ms - started_ms, resumable_until_ms, 1 + n * 4 / (%(runs)s + 1), c.id, c.workflow, status,
    error_type, parent, overlay(head PLACING number::bytea FROM position(%(first)s::text::bytea IN head)),
    attempts, pool
FROM copies c JOIN cauce_history.runs r ON r.id = c.model ORDER BY n;

INSERT INTO cauce_history.segments
SELECT first_step, last_step, open, c.id, contents, attempts, pool
FROM copies c JOIN cauce_history.segments s ON s.run = c.model ORDER BY n;

INSERT INTO cauce_history.tags
SELECT at_ms, id, name, value FROM copies, LATERAL (VALUES ('order', number), ('region', 'r' || n %% 3)) t (name, value)
WHERE workflow = 'orders' ORDER BY n;

INSERT INTO cauce_history.failures
SELECT
    at_ms, at_ms + ended_ms - started_ms, 1 + n * 4 / (%(runs)s + 1), http_status, c.id, left(md5(c.workflow), 12),
    c.workflow, node, error_type, child, message
FROM copies c JOIN cauce_history.failures f ON f.run = c.model ORDER BY n;
"""


def store_models(cluster: DevCluster, api: MockApi) -> None:
    steps = [node("transform", output={"n": "{{order.id + 1}}", "order": "{{order}}"})] * 9
    last = {
        "succeeds": node("end"),
        "waits": node("delay", duration="1h"),
        "fails": node("http", url=api.route("/", reply(status=503)), retries=0),
    }
    lines = [{"sku": f"S-{n}", "quantity": n} for n in range(3)]
    data = {"order": {"id": FIRST_ORDER, "lines": lines}, "customer": {"email": "ada@example.com", "country": "ES"}}
    for model, ending in last.items():
        name = cluster.deploy(chain(*steps, ending))
        cluster.http.post(f"/api/v1/workflows/{name}/runs", json={"input": data, "workflowId": model})
        cluster.wait_for_run(model, {"success", "error", "waiting"})


def fill(cluster: DevCluster, runs: int) -> None:
    values = {"runs": runs, "workflows": WORKFLOWS, "first": FIRST_ORDER, "span_ms": SPAN_MS}
    with psycopg.connect(cluster.database_url, autocommit=True, cursor_factory=psycopg.ClientCursor) as database:
        database.execute(_COPY, values | {"now_ms": int(time.time() * 1000)})
        database.execute("VACUUM ANALYZE")


def questions(runs: int) -> list[tuple[str, dict[str, Any]]]:
    oldest, of_other = str(FIRST_ORDER + 2), str(FIRST_ORDER + 1)
    day = [(datetime.now(UTC) - timedelta(days=days)).isoformat() for days in (8, 7)]
    lists: list[dict[str, Any]] = [
        {},
        {"tag": f"order:{oldest}"},
        {"tag": "region:r1"},
        {"tag": "region:r1", "status": "error"},
        {"workflow": "orders", "status": "waiting"},
        {"workflow": "orders", "version": 1},
        {"workflow": "orders", "waitingAt": "n10"},
        {"workflow": "orders", "since": day[0], "until": day[1]},
        {"trigger": "api"},
        {"trigger": "schedule"},
        {"failedAt": "n10", "httpStatus": 503},
        {"httpStatus": 404},
        {"errorText": "answered 503"},
        {"errorText": "never said"},
        {"workflow": "other-0", "search": of_other},
        {"workflow": "orders", "search": "nobody@example.com"},
        {"search": "nobody@example.com"},
        {"search": oldest},
    ]
    counts: list[dict[str, Any]] = [{"status": "error"}, {"workflow": "orders"}, {"upTo": runs * 2}]
    return [
        *(("/runs", query | {"pageSize": 50}) for query in lists),
        *(("/run-count", query) for query in counts),
        ("/failures", {}),
    ]


def measure(cluster: DevCluster, route: str, query: dict[str, Any]) -> str:
    times_ms = []
    for _ in range(REPEATS):
        began_s = time.perf_counter()
        answer = cluster.http.get(f"/api/v1{route}", params=query).raise_for_status().json()
        times_ms.append((time.perf_counter() - began_s) * 1000)
    found = f"{answer['count']:,}" if "count" in answer else str(len(answer.get("runs") or answer.get("causes", ())))
    if reached := answer.get("searchedBackTo"):
        share = (datetime.now(UTC) - datetime.fromisoformat(reached)) / timedelta(milliseconds=SPAN_MS)
        found += f", after looking at {share:.0%}"
    asked = "&".join(f"{key}={str(value)[:20]}" for key, value in query.items() if key != "pageSize")
    return f"{statistics.median(times_ms):7.0f} ms {max(times_ms):7.0f} ms  {route}?{asked}: {found}"


def main(runs: int) -> None:
    with MockApi() as api, DevCluster() as cluster:
        store_models(cluster, api)
        fill(cluster, runs)
        wait_for(lambda: cluster.http.get("/api/v1/runs").is_success)
        print(f"{runs:,} runs\n    median    slowest")
        for route, query in questions(runs):
            print(measure(cluster, route, query), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
