"""Spans as OpenTelemetry's conventions for generative AI name them. They hold no prompt, argument or answer."""

from typing import Any

from cauce.workflow.tracing import SpanLabel, Tracing
from cauce.workflow.values import Json


def _call(operation: str, config: Any, state: Json, outcome: Json) -> SpanLabel:
    said = outcome if isinstance(outcome, dict) else {}
    usage, fallbacks = said.get("usage") or {}, (state or {}).get("fallbacks", 0)
    asked = (config.fallback[:fallbacks] if fallbacks else None) or [config]
    model = asked[-1].model.constant
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": said.get("api") if operation == "chat" else "openai",
        "gen_ai.request.model": model,
        "gen_ai.response.model": said.get("model"),
        "gen_ai.usage.input_tokens": usage.get("inputTokens"),
        "gen_ai.usage.output_tokens": usage.get("outputTokens"),
    }
    name = f"{operation} {model or said.get('model') or ''}".strip()
    return SpanLabel(name, {key: value for key, value in attributes.items() if value is not None})


def _chat(config: Any, state: Json, outcome: Json) -> SpanLabel | None:
    return None if state.get("stage") == "listing" else _call("chat", config, state, outcome)


def _agent(node_id: str) -> SpanLabel:
    return SpanLabel(f"invoke_agent {node_id}", {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": node_id})


def _tool(state: Json, index: int) -> SpanLabel:
    id, name, made = state["calls"][index]
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": id}
    if not made:  # Its name may be anything that the model wrote.
        return SpanLabel("execute_tool", attributes, "INVALID_CALL")
    return SpanLabel(f"execute_tool {name}", attributes | {"gen_ai.tool.name": name})


LLM = Tracing(_chat)
AGENT = Tracing(_chat, _agent, _tool)
EMBED = Tracing(lambda config, state, outcome: _call("embeddings", config, state, outcome))
