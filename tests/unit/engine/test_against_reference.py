"""Random graphs, with effects ending in random order and crashes at random points, agree with the reference."""

import asyncio
import os
from collections import Counter
from random import Random

import pytest

from cauce.offline.cluster import ALONE
from cauce.records.commands import RetryRun
from cauce.records.replies import EntryStored
from cauce.records.run_events import BlobStored, RunEnded, RunResumed, StepCompleted, StepFailed
from cauce.workflow.errors import NodeError
from cauce.workflow.values import dumps, loads
from tests.support.engine import CRAMPED, on_virtual_time, running_engine, settle
from tests.unit.engine.graphs import call_outcome, nest, tangle, to_definition
from tests.unit.engine.reference import interpret

SEEDS = range(int(os.environ.get("GRAPH_SEEDS", 100)))
MOST_TURNS = 20_000


async def execute(graph, n, random, **top):
    """The engine's steps in the reference's form, and how the run ended."""
    config, steps_per_turn = random.choice([ALONE, CRAMPED]), random.choice([1, 3, 400])
    async with running_engine(config=config, steps_per_turn=steps_per_turn) as rig:
        assert isinstance(reply := await rig.deploy(to_definition(graph, **top)), EntryStored), reply
        run = await rig.start("random", {"n": n})
        upset = set()
        for _ in range(MOST_TURNS):
            await settle()
            turns = [event for event in rig.events if isinstance(event, RunEnded | RunResumed)]
            if turns and isinstance(ended := turns[-1], RunEnded):
                if ended.failure is None or ended.failure.type != "TIMEOUT":
                    return list(_steps(graph, rig.events)), ended
                await rig.call(run, RetryRun(run))
            elif random.random() < 0.05:
                await rig.cluster.restart()
            elif rig.effects and random.random() < 0.9:
                await _end_effect(graph, rig, random, upset)
            else:
                await asyncio.sleep(1)
        pytest.fail("the run hangs")


async def _end_effect(graph, rig, random, upset):
    job, future = random.choice(list(rig.effects.values()))
    *_, name, n = loads(job.request)["url"].split("/")
    outcome = call_outcome(graph[name], int(n))
    first_time = job.idempotency_key not in upset
    upset.add(job.idempotency_key)
    if outcome == "refused" or (outcome == "flaky" and first_time):
        future.set_exception(NodeError("HTTP_ERROR", outcome, retryable=outcome == "flaky"))
    elif outcome == "outage" and first_time and random.random() < 0.3:
        # Past the run's deadline, so that it fails with work in flight and is retried.
        await asyncio.sleep(2 * 24 * 3600)
    else:
        future.set_result(dumps({"n": int(n) * 2 % 1000}))


def _steps(graph, events):
    blobs = {event.number: event.json for event in events if isinstance(event, BlobStored)}
    for event in events:
        if isinstance(event, StepCompleted) or (isinstance(event, StepFailed) and event.output is not None):
            payload = event.input if event.output is None or isinstance(event, StepFailed) else event.output
            structural = graph[event.node].kind in ("each", "join")
            yield event.path, event.node, None if structural else loads(blobs.get(payload, payload))["n"]


@pytest.mark.parametrize("seed", SEEDS)
def test_tangles_take_the_same_steps_in_the_same_order(seed):
    random = Random(seed)
    graph, n = tangle(random), random.randrange(12)
    expected, finishes = interpret(graph, n, max_steps=40)
    steps, ended = on_virtual_time(execute(graph, n, random, maxSteps=40, timeout="1d"))
    assert steps == expected
    assert (ended.failure and ended.failure.type) == (None if finishes else "LIMIT_EXCEEDED")


@pytest.mark.parametrize("seed", SEEDS)
def test_nests_take_the_same_steps_in_any_order(seed):
    random = Random(seed)
    expected = []
    while not 10 <= len(expected) <= 200:
        graph, n = nest(random), random.randrange(12)
        expected, finishes = interpret(graph, n, max_steps=10_000)
    steps, ended = on_virtual_time(execute(graph, n, random, parallel=random.random() < 0.5, timeout="1d"))
    assert finishes and ended.failure is None
    assert Counter(steps) == Counter(expected)
