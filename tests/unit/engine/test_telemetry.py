"""What the engine tells its monitor, on virtual time."""

import asyncio
import functools
import logging

import pytest
from prometheus_client import CollectorRegistry

from cauce.engine.telemetry.metrics import MAX_WORKFLOWS, OTHER_WORKFLOWS
from cauce.engine.telemetry.monitor import Monitor
from cauce.records.commands import CancelRun, LeaseTasks, RetryRun, StartRun
from cauce.records.values import Origin
from cauce.service.tracing.traceparent import span_id, trace_id
from cauce.workflow.values import dumps
from tests.support.definitions import definition, node
from tests.support.engine import CRAMPED, on_virtual_time, running_engine, settle

DAY_S = 86_400
FAILING_LATER = {"nap": node("delay", "stop", duration="2s"), "stop": node("fail", errorType="DECLINED")}


class Recorder(list):
    """A tracer that samples everything."""

    def export(self, span):
        for name, attributes in span.variants or [(span.name, ())]:
            self.append(span._replace(name=name, attributes={**span.attributes, **dict(attributes)}))

    def begin(self, parent, span):
        return f"00-{trace_id(parent) or span * 2}-{span}-01"

    def named(self, name):
        return [span for span in self if span.name == name]


def virtually(test):
    @functools.wraps(test)
    def run():
        on_virtual_time(test())

    return run


def seconds(span):
    return (span.end_ns - span.start_ns) / 1e9


def reader(monitor):
    (registry := CollectorRegistry()).register(monitor.metrics)
    return lambda name, workflow="test", **labels: registry.get_sample_value(
        f"cauce_engine_{name}", {"workflow": workflow, **labels}
    )


@virtually
async def test_a_sleep_across_a_restart_is_one_span_and_replay_adds_nothing():
    monitor = Monitor(spans := Recorder())
    async with running_engine(observer=monitor) as rig:
        await rig.deploy(definition({"first": node("start", "nap"), "nap": node("delay", duration="1d")}))
        await rig.start("test", {})
        await rig.cluster.restart()
        await asyncio.sleep(DAY_S + 1)
        await rig.cluster.restart()
    first, nap, run = spans
    assert [(span.name, round(seconds(span))) for span in spans] == [
        ("node first", 0),
        ("node nap", DAY_S),
        ("run test", DAY_S),
    ]
    assert (first.parent_id, nap.parent_id, run.parent_id) == (span_id(run.traceparent), first.parent_id, "")
    read = reader(monitor)
    assert (read("runs_started_total"), read("runs_ended_total", status="success")) == (1, 1)


@virtually
async def test_a_command_that_is_tried_again_for_want_of_state_reports_once():
    monitor = Monitor(spans := Recorder())
    async with running_engine(2, CRAMPED, observer=monitor) as rig:
        modules = {"each": node("iterator", "nap", items=[1, 2]), "nap": node("delay", duration="1s")}
        await rig.deploy(definition(modules))
        await rig.start("test", {})
        await asyncio.sleep(10)
    assert [(span.name, span.attributes.get("cauce.node.iteration")) for span in spans] == [
        ("node nap", (0,)),
        ("node nap", (1,)),
        ("node each", None),
        ("run test", None),
    ]


@virtually
async def test_a_retry_of_a_run_has_its_own_span_and_so_has_the_error_workflow():
    async with running_engine(2, observer=Monitor(spans := Recorder())) as rig:
        await rig.deploy(definition({"tell": node("start")}, name="alarm"))
        await rig.deploy(definition(FAILING_LATER, errorWorkflow="alarm"))
        run = await rig.start("test", {})
        await asyncio.sleep(DAY_S)
        await rig.call(run, RetryRun(run))
        await asyncio.sleep(1)
    first, second = runs = spans.named("run test")
    ids = [span_id(span.traceparent) for span in runs]
    assert (second.parent_id, round(seconds(first)), seconds(second), second.error_type) == (ids[0], 2, 0, "DECLINED")
    assert [span.parent_id for span in spans.named("node stop")] == ids
    assert [span.parent_id for span in spans.named("run alarm")] == ids
    assert len({span.traceparent for span in spans}) == len(spans)
    assert len({trace_id(span.traceparent) for span in spans}) == 1


@virtually
async def test_cancelling_ends_the_span_that_a_worker_was_given():
    async with running_engine(observer=Monitor(spans := Recorder())) as rig:
        await rig.deploy(definition({"work": node("task", taskType="slow")}))
        run = await rig.start("test", {})
        [task] = (await rig.call(run, LeaseTasks(task_type="slow", limit=1, lease_ms=60_000))).tasks
        await rig.call(run, CancelRun(run))
        await settle()
    work, ended = spans
    assert (work.traceparent, work.attributes["cauce.node.status"]) == (task.traceparent, "interrupted")
    assert (ended.attributes["cauce.run.status"], ended.error_type) == ("cancelled", "")


@virtually
async def test_without_a_tracer_the_callers_context_is_passed_on_as_it_came():
    given = f"00-{'a' * 32}-{'b' * 16}-01"
    async with running_engine(observer=Monitor(None)) as rig:
        await rig.deploy(definition({"work": node("task", taskType="slow")}, name="child"))
        await rig.deploy(definition({"call": node("subworkflow", workflow="child")}))
        await rig.call("r", StartRun("r", "test", 0, b"{}", origin=Origin(traceparent=given)))
        await asyncio.sleep(1)
        [task] = (await rig.call("r", LeaseTasks(task_type="slow", limit=1, lease_ms=60_000))).tasks
    assert task.traceparent == given


@pytest.mark.parametrize("tracer", [None, Recorder()])
def test_runs_and_nodes_are_counted_alike_with_and_without_tracing(tracer):
    async def play():
        async with running_engine(observer=monitor) as rig:
            await rig.deploy(definition({"first": node("start", "nap")} | FAILING_LATER))
            await rig.start("test", {})
            await rig.call(run := await rig.start("test", {}), CancelRun(run))
            await asyncio.sleep(3)

    read = reader(monitor := Monitor(tracer))
    on_virtual_time(play())
    ended = [read("runs_ended_total", status=status) for status in ("success", "error", "cancelled")]
    assert (read("runs_started_total"), ended, read("run_seconds_count")) == (2, [0, 1, 1], 2)
    assert [read("node_seconds_bucket", type="delay", le=bound) for bound in ("1.0", "2.5", "+Inf")] == [0, 1, 1]
    assert read("node_seconds_sum", type="delay") == pytest.approx(2, abs=0.01)
    assert [read("node_failures_total", type=kind) for kind in ("start", "delay", "fail")] == [None, 0, 1]


def test_workflows_past_the_limit_share_one_series():
    read = reader(monitor := Monitor(None))
    for number in (*range(MAX_WORKFLOWS + 2), 0):
        monitor.run_started(f"w{number}")
    assert [read("runs_started_total", name) for name in ("w0", f"w{MAX_WORKFLOWS}", OTHER_WORKFLOWS)] == [2, None, 2]


@pytest.mark.parametrize(("wanted", "lines"), [(True, ["7"]), (False, [])])
def test_the_lines_of_nodes_can_be_kept_out_of_the_log(caplog, wanted, lines):
    async def play():
        async with running_engine(observer=Monitor(None, log_node_lines=wanted)) as rig:
            await rig.deploy(definition({"note": node("logger", "detail"), "detail": node("logger", level="DEBUG")}))
            await rig.start("test", 7)
            await rig.cluster.restart()

    with caplog.at_level(logging.INFO, "cauce.run"):
        on_virtual_time(play())
    assert [record.message for record in caplog.records if record.name == "cauce.run"] == lines


async def traced_agent(rig):
    """It is left waiting for one of its tools."""
    tools = {name: {"nextModule": name} for name in ("nap", "stop")}
    agent = node("agent", credential="models", model="m", prompt="A secret", tools=tools)
    await rig.deploy(
        definition({"agent": agent, "nap": node("delay", duration="2s"), "stop": node("fail", errorType="NO")})
    )
    run = await rig.start("test", {})
    await reply_to(rig, calls=[{"id": name[:2], "name": name, "arguments": {}} for name in ("nap", "stop", "secret")])
    return run


async def reply_to(rig, **reply):
    await settle()
    [(_, future)] = rig.effects.values()
    usage = {"inputTokens": 7, "outputTokens": 3, "costUsd": None}
    future.set_result(dumps({"api": "openai", "model": "m-1", "usage": usage, **reply}))
    await settle()


def parents_of(spans):
    names = {span_id(span.traceparent): span.name for span in spans}
    assert len(names) == len(spans)
    return {(span.name, span.parent_id and names[span.parent_id], span.error_type) for span in spans}


@virtually
async def test_an_agents_spans_follow_the_conventions_for_generative_ai():
    async with running_engine(observer=Monitor(spans := Recorder())) as rig:
        await traced_agent(rig)
        await asyncio.sleep(3)
        await reply_to(rig, text="Secret")
    agent = "invoke_agent agent"
    assert parents_of(spans) == {
        ("run test", "", ""),
        (agent, "run test", ""),
        ("chat m", agent, ""),
        ("node agent", agent, ""),
        ("execute_tool nap", agent, ""),
        ("execute_tool stop", agent, "NO"),
        ("execute_tool", agent, "INVALID_CALL"),
        ("node nap", "execute_tool nap", ""),
        ("node stop", "execute_tool stop", "NO"),
    }
    assert [round(seconds(spans.named(name)[0])) for name in (agent, "execute_tool nap", "execute_tool stop")] == [
        3,
        2,
        0,
    ]
    assert {key: value for key, value in spans.named("chat m")[1].attributes.items() if key.startswith("gen_ai")} == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "m",
        "gen_ai.response.model": "m-1",
        "gen_ai.usage.input_tokens": 7,
        "gen_ai.usage.output_tokens": 3,
    }
    assert "secret" not in repr(spans).lower()


@virtually
async def test_a_cancelled_agent_leaves_no_span_without_its_parent():
    async with running_engine(observer=Monitor(spans := Recorder())) as rig:
        await rig.call(run := await traced_agent(rig), CancelRun(run))
        await settle()
    assert ("node nap", "execute_tool nap", "") in parents_of(spans)
