"""The settings of an `agent` node."""

import re
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from cauce.models.config import JsonSchema, ModelConfig, Schema, listed
from cauce.models.messages import Offer
from cauce.workflow.config import (
    CredentialName,
    DynamicKey,
    Location,
    Mistakes,
    PositiveCount,
    Section,
    Targets,
    TimeoutMs,
)
from cauce.workflow.marks import Takes
from cauce.workflow.values import Json
from cauce.workflow.wording import show

TOOL_NAME_CHARACTERS = 64
NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


def _takes_an_object(schema: Schema) -> Schema:
    if schema.source.get("type", "object") != "object":
        raise ValueError('a tool\'s arguments are an object, so expected "type": "object"')
    return schema


class Tool(Section):
    description: str | None = Field(
        default=None, description="Tells the model when to use it. A tool that starts at an `api` node has one."
    )
    input_schema: Annotated[JsonSchema, AfterValidator(_takes_an_object)] | None = Field(
        default=None, description="The JSON Schema of its arguments. By default none, or what an `api` node reads."
    )
    next_module: Targets = Field(description="Its first node, whose input is the arguments.")

    @model_validator(mode="before")
    @classmethod
    def _filled_in(cls, written: Json, info: ValidationInfo) -> Json:
        if not isinstance(written, dict) or not info.context or written.keys() >= {"description", "inputSchema"}:
            return written
        first = next(iter(targets), None) if isinstance(targets := written.get("nextModule"), list) else targets
        return (info.context.as_tool(str(first)) or {}) | written

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if not self.next_module:
            raise Mistakes([(("nextModule",), "expected the id of the node at which the tool starts")])
        return self

    def offer(self, name: str) -> Offer:
        schema = self.input_schema.source if self.input_schema else {}
        return {"name": name, "description": self.description or "", "inputSchema": as_arguments(schema)}


def as_arguments(schema: dict[str, Json]) -> dict[str, Json]:
    """Providers insist on both keys."""
    return {"type": "object", "properties": {}} | schema


def _names(value: Json) -> Json:
    return [value] if isinstance(value, str) else value


def _all_or_some(value: Json) -> Json:
    return {"true": True, "false": False}.get(value, [value]) if isinstance(value, str) else value


class Server(Section):
    credential: Annotated[CredentialName, Takes.only("mcp")] = Field(description="A credential of the type `mcp`.")
    allow: Annotated[tuple[str, ...] | None, BeforeValidator(_names)] = Field(
        default=None, description="The only tools to take. By default all that it has, now or later."
    )
    approval: Annotated[bool | tuple[str, ...], BeforeValidator(_all_or_some)] = Field(
        default=False, description="`true`, or the names of the tools, whose calls a person must approve first."
    )
    timeout_ms: TimeoutMs = Field(default="1m", validate_default=True, alias="timeout", description="For each call.")

    _node: str = PrivateAttr(default="")

    def first_node(self, tool: str) -> str:
        return f"{self._node}/approval" if self.approval is True or tool in (self.approval or ()) else self._node

    def nodes(self) -> dict[str, Json]:
        """A call is a branch like any other tool's. Few servers know an idempotency key, so none is made twice."""
        call = {"credential": self.credential, "tool": "{{_item.tool}}", "arguments": "{{_item.arguments}}"}
        nodes = {self._node: {"type": "mcp", "config": call | {"timeout": f"{self.timeout_ms}ms", "atMostOnce": True}}}
        if self.approval:
            question = {
                "title": "Let the agent call {{_item.tool}}?",
                "details": "{{_item}}",
                "approvedPath": self._node,
            }
            nodes[f"{self._node}/approval"] = {"type": "approval", "config": question}
        return nodes


class AgentConfig(ModelConfig):
    """Lets a [model call tools](agents.md#agent) until it has an answer, and outputs `{text, data, usage}`.

    A tool is a branch of the graph, and its last output is the result. Each call to the model or a tool is a step of
    its own. `timeout` and `retries` are for each call to the model, as with `llm`.
    """

    tools: dict[str, Tool] = Field(default_factory=dict, description="By the name under which the model calls each.")
    mcp: Annotated[tuple[Server, ...], listed("credential")] = Field(
        default=(), description="[MCP servers](agents.md#mcp-servers) whose tools it may call too."
    )
    session: DynamicKey | None = Field(
        default=None, description="Runs with the same key share a [conversation](agents.md#sessions), and take turns."
    )
    session_length: Annotated[PositiveCount, Field(le=1_000)] = Field(
        default=10, description="How many earlier exchanges it keeps."
    )
    session_ttl_ms: TimeoutMs = Field(
        default="30d",
        validate_default=True,
        alias="sessionTtl",
        description="It is forgotten after this long without use.",
    )
    max_turns: PositiveCount = Field(default=20, description="Calls to the model. Needing more is an error.")
    max_tokens: PositiveCount = Field(default=500_000, description="Tokens in and out, over all turns.")
    max_result_length: PositiveCount = Field(
        default=20_000, description="The characters of a tool's result that the model is shown."
    )

    @model_validator(mode="after")
    def _has_usable_tools(self, info: ValidationInfo) -> Self:
        if mistakes := list(self._mistakes()):
            raise Mistakes(mistakes)
        if (survey := info.context) is not None:
            for server in self.mcp:
                server._node = f"{survey.node_id}/{server.credential}"
                survey.implied |= {id: (survey.node_id, entry) for id, entry in server.nodes().items()}
        return self

    def _mistakes(self) -> Iterator[tuple[Location, str]]:
        for name in self.tools:
            if not 0 < len(name) <= TOOL_NAME_CHARACTERS or NOT_IN_A_NAME.search(name):
                yield (
                    ("tools", name),
                    f'providers take up to {TOOL_NAME_CHARACTERS} of A-Z, a-z, 0-9, "_" and "-" as a name',
                )
        seen = set()
        for index, server in enumerate(self.mcp):
            if server.credential in seen:
                yield ("mcp", index), f"{show(server.credential)} is listed twice"
            seen.add(server.credential)

    @property
    def settings(self) -> dict[str, Json]:
        return super().settings | (
            {"tools": [tool.offer(name) for name, tool in self.tools.items()]} if self.tools else {}
        )

    def branches(self) -> Iterator[str]:
        for tool in self.tools.values():
            yield from tool.next_module
        for server in self.mcp:
            yield from server.nodes()
