from typing import Annotated

from pydantic import Field

from cauce.effects.loading import preload
from cauce.workflow.actions import Effect
from cauce.workflow.config import CredentialName, DynamicKey, NodeConfig, Templated
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.marks import Takes
from cauce.workflow.module import EffectContext, Module, Result
from cauce.workflow.values import Json
from cauce.workflow.wording import show


class McpConfig(NodeConfig):
    """Calls one tool of an [MCP server](agents.md#mcp-servers), and outputs its structured result, or else its text.

    A result of several parts is a list, with images and other bytes as files. A failure that the tool reports is an
    `MCP_ERROR`. Few servers know an idempotency key, so give a call that changes something `atMostOnce`.
    """

    credential: Annotated[CredentialName, Takes.only("mcp")] = Field(description="A credential of the type `mcp`.")
    tool: DynamicKey = Field(description="The tool's name.")
    arguments: Templated | None = Field(default=None, description="An object.")


def run(data: Json, config: McpConfig, context: Context) -> Result:
    if not isinstance(arguments := config.arguments.render(context) if config.arguments else {}, dict):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"arguments: expected an object, found {show(arguments)}")
    return {
        "_action": Effect(
            {"credential": config.credential, "tool": config.tool.render(context), "arguments": arguments}
        )
    }


async def perform(request: Json, context: EffectContext) -> Json:
    await preload("cauce.effects.mcp.client")
    from cauce.effects.mcp.client import call_tool, list_tools

    if "tool" not in request:
        return {"tools": await list_tools(request["credential"], context)}
    return await call_tool(request["credential"], request["tool"], request["arguments"], context)


MODULE = Module(type="mcp", category="Models", config=McpConfig, run=run, perform=perform, format_level=2)
