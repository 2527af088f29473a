"""What the OTEL_* variables do."""

import os
import subprocess
import sys

import pytest

from cauce.service.errors import StartupError
from cauce.service.tracing.api import Span
from cauce.service.tracing.setup import open_tracer
from cauce.service.tracing.traceparent import is_sampled
from tests.support.collector import running_collector
from tests.support.local import PATIENCE_S, free_port

SPAN_ID = "c" * 16


@pytest.fixture
def collector():
    with running_collector() as running:
        yield running


@pytest.fixture(autouse=True)
def otel(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"OTEL_{name.upper()}", value)

    return set_variables


def export_one():
    with open_tracer("engine") as tracer:
        tracer.export(Span("one", "INTERNAL", tracer.begin("", SPAN_ID), "", 1, 2, {}))


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=PATIENCE_S, check=True)


def test_without_an_exporter_nothing_of_opentelemetry_is_imported():
    code = """
import sys, cauce.engine.main, cauce.gateway.main
with cauce.engine.main.open_tracer("engine") as tracer:
    print(tracer, [name for name in sys.modules if name.startswith("opentelemetry")])
"""
    assert python(code).stdout == "None []\n"


@pytest.mark.parametrize("switch", [{"sdk_disabled": "True"}, {"traces_exporter": "none"}])
def test_tracing_can_be_switched_off_with_an_endpoint_set(otel, collector, switch):
    otel(exporter_otlp_endpoint=collector.http_url, **switch)
    with open_tracer("engine") as tracer:
        assert tracer is None


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf", ""])
def test_stopping_sends_the_queued_spans(otel, collector, protocol):
    endpoint = collector.grpc_url if protocol == "grpc" else collector.http_url
    otel(exporter_otlp_endpoint=endpoint, exporter_otlp_protocol=protocol, bsp_schedule_delay="3600000")
    export_one()
    [span] = collector.named("one")
    assert (span.id, span.parent, span.resource["service.name"]) == (SPAN_ID, "", "cauce-engine")


@pytest.mark.parametrize("compression", ["none", "gzip", "Deflate"])
@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_each_compression_works_over_each_protocol(otel, collector, protocol, compression):
    endpoint = collector.grpc_url if protocol == "grpc" else collector.http_url
    otel(exporter_otlp_endpoint=endpoint, exporter_otlp_protocol=protocol, exporter_otlp_compression=compression)
    export_one()
    assert collector.named("one")


def test_the_variables_for_traces_override_the_general_ones(otel, collector):
    otel(exporter_otlp_endpoint=collector.http_url, exporter_otlp_protocol="http/protobuf")
    otel(exporter_otlp_traces_endpoint=collector.grpc_url, exporter_otlp_traces_protocol="grpc")
    export_one()
    assert collector.named("one")


@pytest.mark.parametrize("naming", [{"service_name": "flows"}, {"resource_attributes": "team=a,service.name=flows"}])
def test_the_operator_names_the_service(otel, collector, naming):
    otel(**{"exporter_otlp_endpoint": collector.http_url, "resource_attributes": "team=a"} | naming)
    export_one()
    [span] = collector.named("one")
    assert (span.resource["service.name"], span.resource["team"]) == ("flows", "a")


@pytest.mark.parametrize(
    ("sampler", "parent", "sampled"),
    [
        ("", "", True),
        ("", f"00-{'a' * 32}-{'b' * 16}-00", False),
        ("always_on", f"00-{'a' * 32}-{'b' * 16}-00", True),
        ("parentbased_always_off", "", False),
        ("parentbased_always_off", f"00-{'a' * 32}-{'b' * 16}-01", True),
        ("traceidratio", f"00-{'1' * 32}-{'b' * 16}-00", True),
        ("traceidratio", f"00-{'a' * 32}-{'b' * 16}-01", False),
    ],
)
def test_the_sampler_decides(otel, collector, sampler, parent, sampled):
    otel(exporter_otlp_endpoint=collector.http_url, traces_sampler=sampler, traces_sampler_arg="0.5")
    with open_tracer("engine") as tracer:
        assert is_sampled(tracer.begin(parent, SPAN_ID)) == sampled


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("traces_exporter", "zipkin"),
        ("exporter_otlp_protocol", "http/json"),
        ("exporter_otlp_endpoint", "127.0.0.1:4318"),
        ("exporter_otlp_compression", "zip"),
        ("traces_sampler", "sometimes"),
        ("traces_sampler_arg", "10%"),
        ("traces_sampler_arg", "10"),
    ],
)
def test_a_wrong_variable_stops_the_start_and_is_named(otel, collector, variable, value):
    otel(**{"exporter_otlp_endpoint": collector.http_url, "traces_sampler": "traceidratio", variable: value})
    with pytest.raises(StartupError, match=f"^OTEL_{variable.upper()}: expected"):
        export_one()


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_an_absent_collector_does_not_keep_a_process_from_ending(otel, protocol):
    endpoint = f"http://127.0.0.1:{free_port()}"
    otel(exporter_otlp_endpoint=endpoint, exporter_otlp_protocol=protocol, exporter_otlp_timeout="3600")
    code = f"""
from cauce.service.tracing.api import Span
from cauce.service.tracing.setup import open_tracer
with open_tracer("engine") as tracer:
    tracer.export(Span("one", "INTERNAL", tracer.begin("", "{SPAN_ID}"), "", 1, 2, {{}}))
"""
    assert "the collector did not take the last spans" in python(code).stderr
