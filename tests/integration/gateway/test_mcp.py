"""Both MCP endpoints, as the official client meets them."""

import asyncio

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError

from tests.support.definitions import chain, node, unique
from tests.support.local import wait_for

NUMBER = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}
DOUBLE = node("transform", output={"twice": "{{number * 2}}"})


def offer(cluster, *nodes, schema=NUMBER, **trigger):
    top = {"name": unique("tool"), "inputSchema": schema, "triggers": {"tool": {"type": "mcp", **trigger}}}
    return cluster.deploy(chain(*nodes) | top)


def use(cluster, action, path="/mcp", **options):
    async def connected():
        async with Client(cluster.url + path, **options) as client:
            try:
                return await action(client)
            except MCPError as error:
                return error

    return asyncio.run(connected())


def call(cluster, name, arguments, path="/mcp"):
    return use(cluster, lambda client: client.call_tool(name, arguments), path)


def with_tasks(cluster, method, *, extension="tasks", header=None, **params):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"extensions": {f"io.modelcontextprotocol/{extension}": {}}},
    }
    headers = {
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": method,
        "Accept": "application/json, text/event-stream",
    }
    headers["Mcp-Name"] = header or params.get("name") or params["taskId"]
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}}
    answer = cluster.http.post("/mcp", json=body, headers=headers).json()
    return answer.get("result") or answer["error"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_only_workflows_that_ask_are_tools(cluster, mode):
    name, off = offer(cluster, DOUBLE), offer(cluster, DOUBLE, active=False)
    hidden = cluster.deploy(chain(DOUBLE) | {"name": unique("hidden")})
    tools = {tool.name: tool for tool in use(cluster, lambda client: client.list_tools(), mode=mode).tools}
    assert tools[name].input_schema == NUMBER and not {off, hidden} & set(tools)
    answer = use(cluster, lambda client: client.call_tool(name, {"number": 21}), mode=mode)
    assert answer.structured_content == {"twice": 42}
    assert "there is no tool" in str(call(cluster, hidden, {"number": 1}))


def test_mistakes_and_failures_are_results_that_a_model_can_read(cluster):
    wrong = call(cluster, offer(cluster, DOUBLE), {"number": "many"})
    failed = call(cluster, offer(cluster, node("fail", message="out of stock")), {"number": 1})
    assert wrong.is_error and "number:" in wrong.content[0].text
    assert failed.is_error and "out of stock" in failed.content[0].text


def test_an_input_that_is_not_an_object_is_wrapped(cluster):
    name = offer(cluster, node("start"), schema={"type": "string"})
    assert call(cluster, name, {"input": "hello"}).content[0].text == "hello"


def test_a_long_run_becomes_a_task(cluster):
    name = offer(cluster, node("wait", message=(message := unique("go"))), wait="100ms")
    first, second = (with_tasks(cluster, "tools/call", name=name, arguments={"number": n}) for n in (1, 2))
    assert (first["resultType"], first["status"]) == ("task", "working")
    assert with_tasks(cluster, "tasks/cancel", taskId=second["taskId"], extension="ui")["code"] == -32021
    assert with_tasks(cluster, "tasks/cancel", taskId=second["taskId"], header=first["taskId"])["code"] == -32020
    for method in ("tasks/get", "tasks/update", "tasks/cancel"):
        assert with_tasks(cluster, method, taskId=first["taskId"])["resultType"] == "complete"
    assert with_tasks(cluster, "tasks/get", taskId=first["taskId"])["status"] == "cancelled"
    cluster.http.post("/api/v1/messages", json={"message": message, "data": {"ok": 1}}).raise_for_status()
    done = wait_for(lambda: with_tasks(cluster, "tasks/get", taskId=second["taskId"]).get("result"))
    assert done["structuredContent"] == {"ok": 1}
    assert with_tasks(cluster, "tasks/get", taskId=second["taskId"].replace(name, "other"))["code"] == -32602


def test_a_client_without_tasks_is_told_how_to_wait(cluster):
    name = offer(cluster, node("delay", duration="500ms"), DOUBLE, wait="100ms")
    id = call(cluster, name, {"number": 2}).content[0].text.split('"')[1]
    assert wait_for(lambda: call(cluster, "await_cauce_run", {"id": id}).structured_content) == {"twice": 4}


def test_a_token_is_needed_and_limits_the_tools(cluster, gateway):
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    token = cluster.http.post("/api/v1/tokens", json={"name": unique("t"), "scopes": ["read"]}).json()["token"]

    def ask(path, token, body=listing):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        return gateway.http.post(path, json=body, headers=headers)

    assert ask("/mcp", "wrong").status_code == ask("/mcp-authoring", "wrong").status_code == 401
    assert "error" in ask("/mcp", token).json()
    names = [tool["name"] for tool in ask("/mcp-authoring", token).json()["result"]["tools"]]
    assert "list_runs" in names and "rehearse_workflow" not in names
    forbidden = listing | {"method": "tools/call", "params": {"name": "export_run", "arguments": {"workflowId": "x"}}}
    assert "admin" in ask("/mcp-authoring", token, forbidden).json()["result"]["content"][0]["text"]


def test_an_assistant_validates_and_tests_a_definition(cluster):
    def ask(tool, **arguments):
        return call(cluster, tool, arguments, "/mcp-authoring")

    assert "htp" in ask("validate_workflow", definition=chain(node("htp")) | {"name": "w"}).content[0].text
    draft = chain(node("http", url="https://api.test/"), node("transform", output="{{n}}")) | {"name": "w"}
    cases = [{"results": {"n1": {"output": {"n": n}}}, "expect": {"output": 1}} for n in (1, 2)]
    verdicts = ask("test_workflow", definition=draft, tests={"tests": cases}).structured_content["tests"]
    assert [each["passed"] for each in verdicts] == [True, False], verdicts
    assert "no node" in ask("test_workflow", definition=draft, tests={"results": {"nope": {}}}).content[0].text
