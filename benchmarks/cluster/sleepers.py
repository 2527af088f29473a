"""Very many runs that wait: what they cost the engine while they sleep, and how they wake."""

import asyncio
import base64
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from random import Random

import msgspec

from benchmarks.cluster import evidence
from benchmarks.cluster.failover import PROBE, run_on
from benchmarks.cluster.process import Process
from benchmarks.cluster.report import Report
from benchmarks.cluster.rig import Cluster
from benchmarks.cluster.workflows import chain
from cauce.engine_client.api import Overloaded
from cauce.logstream.records import Reply
from cauce.records.commands import AwaitRun, StartRun, Until
from cauce.records.replies import RunAccepted
from cauce.records.routing import new_run_id, new_run_id_on, partition_of
from cauce.service.clock import now_ms

_CALLERS = 1_000
_NOISE = 1.1
_FILLS_THE_CACHE = 200_000
"""With fewer keys, memory is not yet at its bound, and the peaks are only shown."""


async def sleepers(cluster: Cluster, *, runs: int, data_bytes: int) -> Report:
    (engine,), random = cluster.all("engine"), Random(0)
    await cluster.deploy(PROBE, chain("sleeper", {"sleep": {"type": "delay", "duration": "7d"}}))

    def incompressible(_: int) -> object:
        return {"data": base64.b64encode(random.randbytes(data_bytes))[:data_bytes].decode()}

    began_s = time.monotonic()
    async with watching_memory(engine) as filling_mib:
        ids = await start_runs(cluster, "sleeper", runs, incompressible)
    filled_s = time.monotonic() - began_s
    await evidence.until_history_is_current(cluster)
    after_kill_s = await _time_restart(cluster, engine, engine.kill)
    after_term_s = await _time_restart(cluster, engine, engine.terminate)
    restarted_mib = engine.memory_mib
    async with watching_memory(engine) as reading_mib:
        missing = runs - await _count_live(cluster, ids)
    figures = [
        f"{runs:,} runs with {data_bytes:,} bytes each, on one engine, started in {filled_s:.0f} s",
        f"engine RSS: at most {max(filling_mib):.0f} MiB while they were started, {restarted_mib:.0f} after a restart, "
        f"at most {max(reading_mib):.0f} while each was looked up",
        f"from launch until a new run has ended on each partition: {after_kill_s:.1f} s after kill -9, "
        f"{after_term_s:.1f} s after SIGTERM",
        f"{missing:,} missing",
    ]
    return Report(figures, [f"{missing:,} sleeping runs are gone"] if missing else [])


async def keys(cluster: Cluster, *, keys: int, data_bytes: int) -> Report:
    """Each kind has a workflow, and a fresh engine process, so that its peak is its own."""
    (engine,), random = cluster.all("engine"), Random(0)
    end = {"end": {"type": "end"}}
    workflows = [
        chain("sleeping", {"sleep": {"type": "delay", "duration": "7d"}}),
        chain("debounced", end) | {"debounce": {"wait": "7d", "key": "{{key}}"}},
        chain("throttled", end) | {"throttle": {"limit": 1, "per": "7d", "key": "{{key}}"}},
    ]
    await cluster.deploy(PROBE, *workflows)

    def keyed(number: int) -> object:
        return {"key": number, "data": base64.b64encode(random.randbytes(data_bytes))[:data_bytes].decode()}

    figures, problems, peaks_mib = [f"{keys:,} of each kind with {data_bytes:,} bytes, on one engine"], [], []
    for name in (each["name"] for each in workflows):
        began_s = time.monotonic()
        async with watching_memory(engine) as filling_mib:
            ids = await start_runs(cluster, name, keys, keyed, gathers=name == "debounced")
            filled_s = time.monotonic() - began_s
            await evidence.until_history_is_current(cluster)
        await _time_restart(cluster, engine, engine.kill)
        restarted_mib = engine.memory_mib
        if name != "sleeping":
            # A key that was forgotten would begin a new burst, or let its second run go.
            sample = min(keys, _CALLERS)
            again = await start_runs(cluster, name, sample, keyed, gathers=name == "debounced")
            kept = len(set(again) & set(ids)) if name == "debounced" else await _count_live(cluster, again)
            if kept != sample:
                problems.append(f"{sample - kept:,} of {sample:,} {name} keys were forgotten")
        peaks_mib.append(peak_mib := max(filling_mib))
        figures.append(
            f"{name}: started in {filled_s:.0f} s; engine RSS at most {peak_mib:.0f} MiB, "
            f"{peak_mib / peaks_mib[0]:.2f} times the sleepers', and {restarted_mib:.0f} after kill -9"
        )
        if keys >= _FILLS_THE_CACHE and peak_mib > peaks_mib[0] * _NOISE:
            problems.append(f"{name} keys took more memory than sleepers")
    return Report(figures, problems)


async def timers(cluster: Cluster, *, runs: int, lead_s: int) -> Report:
    await cluster.deploy(chain("alarm", {"sleep": {"type": "delay", "until": "{{due}}"}, "wake": {"type": "end"}}))
    second = int(time.time()) + lead_s

    def due(number: int) -> object:
        return {"due": datetime.fromtimestamp(second + number / runs, UTC).isoformat(timespec="milliseconds")}

    ids = await start_runs(cluster, "alarm", runs, due)
    if (spare_s := second - time.time()) < 0:
        return Report([], [f"starting the runs took {-spare_s:.0f} s too long: raise --lead-s"])
    await asyncio.sleep(spare_s)
    await evidence.until_runs_end(cluster)
    ended_s = time.time() - second
    rows = await cluster.query(
        "SELECT workflow_id, created_at, (data ->> 'due')::timestamptz FROM workflowstates WHERE node_id = 'wake'"
    )
    fired = Counter(id for id, _, _ in rows)
    wrong, early = sum(fired[id] != 1 for id in ids), sum(woke < due for _, woke, due in rows)
    last_s = max(woke.timestamp() for _, woke, _ in rows) - second
    figures = [
        f"{runs:,} timers due in one second: {runs - wrong:,} fired exactly once, {early} early",
        f"from its start, the last fired after {last_s:.1f} s, and history showed all ended after {ended_s:.1f} s",
    ]
    return Report(figures, [f"{wrong} timers did not fire once, and {early} fired early"] if wrong or early else [])


@asynccontextmanager
async def watching_memory(process: Process) -> AsyncIterator[list[float]]:
    """The list fills with its resident size in MiB, ten times a second."""
    samples_mib = [process.memory_mib]

    async def sample() -> None:
        while True:
            await asyncio.sleep(0.1)
            samples_mib.append(process.memory_mib)

    sampling = asyncio.create_task(sample())
    try:
        yield samples_mib
    finally:
        sampling.cancel()


async def start_runs(
    cluster: Cluster, workflow: str, runs: int, make_input: Callable[[int], object], gathers: bool = False
) -> list[str]:
    ids, random, numbers = [], Random(), iter(range(runs))
    partitions = cluster.shape.partitions
    home = partition_of(workflow, partitions)

    async def start_some() -> None:
        for number in numbers:
            id = new_run_id_on(home, partitions, now_ms(), random) if gathers else new_run_id(now_ms(), random)
            command = StartRun(id, workflow, 0, msgspec.json.encode(make_input(number)))
            while (reply := await offer(command)) is None:
                await asyncio.sleep(0.1)
            if not isinstance(reply, RunAccepted):
                raise RuntimeError(f"a start was answered with {reply}")
            ids.append(reply.run)

    async def offer(command: StartRun) -> Reply | None:
        try:
            return await engines.call(partition_of(command.run, cluster.shape.partitions), command)
        except Overloaded:
            return None

    async with cluster.engines() as engines:
        await asyncio.gather(*(start_some() for _ in range(_CALLERS)))
    return ids


async def _count_live(cluster: Cluster, ids: Sequence[str]) -> int:
    """Asks the engine, which has to load each run."""
    unasked = iter(ids)

    async def count_some() -> int:
        live = 0
        for id in unasked:
            reply = await engines.call(partition_of(id, cluster.shape.partitions), AwaitRun(id, Until.FINISHED))
            live += isinstance(reply, RunAccepted)
        return live

    async with cluster.engines() as engines:
        return sum(await asyncio.gather(*(count_some() for _ in range(_CALLERS))))


async def _time_restart(cluster: Cluster, engine: Process, stop: Callable[[], Awaitable[None]]) -> float:
    await stop()
    began_s = time.monotonic()
    await engine.start()
    await asyncio.gather(*(run_on(cluster, partition + 1) for partition in range(cluster.shape.partitions)))
    return time.monotonic() - began_s
