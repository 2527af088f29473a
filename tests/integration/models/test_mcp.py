"""Against a server made with the official SDK."""

import threading

import pytest
import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import JSONResponse

from cauce.credentials.registry import parse_credential
from cauce.records.commands import Until
from cauce.workflow.values import loads
from tests.support.local import free_port, wait_for
from tests.support.mock_api import MockApi, reply
from tests.support.providers import open_engine, results_in, says

TOKEN = "made-up-token-0123"


class Shop:
    """`/old` speaks only the versions of the protocol that begin with a handshake."""

    def __init__(self):
        self.refunds = []
        server = MCPServer("shop")

        @server.tool()
        def add(a: int, b: int) -> int:
            """Adds."""
            return a + b

        @server.tool(name="orders.refund", structured_output=False)
        def refund(order: int):
            self.refunds.append(order)
            return f"refunded with {TOKEN}"

        @server.tool()
        def broken():
            raise ToolError("out of stock")

        @server.tool()
        def picture():
            return ["A dot", Image(data=b"PNG", format="png")]

        self._app = server.streamable_http_app()

    async def __call__(self, scope, receive, send):
        app, headers = self._app, dict(scope.get("headers", ()))
        if scope["type"] == "http" and headers.get(b"authorization") != f"Bearer {TOKEN}".encode():
            app = JSONResponse({}, 401)
        elif scope.get("path") == "/old":
            app, scope = JSONResponse({}, 400) if b"mcp-method" in headers else app, scope | {"path": "/mcp"}
        await app(scope, receive, send)


@pytest.fixture(scope="module")
def shop():
    shop, port = Shop(), free_port()
    server = uvicorn.Server(
        uvicorn.Config(shop, port=port, log_config=None, interface="asgi3", timeout_graceful_shutdown=1)
    )
    thread = threading.Thread(target=server.run)
    thread.start()
    wait_for(lambda: server.started)
    shop.url = f"http://127.0.0.1:{port}"
    yield shop
    server.should_exit = True
    thread.join()


async def connect(engine, shop, path="/mcp", name="shop"):
    shop.refunds.clear()
    return await engine.credential(name, type="mcp", url=shop.url + path, token=TOKEN)


def offered(engine):
    return [tool["function"]["name"] for tool in engine.asked()[0]["tools"]]


@pytest.mark.parametrize("path", ["/mcp", "/old"])
async def test_an_agent_takes_a_servers_tools(engine, shop, path):
    calls = ("add", {"a": 1, "b": 2}), ("orders_refund", {"order": 7}), ("broken", {}), ("add", {"a": "x"})
    node = await engine.provider("openai", says("", *calls), says("Done."))
    await engine.output(agent=("agent", node | {"mcp": [await connect(engine, shop, path)]}))
    assert offered(engine) == ["add", "orders_refund", "broken", "picture"]
    assert engine.asked()[1]["tools"] == engine.asked()[0]["tools"]
    added, refunded, broken, invalid = results_in(engine.asked()[1])
    assert (added, refunded, shop.refunds) == ('{"result":3}', "refunded with ***", [7])
    assert "out of stock" in broken and invalid.startswith("Error: MCP_ERROR")


async def test_only_allowed_tools_are_offered_or_called_and_names_stay_apart(engine, shop):
    node = await engine.provider(
        "openai", says("", ("orders_refund", {"order": 7}), ("shop_add", {"a": 1, "b": 1})), says("No.")
    )
    node |= {
        "tools": {"add": {"nextModule": "own"}},
        "mcp": {"credential": await connect(engine, shop), "allow": "add"},
    }
    await engine.output(agent=("agent", node), own=("end", {}))
    assert offered(engine) == ["add", "shop_add"] and not shop.refunds
    refused, added = results_in(engine.asked()[1])
    assert "there is no tool" in refused and added == '{"result":2}'


async def test_a_call_waits_for_its_approval_and_a_rejected_one_is_not_made(engine, shop):
    calls = ("orders_refund", {"order": 7}), ("orders_refund", {"order": 8}), ("add", {"a": 1, "b": 1})
    node = await engine.provider("openai", says("", *calls), says("Done."))
    server = {"credential": await connect(engine, shop), "approval": ["orders.refund"]}
    await engine.run(until=Until.COMMITTED, agent=("agent", node | {"mcp": [server]}))
    await engine.answer(False, 1)
    await engine.cluster.restart()
    assert not shop.refunds
    await engine.answer(True, 2)
    await engine.ended("r1")
    assert shop.refunds == [8] and loads(results_in(engine.asked()[1])[0])["approved"] is False


async def test_a_misspelt_name_under_approval_lets_nothing_run(engine, shop):
    node = await engine.provider("openai", says("Hi"))
    server = {"credential": await connect(engine, shop), "approval": ["order.refund"]}
    failure = await engine.failure(agent=("agent", node | {"mcp": [server]}))
    assert 'did you mean "orders.refund"' in failure.message and not engine.asked()


async def test_the_node_gives_an_image_as_a_file(engine, shop):
    output = await engine.output(call=("mcp", {"credential": await connect(engine, shop), "tool": "picture"}))
    assert output == ["A dot", {"filename": "image", "contentType": "image/png", "base64": "UE5H"}]


async def test_a_refused_token_says_so(engine, shop):
    await engine.credential("shop", type="mcp", url=shop.url + "/mcp", token="another-token")
    failure = await engine.failure(call=("mcp", {"credential": "shop", "tool": "add"}))
    assert failure.message.endswith("/mcp answered 401")


async def test_oauth_asks_for_a_token_for_that_server(engine, shop):
    token_url = engine.api.route("/token", reply({"access_token": TOKEN}))
    await engine.credential(
        "shop", type="mcp", url=shop.url + "/mcp", tokenUrl=token_url, clientId="c", clientSecret="secret"
    )
    assert await engine.output(call=("mcp", {"credential": "shop", "tool": "add", "arguments": {"a": 1, "b": 1}})) == {
        "result": 2
    }
    [asked] = engine.api.requests
    assert b"resource=http" in asked.body
    with pytest.raises(ValueError, match="needs a tokenUrl"):
        parse_credential({"type": "mcp", "url": shop.url, "clientId": "c"})


async def test_an_address_that_is_no_mcp_server_fails_plainly(engine):
    await engine.credential("shop", type="mcp", url=engine.api.url + "/nothing")
    failure = await engine.failure(call=("mcp", {"credential": "shop", "tool": "add"}))
    assert (failure.type, failure.message) == ("MCP_ERROR", 'the MCP server "shop" failed: Not Found')


async def test_the_address_guard_holds():
    with MockApi() as api:
        async with open_engine(api, allow_private=False) as engine:
            await engine.credential("shop", type="mcp", url=api.url + "/mcp")
            failure = await engine.failure(call=("mcp", {"credential": "shop", "tool": "add"}))
    assert "CAUCE_ALLOWED_NETWORKS" in failure.message and not api.requests
