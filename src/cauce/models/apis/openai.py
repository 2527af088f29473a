"""OpenAI's chat completions, which Ollama, llama.cpp, OpenRouter, Gemini and many others also speak."""

from contextlib import suppress

from cauce.models.apis.api import Api, Said, arguments_of, instructions, native_of
from cauce.models.apis.schemas import closed, requires_all
from cauce.models.attachments import Attachment
from cauce.models.messages import Call, Message, Request
from cauce.models.prices import Tokens
from cauce.workflow.values import Json, dumps, loads

_REASONING = ("reasoning_content", "reasoning_details")
"""DeepSeek and OpenRouter want these back with a turn's calls, as Gemini does each call's `extra_content`."""
_WRAPPER = "answer"


def _body(request: Request) -> dict[str, Json]:
    messages = [{"role": "system", "content": system}] if (system := instructions(request)) else []
    body: dict[str, Json] = {
        "model": request["model"],
        "messages": messages + [_message(message, request) for message in request["messages"]],
        "max_completion_tokens": request.get("maxOutputTokens"),
        "temperature": request.get("temperature"),
    }
    if tools := request.get("tools"):
        functions = (
            {"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]} for t in tools
        )
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    if "outputSchema" in request:
        schema = _as_object(request["outputSchema"])
        strict = (shape := closed(schema)) is not None and requires_all(shape)
        format = {"name": "output", "schema": shape if strict else schema, "strict": strict}
        body["response_format"] = {"type": "json_schema", "json_schema": format}
    return body


def _as_object(schema: Json) -> Json:
    """The API takes no other root."""
    if schema.get("type") == "object":
        return schema
    shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    inner = {key: value for key, value in schema.items() if key not in shared and key != "$schema"}
    return {"type": "object", "properties": {_WRAPPER: inner}, "required": [_WRAPPER], **shared}


def _message(message: Message, request: Request) -> Json:
    text = message["text"]
    if message["role"] == "tool":
        return {"role": "tool", "tool_call_id": message["call"], "content": text}
    if files := message.get("files"):
        return {
            "role": "user",
            "content": [*map(_attached, files), *([{"type": "text", "text": text}] if text else ())],
        }
    if not (calls := message.get("calls")):
        return {"role": message["role"], "content": text}
    native = dict(native_of(message, "openai", request) or {})
    extras = native.pop("calls", None) or [{}] * len(calls)
    written = [
        {"id": call["id"], "type": "function", "function": _function(call), **extra}
        for call, extra in zip(calls, extras, strict=True)
    ]
    return {"role": "assistant", "content": text or None, "tool_calls": written, **native}


def _function(call: Call) -> Json:
    return {"name": call["name"], "arguments": dumps(arguments_of(call)).decode()}


def _attached(file: Attachment) -> Json:
    if file.kind == "text":
        return {"type": "text", "text": file.content}
    url = f"data:{file.media_type};base64,{file.content}"
    if file.kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": file.filename, "file_data": url}}


def _read(answer: Json, request: Request) -> Said:
    choice, tokens = answer["choices"][0], tokens_in(answer)
    message, reason = choice["message"], choice.get("finish_reason")
    text, written = _text(message.get("content")), message.get("tool_calls") or []
    if message.get("refusal") or reason == "content_filter":
        return Said(message.get("refusal") or text, [], "refused", tokens)
    if reason == "length":
        return Said(text, [], "cut off", tokens)
    if "outputSchema" in request and request["outputSchema"].get("type") != "object":
        with suppress(ValueError, LookupError, TypeError):
            text = dumps(loads(text)[_WRAPPER]).decode()
    calls: list[Call] = [
        {"id": each.get("id") or "", "name": each["function"]["name"], "arguments": each["function"].get("arguments")}
        for each in written
    ]
    native = {key: message[key] for key in _REASONING if calls and message.get(key)}
    if any("extra_content" in each for each in written):
        native["calls"] = [{key: each[key] for key in each.keys() & {"extra_content"}} for each in written]
    return Said(text, calls, "done", tokens, native)


def tokens_in(answer: Json) -> Tokens | None:
    if not (usage := answer.get("usage")):
        return None
    details, input = usage.get("prompt_tokens_details") or {}, usage.get("prompt_tokens") or 0
    # Gemini counts a model's thinking only in the total.
    output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - input)
    return Tokens(*map(int, (input, output, details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0)))


def _text(content: Json) -> str:
    """Mistral's reasoning models give a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


class _Assembly:
    def __init__(self) -> None:
        self._answer: dict[str, Json] = {}
        self._reason = None
        self._texts: dict[str, list[str]] = {"content": [], "refusal": [], "reasoning_content": []}
        self._details: list[Json] = []
        self._calls: list[dict[str, Json]] = []
        self._by_index: dict[Json, dict[str, Json]] = {}

    def add(self, event: Json) -> str:
        self._answer |= {key: event[key] for key in ("model", "usage") if event.get(key)}
        if not event.get("choices"):
            return ""
        choice = event["choices"][0]
        delta, self._reason = choice.get("delta") or {}, choice.get("finish_reason") or self._reason
        for key, pieces in self._texts.items():
            pieces.append(_text(delta.get(key)))
        self._details += delta.get("reasoning_details") or ()
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)
        return self._texts["content"][-1]

    def _add_to_call(self, piece: Json) -> None:
        call, function = self._by_index.get(piece.get("index")), piece.get("function") or {}
        # Some servers give every call the same index, or none.
        if call is None or (piece.get("id") or call["id"]) != call["id"]:
            call = self._by_index[piece.get("index")] = {"id": piece.get("id"), "name": "", "pieces": [], "extra": {}}
            self._calls.append(call)
        call["name"] = call["name"] or function.get("name") or ""
        call["pieces"].append(function.get("arguments") or "")
        call["extra"] |= {key: piece[key] for key in piece.keys() & {"extra_content"}}

    def answer(self) -> Json:
        calls = [
            {
                "id": call["id"],
                "function": {"name": call["name"], "arguments": "".join(call["pieces"])},
                **call["extra"],
            }
            for call in self._calls
        ]
        texts = {key: "".join(pieces) for key, pieces in self._texts.items()}
        message = {**texts, "tool_calls": calls, "reasoning_details": self._details}
        return self._reason and self._answer | {"choices": [{"message": message, "finish_reason": self._reason}]}


API = Api("chat/completions", _body, {"stream": True, "stream_options": {"include_usage": True}}, _read, _Assembly)
