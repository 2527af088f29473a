"""Traces, logs and metrics of the five services as processes. The engine exports by gRPC, the gateway by HTTP."""

import json
import re
import secrets
import time
from collections import defaultdict

import httpx
import pytest
from opentelemetry import trace as otel
from prometheus_client.parser import text_string_to_metric_families

from cauce.client import Client, Worker
from cauce.records.routing import partition_of
from tests.operations.services import Stack, variables
from tests.support.collector import running_collector
from tests.support.definitions import definition, node
from tests.support.gateway import ADMIN_TOKEN, bearer
from tests.support.local import PATIENCE_S, wait_for
from tests.support.mock_api import reply
from tests.support.monitoring import MONITORING, alerts, dashboard_queries

CALLER = "b" * 16
WEBHOOK = "POST /webhooks/{workflow}"
REST = "POST /api/v1/workflows/{workflow}/runs"
GRPC = "cauce.v1.WorkflowService/StartRun"


class TracedStack(Stack):
    def __init__(self, database_url, collector):
        super().__init__(database_url)
        self._collector = collector
        self._env |= variables(log_format="json", log_level="info") | {"OTEL_BSP_SCHEDULE_DELAY": "50"}

    def launch(self, name, **settings):
        over_grpc = name == "engine"
        self._env["OTEL_EXPORTER_OTLP_PROTOCOL"] = "grpc" if over_grpc else "http/protobuf"
        self._env["OTEL_EXPORTER_OTLP_ENDPOINT"] = self._collector.grpc_url if over_grpc else self._collector.http_url
        return super().launch(name, **settings)


@pytest.fixture(scope="module")
def collector():
    with running_collector() as running:
        yield running


@pytest.fixture(scope="module")
def stack(postgres, collector):
    with TracedStack(postgres.create_database(), collector) as running:
        running.scheduler = running.launch("scheduler")
        running.deploy(definition({"only": node("start")}, name="simple"))
        yield running


@pytest.fixture
def trace():
    return secrets.token_hex(16)


def within(trace, flags="01"):
    return {"traceparent": f"00-{trace}-{CALLER}-{flags}"}


def connected(kind, stack):
    return kind(stack.gateways[0].env["CAUCE_LISTEN"], token=ADMIN_TOKEN, timeout_s=PATIENCE_S)


def test_one_trace_runs_from_the_caller_through_nodes_requests_workers_and_children(stack, collector, api, trace):
    children = 32
    modules = {
        "call": node("http", "work", url=api.route("/flaky", reply(status=503), reply()), retries=1, retryDelay="1ms"),
        "work": node("task", "each", taskType="traced"),
        "each": node("iterator", "child", items=list(range(children)), concurrency=children),
        "child": node("subworkflow", workflow="simple"),
    }
    stack.deploy(definition(modules, name="whole"))
    worker, seen_by_worker = connected(Worker, stack), []
    worker.task("traced")(lambda task: seen_by_worker.append(otel.get_current_span().get_span_context()) or {})
    with worker:
        run_id = stack.api.post("/webhooks/whole", json={"n": 1}, headers=within(trace)).headers["cauce-run-id"]
        [run] = collector.named("run whole", trace)

    [request] = collector.named(WEBHOOK, trace)
    assert (request.parent, run.parent, run.attributes["cauce.run.id"]) == (CALLER, request.id, run_id)
    assert [span.resource["service.name"] for span in (request, run)] == ["cauce-gateway", "cauce-engine"]

    calls, [work] = collector.named("node call", trace), collector.named("node work", trace)
    assert [(call.attributes["cauce.node.attempt"], call.failed) for call in calls] == [(1, True), (2, False)]
    assert [received.headers["traceparent"] for received in api.requests] == [call.traceparent for call in calls]
    assert [(f"{each.trace_id:032x}", f"{each.span_id:016x}") for each in seen_by_worker] == [(trace, work.id)]

    starts, started = collector.named("node child", trace, children), collector.named("run simple", trace, children)
    assert {span.parent for span in (*calls, work, *starts)} == {run.id}
    assert sorted(span.parent for span in started) == sorted(span.id for span in starts)
    assert {partition_of(span.attributes["cauce.run.id"], 2) for span in started} == {1, 2}


def test_rest_continues_the_callers_trace(stack, collector, trace):
    stack.api.post("/api/v1/workflows/simple/runs", json={}, headers=within(trace))
    [request], [run] = collector.named(REST, trace), collector.named("run simple", trace)
    assert (request.parent, run.parent, request.attributes["http.response.status_code"]) == (CALLER, request.id, 200)


def test_grpc_continues_the_clients_trace(stack, collector, trace):
    caller = otel.NonRecordingSpan(otel.SpanContext(int(trace, 16), int(CALLER, 16), False, otel.TraceFlags(1)))
    with connected(Client, stack) as client, otel.use_span(caller):
        client.start("simple")
    [request], [run] = collector.named(GRPC, trace), collector.named("run simple", trace)
    assert (request.parent, run.parent, request.attributes["rpc.response.status_code"]) == (CALLER, request.id, "OK")


def test_without_a_callers_trace_a_start_begins_one_and_a_poll_does_not(stack, collector):
    stack.api.get("/api/v1/runs")
    stack.deploy(definition({"only": node("start")}, name="rootless"))
    stack.api.post("/webhooks/rootless", json={}, headers={"traceparent": "nonsense"})
    stack.run("rootless")
    with connected(Client, stack) as client:
        client.start("rootless")
    runs = collector.named("run rootless", count=3)
    for run in runs:
        wait_for(lambda run=run: any(span.id == run.parent and not span.parent for span in collector.spans))
    assert len({run.trace for run in runs}) == 3
    assert not any(span.name == "GET /api/v1/runs" for span in collector.spans)


def test_a_scheduled_run_is_the_root_of_its_trace(stack, collector):
    stack.deploy(definition({"tick": node("start")}, name="scheduled", schedule="* * * * * *"))
    first, second, *_ = collector.named("run scheduled", count=2)
    stack.api.delete("/api/v1/workflows/scheduled")
    assert (first.parent, second.parent) == ("", "")
    assert first.trace != second.trace
    assert [span.parent for span in collector.named("node tick", first.trace)] == [first.id]


def test_a_trace_that_is_not_sampled_is_passed_on_and_not_reported(stack, collector, api, trace):
    stack.deploy(definition({"call": node("http", url=api.route("/quiet"))}, name="quiet"))
    stack.api.post("/webhooks/quiet", json={}, headers=within(unsampled := secrets.token_hex(16), "00"))
    stack.api.post("/webhooks/quiet", json={}, headers=within(trace))
    assert collector.named("run quiet", trace) and collector.named(WEBHOOK, trace)
    assert re.fullmatch(f"00-{unsampled}-[0-9a-f]{{16}}-00", api.requests[0].headers["traceparent"])
    assert not any(span.trace == unsampled for span in collector.spans)


def test_spans_hold_neither_data_nor_secrets(stack, collector, api, trace):
    credential = {"type": "bearer", "token": "private-token", "baseUrl": api.url}
    stack.api.put("/api/v1/credentials/shop", json=credential, headers=within(trace))
    url = api.route("/private-path", reply({"said": "private-answer"}, 400))
    modules = {
        "note": node("logger", "call"),
        "call": node("http", url=url, method="POST", body="{{card}}", credential="shop", errorPath="stop"),
        "stop": node("fail", message="{{input.card}}", errorType="{{input.card}}"),
    }
    stack.deploy(definition(modules, name="discreet"))
    with httpx.Client(base_url=stack.api.base_url, headers=within(trace), trust_env=False, timeout=PATIENCE_S) as http:
        http.post("/webhooks/discreet?key=private-query", json={"card": "private-input"}, headers=bearer(ADMIN_TOKEN))
        http.get("/approvals/private-link")
    assert api.requests[0].headers["authorization"] == "Bearer private-token"
    [run], [call] = collector.named("run discreet", trace), collector.named("node call", trace)
    assert (run.attributes["error.type"], call.attributes["error.type"]) == ("_OTHER", "HTTP_ERROR")
    assert collector.named("GET /approvals/{token}", trace) and collector.named("PUT /api/v1/credentials/{name}", trace)
    assert b"private-" not in collector.received_bytes
    assert ADMIN_TOKEN.encode() not in collector.received_bytes


def test_log_lines_carry_the_run_and_the_trace(stack, trace):
    modules = {"note": node("logger", "stop", level="WARN", message="100%s of\n{{n}}"), "stop": node("fail")}
    stack.deploy(definition(modules, name="talkative"))
    started = stack.api.post("/api/v1/workflows/talkative/runs", json={"input": {"n": 7}}, headers=within(trace))

    def lines():
        return [json.loads(line) for line in stack.engines[0].output.split("\n")[:-1] if trace in line]

    wait_for(lambda: len(lines()) == 2)
    assert [(line["level"], line["node"], line["message"]) for line in lines()] == [
        ("warning", "note", "100%s of\n7"),
        ("info", "stop", "the run failed: UNKNOWN_ERROR"),
    ]
    ids = {(line["run_id"], line["trace_id"], line["workflow"]) for line in lines()}
    assert ids == {(started.json()["workflowId"], trace, "talkative")}


def exported_labels(services):
    """The label names of each series that any of them exports."""
    labels = defaultdict(set)
    for service in services:
        page = httpx.get(f"http://{service.env['CAUCE_HEALTH_LISTEN']}/metrics", trust_env=False, timeout=PATIENCE_S)
        for family in text_string_to_metric_families(page.text):
            for sample in family.samples:
                labels[sample.name] |= set(sample.labels)
    return labels


def test_every_metric_and_label_that_alerts_dashboard_and_manual_name_is_exported(stack):
    stack.deploy(definition({"nap": node("delay", duration="1ms")}, name="measured"))
    stack.api.post("/webhooks/measured", json={})
    stack.scheduler.wait_until_ready()
    services = [*stack.services, stack.scheduler]
    wait_for(lambda: "cauce_history_lag_entries" in exported_labels(services))
    exported = exported_labels(services)

    for query in (*alerts().values(), *dashboard_queries()):
        names = set(re.findall(r"\b(?:cauce|process)_\w+", query))
        assert names <= set(exported), query
        grouped = {label for labels in re.findall(r"by \((.*?)\)", query) for label in labels.split(", ")}
        used = grouped | set(re.findall(r'(\w+)(?:=|!=|=~|!~)"', query))
        assert used <= {"job", "service", "instance"}.union(*(exported[name] for name in names)), query
    for name in re.findall(r"`(cauce_\w+)`", (MONITORING.parents[1] / "docs/observability.md").read_text()):
        assert name in exported or f"{name}_bucket" in exported


def test_a_run_that_waits_across_a_crash_stays_in_its_trace_and_replay_reports_nothing(stack, collector, trace):
    modules = {"before": node("start", "hold"), "hold": node("wait", "after", message="go"), "after": node("end")}
    stack.deploy(definition(modules, name="patient"))
    stack.api.post("/api/v1/workflows/patient/runs", json={}, headers=within(trace))
    [before] = collector.named("node before", trace)
    wait_for(lambda: set(stack.statuses("patient").values()) == {"waiting"})
    [engine] = stack.engines
    engine.kill()
    killed_ns = time.time_ns()
    # From here on, only stopping sends spans.
    engine.env["OTEL_BSP_SCHEDULE_DELAY"] = "3600000"
    engine.start()
    engine.wait_until_ready()
    stack.api.post("/api/v1/messages", json={"message": "go", "data": {}})
    wait_for(lambda: set(stack.statuses("patient").values()) == {"success"})
    engine.stop()

    [run], [hold] = collector.named("run patient", trace), collector.named("node hold", trace)
    assert {before.parent, hold.parent} == {run.id}
    assert run.start_ns <= hold.start_ns < killed_ns < hold.end_ns <= run.end_ns
    names = sorted(span.name for span in collector.spans if span.trace == trace)
    assert names == [REST, "node after", "node before", "node hold", "run patient"]
    assert len({span.id for span in collector.spans}) == len(collector.spans)
