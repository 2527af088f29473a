"""One seed: deploy, run a workload under faults, let the cluster come to rest, and see what is left.

`audit.py` and `replica.py` check every commit, answer and effect on the way. A logged error fails the seed too.
"""

import asyncio
import logging
import secrets
from collections import Counter
from contextlib import contextmanager
from random import Random
from typing import NamedTuple
from unittest.mock import patch

from cauce.engine.appliers import blobs
from cauce.engine.handlers import runs
from cauce.journal_client.memory import MemoryJournal
from cauce.records.triggers import is_poll
from cauce.workflow.values import loads
from tests.simulation.loop import CURRENT_PROCESS, SimulationLoop
from tests.simulation.plan import draw_plan
from tests.simulation.workload import Workload
from tests.simulation.world import Sabotage, World

_PATIENCE_S = 120
_PAST_RETENTION_MS = 15 * 24 * 3_600_000

_CATALOG = {"head", "entry", "names"}
_KEPT_FOR_EVER = _CATALOG | {"schedule", "scheduled", "variables", "enqueued", "acknowledged", "received", "level"}
_KEPT_FOR_EVER |= {"connector", "connector-part", "connectors", "author"}
_KEPT_FOR_A_WHILE = {"session", "session-entry", "receipt", "approval", "timer", "message", "message-ends"}
_KEPT_FOR_A_WHILE |= {"operation", "operation-plan", "operation-page", "operations"}
_KEPT_OF_FAILED_RUNS = {"run", "scope", "loop", "blob", "kept", "link-answers", "answer", "memory", "draft"}


class Report(NamedTuple):
    fingerprint: str
    """Of every transaction, in the order of commit."""
    seen: Counter


def simulate(seed, *, adjust=lambda plan: None, journal_type=MemoryJournal):
    """Raises if a promise is broken."""
    random = Random(seed)
    plan = draw_plan(random)
    adjust(plan)
    with (
        patch.object(secrets, "token_bytes", Random(seed).randbytes),
        patch.object(blobs, "SWEEP_BLOBS", plan.sweep_blobs),
        patch.object(runs, "SWEEP_BLOBS", plan.sweep_blobs),
        asyncio.Runner(loop_factory=SimulationLoop) as runner,
    ):
        return runner.run(_supervise(random, plan, journal_type))


async def _supervise(random, plan, journal_type):
    world = World(random, plan, journal_type)
    workload = Workload(world)
    outcome = world.loop.create_future()

    def finish(error):
        if not outcome.done():
            outcome.set_result(error)

    world.loop.set_exception_handler(lambda _, context: finish(context.get("exception") or AssertionError(context)))
    tasks = [asyncio.create_task(job) for job in (_story(world, workload), *workload.background())]
    for task in tasks:
        task.add_done_callback(lambda task: task.cancelled() or finish(task.exception()))
    with _errors_to(finish):
        error = await outcome
        report = Report(world.audit.fingerprint.hexdigest(), world.seen.copy())
        world.heal()
        for node in world.nodes.values():
            node.resume()
            tasks.append(node.task)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    if error is not None:
        raise error
    return report


async def _story(world, workload):
    plan = world.plan
    await _within_patience("deploying", workload.deploy_all())
    for fault in plan.host_faults:
        world.loop.call_outside(world.random.random() * (plan.duration_s + 0.3), world.strike, fault)
    work = asyncio.create_task(workload.run())
    await asyncio.sleep(plan.duration_s + 1)
    world.heal()
    # On a slow journal a backlog may outlast all patience, and a family may pass its timeout at every retry.
    world.loop.call_outside(_PATIENCE_S / 4, setattr, plan, "latency_s", 0.001)
    await _within_patience("a caller", work)

    await _until(lambda: not world.audit.operations.open, lambda: f"never ended: {world.audit.operations.open}")
    await _until(lambda: all(map(is_poll, world.audit.live)), lambda: f"runs never ended: {list(world.audit.live)}")
    await _within_patience("mending", workload.mend())
    await _until_only(world, _KEPT_FOR_EVER | _KEPT_FOR_A_WHILE | _KEPT_OF_FAILED_RUNS)
    world.audit.check_at_rest()
    _check_messages(world, workload)

    world.leap_ms = _PAST_RETENTION_MS
    # A failed run's approval is closed only as the run is forgotten, and is then kept as long again.
    await _until_only(world, _KEPT_FOR_EVER | {"approval", "timer"})
    world.leap_ms *= 2
    await _until_only(world, _KEPT_FOR_EVER)
    _check_catalogs(world)
    for node in world.running:
        node.host.leave()
    await _within_patience("leaving", asyncio.gather(*(node.task for node in world.running)))


async def _within_patience(what, awaitable):
    try:
        await asyncio.wait_for(awaitable, _PATIENCE_S)
    except TimeoutError:
        raise AssertionError(f"{what} was not done after {_PATIENCE_S} s") from None


async def _until(condition, complaint):
    for _ in range(_PATIENCE_S * 10):
        if condition():
            return
        await asyncio.sleep(0.1)
    raise AssertionError(complaint())


async def _until_only(world, tables):
    def leaked():
        replicas = world.replicas.values()
        return [key for replica in replicas for key in replica.values if key.partition("/")[0] not in tables]

    await _until(lambda: not (world.audit.live or leaked()), lambda: f"leaked: {[*world.audit.live, *leaked()]}")


def _check_messages(world, workload):
    audit = world.audit
    buffered = [
        loads(link[2].data)["id"]
        for replica in world.replicas.values()
        for key, link in replica.values.items()
        if key.startswith("message/")
    ]
    found = Counter([*audit.consumed, *buffered])
    assert not (lost := Counter(audit.published) - found), f"messages were lost: {lost}"
    assert not (extra := found - Counter(audit.published | workload.doubtful_messages)), f"messages doubled: {extra}"


def _check_catalogs(world):
    first, *others = (
        {key: value for key, value in replica.values.items() if key.partition("/")[0] in _CATALOG}
        for replica in world.replicas.values()
    )
    assert all(other == first for other in others), "the partitions' catalogs differ"


@contextmanager
def _errors_to(finish):
    class Handler(logging.Handler):
        def emit(self, record):
            error = record.exc_info[1] if record.exc_info else None
            if isinstance(error, Sabotage):
                return
            node = CURRENT_PROCESS.get()
            # What a fenced owner loads is its successor's state, and need not fit its own.
            if isinstance(error, AssertionError) or not (node and node.deluded):
                finish(error or AssertionError(record.getMessage()))

    logger, handler = logging.getLogger("cauce"), Handler(logging.ERROR)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
