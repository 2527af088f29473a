"""`make check-mcp`: the official conformance suite on Cauce's server, and Cauce's client on `server-everything`."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.integration.gateway.test_chat import model
from tests.interop.servers import credential, outcome, output, serving
from tests.support.definitions import chain, node
from tests.support.local import free_port
from tests.support.mock_api import MockApi
from tests.support.providers import results_in, says
from tests.support.tools import tool

HERE = Path(__file__).parent
PACKAGES = HERE / "node_modules" / "@modelcontextprotocol"
OLD, NEW = "2025-11-25", "2026-07-28"

KEYWORDS = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {key: {"type": "string"} for key in ("name", "phone", "email")}
    | {"address": {"$ref": "#/$defs/address"}, "contactMethod": {"enum": ["phone", "email"]}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}

SCENARIOS = [
    *((name, OLD) for name in ("server-initialize", "ping")),
    *(
        (name, revision)
        for name in (
            "tools-list",
            "tools-call-simple-text",
            "tools-call-error",
            "json-schema-2020-12",
            "dns-rebinding-protection",
        )
        for revision in (OLD, NEW)
    ),
    *((name, NEW) for name in ("server-stateless", "caching", "http-header-validation")),
    *(
        (f"tasks-{name}", None)
        for name in (
            "lifecycle",
            "capability-negotiation",
            "wire-fields",
            "request-state-removal",
            "request-headers",
            "dispatch-and-envelope",
        )
    ),
]

# These need prompts, resources, a tool that asks something of its client, or a task that ends in a protocol error.
NOT_OFFERED = {
    "caching": {f"sep-2549-{what}-list-caching-hints" for what in ("prompts", "resources", "resources-templates")},
    "server-stateless": {"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"},
    "tasks-dispatch-and-envelope": {"tasks-result-type-complete-on-non-task-responses"},
    "tasks-lifecycle": {"sep-2663-tasks-get-status-failed"},
}


@pytest.fixture(scope="module")
def offered(cluster):
    """The tools that the suite asks a server to have."""

    def offer(name, *nodes, wait="20s", **top):
        cluster.deploy(chain(*nodes, name=name, triggers={"tool": {"type": "mcp", "wait": wait}}, **top))

    offer("test_simple_text", node("transform", output="This is a simple text response for testing."))
    offer("test_error_handling", node("fail", message="This tool intentionally returns an error for testing"))
    offer("json_schema_2020_12_tool", inputSchema=KEYWORDS)
    offer("greet", node("transform", output="Hello, {{name}}!"))
    offer("slow_compute", node("delay", duration="{{seconds}}s"), wait="100ms")
    offer("failing_job", node("delay", duration="1s"), node("fail", message="It failed"), wait="100ms")
    offer("test_logging_tool", node("logger", message="Hello"))
    offer("test_streaming_elicitation")
    cluster.http.post("/mcp", json={})  # The SDK loads on first use, which a scenario has no patience for.


@pytest.mark.parametrize(("scenario", "revision"), SCENARIOS)
def test_the_server_conforms(cluster, offered, scenario, revision, tmp_path):
    command = [tool("node", "nodejs"), PACKAGES / "conformance/dist/index.js", "server", "--url", f"{cluster.url}/mcp"]
    command += ["--scenario", scenario, "--output-dir", tmp_path, *(["--spec-version", revision] if revision else [])]
    printed = subprocess.run(command, capture_output=True, text=True, check=False)
    checks = [each for file in tmp_path.rglob("checks.json") for each in json.loads(file.read_text())]
    assert any(each["status"] == "SUCCESS" for each in checks), printed.stdout + printed.stderr
    failed = {each["id"]: each.get("errorMessage") for each in checks if each["status"] in ("FAILURE", "WARNING")}
    assert failed.keys() == NOT_OFFERED.get(scenario, set()), failed


@pytest.fixture(scope="module")
def everything(cluster):
    url = f"http://127.0.0.1:{(port := free_port())}/mcp"
    script = PACKAGES / "server-everything/dist/index.js"
    command = [tool("node", "nodejs"), "--require", HERE / "loopback.cjs", script, "streamableHttp"]
    with serving(command, url, env={"PORT": str(port)}):
        yield credential(cluster, "everything", type="mcp", url=url)


def calling(cluster, everything, name, **arguments):
    return cluster.deploy(chain(node("mcp", credential=everything, tool=name, arguments=arguments)))


def test_the_client_reads_each_kind_of_result(cluster, everything):
    def call(name, **arguments):
        return output(cluster, calling(cluster, everything, name, **arguments))

    assert call("echo", message="¡Hola!") == "Echo: ¡Hola!"
    assert call("get-structured-content", location="Chicago").keys() == {"temperature", "conditions", "humidity"}
    assert call("get-tiny-image")[1]["contentType"] == "image/png"
    assert call("get-resource-links", count=1)[1]["type"] == "resource_link"
    assert "base64" in call("get-resource-reference", resourceType="Blob")[1]
    assert "completed" in call("trigger-long-running-operation", duration=1, steps=2)


@pytest.mark.parametrize(("name", "said"), [("get-sum", "nvalid"), ("missing", "not found")])
def test_the_client_reports_a_servers_refusal(cluster, everything, name, said):
    error = outcome(cluster, calling(cluster, everything, name, a="one"))["error"]
    assert error["type"] == "MCP_ERROR" and said in error["message"]


def test_an_agent_takes_its_tools(cluster, everything):
    with MockApi() as api:
        asks = model(cluster, api, says("", ("get-sum", {"a": 2, "b": 3}), ("get-env", {})), says("Five."))
        servers = [{"credential": everything, "allow": ["echo", "get-sum"]}]
        name = cluster.deploy(chain(node("agent", **asks | {"prompt": "Add"}, mcp=servers)))
        assert output(cluster, name)["text"] == "Five."
    first, second = (request.json() for request in api.requests)
    assert [each["function"]["name"] for each in first["tools"]] == ["echo", "get-sum"]
    added, forbidden = results_in(second)
    assert "is 5" in added and "there is no tool" in forbidden
