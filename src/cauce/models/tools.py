"""What becomes of a model's calls, and what it is told of their results."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from cauce.models.agent_config import NOT_IN_A_NAME, TOOL_NAME_CHARACTERS, AgentConfig, Server, as_arguments
from cauce.models.messages import Call, Offer
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show, suggest

MOST_CALLS = 128
"""In one turn."""

Served = dict[str, tuple[str, str]]
"""By the name that the model knows, an MCP server's credential and its own name for the tool."""

_FILE_CONTENT = re.compile(r'"base64":"[A-Za-z0-9+/=]{100,}"')


class Branch(NamedTuple):
    input: Json
    starts: tuple[str, ...] = ()
    """None for a call that is not made. Its scope ends at once, with the reason as its result."""


def branch_for(call: Call, number: int, config: AgentConfig, served: Served, limits: Limits) -> Branch:
    name, arguments = call["name"], call["arguments"]
    credential, own_name = served.get(name, ("", ""))
    server = next((each for each in config.mcp if each.credential == credential and _allows(each, own_name)), None)
    if number >= MOST_CALLS:
        return Branch(f"one turn can make {MOST_CALLS} calls; make this one in the next")
    if (tool := config.tools.get(name)) is None and server is None:
        return Branch(f"there is no tool {show(name)}; the tools are: {', '.join((*config.tools, *served)) or 'none'}")
    if not isinstance(arguments, dict):
        return Branch(f"the arguments must be a JSON object, found {show(arguments)}")
    if tool is None:
        assert server is not None
        return Branch({"tool": own_name, "arguments": arguments}, (server.first_node(own_name),))
    if tool.input_schema and (mistakes := tool.input_schema.mistakes(arguments, limits)):
        return Branch(f"the arguments miss the tool's schema: {mistakes}")
    return Branch(arguments, tool.next_module)


def result_text(outcome: Mapping[str, Json], made: bool, most_characters: int) -> str:
    if (error := outcome.get("error")) is not None:
        details = error["details"]
        details = (
            {key: each for key, each in details.items() if key != "headers"} if isinstance(details, dict) else details
        )
        text = f"Error: {error['type']}: {error['message']}" + (f"\n{to_text(details)}" if details else "")
    elif not made:
        text = f"Error: {outcome['output']}"
    else:
        text = "null" if outcome["output"] is None else to_text(outcome["output"])
    return cut(_FILE_CONTENT.sub('"base64":"(left out)"', text), most_characters)


def cut(text: str, most_characters: int) -> str:
    if len(text) <= most_characters:
        return text
    return f"{text[:most_characters]}\n[Cut: these are the first {most_characters:,} of {len(text):,} characters.]"


def take_tools(server: Server, tools: list[Offer], config: AgentConfig, served: Served) -> list[Offer]:
    """Adds them to `served`. One whose name is taken gets its server's in front."""
    names = [tool["name"] for tool in tools]
    # A misspelt name under `approval` would let the real tool run unasked.
    for name in (*(server.allow or ()), *(server.approval if isinstance(server.approval, tuple) else ())):
        if name not in names:
            message = f"the server {show(server.credential)} has no tool {show(name)}{suggest(name, names)}"
            raise NodeError(ErrorType.MCP_ERROR, message)
    offers: list[Offer] = []
    for tool in tools:
        if _allows(server, own := tool["name"]):
            choices = (own, f"{server.credential}_{own}", f"t{len(served)}_{own}")
            fitting = (NOT_IN_A_NAME.sub("_", choice)[:TOOL_NAME_CHARACTERS] for choice in choices)
            name = next(each for each in fitting if each and each not in config.tools and each not in served)
            served[name] = server.credential, own
            schema = as_arguments(tool.get("inputSchema", {}))
            offers.append({"name": name, "description": tool.get("description", ""), "inputSchema": schema})
    return offers


def _allows(server: Server, tool: str) -> bool:
    return server.allow is None or tool in server.allow
