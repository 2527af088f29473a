"""Anthropic's messages."""

import re
from collections import defaultdict
from contextlib import suppress

from cauce.models.apis.api import Api, Said, arguments_of, instructions, native_of
from cauce.models.apis.schemas import closed
from cauce.models.attachments import Attachment
from cauce.models.messages import Call, Message, Request
from cauce.models.prices import Tokens
from cauce.workflow.values import Json, loads

_DEFAULT_OUTPUT_TOKENS = 8_192
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn")
_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")


def _body(request: Request) -> dict[str, Json]:
    messages: list[Json] = []
    for message in request["messages"]:
        role, blocks = "assistant" if message["role"] == "assistant" else "user", _blocks(message, request)
        # A turn's results must come in one message, and none may be empty.
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})
    body: dict[str, Json] = {
        "model": request["model"],
        "system": instructions(request) or None,
        "messages": messages,
        "max_tokens": request.get("maxOutputTokens", _DEFAULT_OUTPUT_TOKENS),
        "temperature": request.get("temperature"),
    }
    if tools := request.get("tools"):
        body["tools"] = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["inputSchema"]}
            for tool in tools
        ]
        # The next turn begins with all of this one.
        body["cache_control"] = {"type": "ephemeral"}
    if shape := closed(request.get("outputSchema")):
        body["output_config"] = {"format": {"type": "json_schema", "schema": shape}}
    return body


def _blocks(message: Message, request: Request) -> list[Json]:
    text = message["text"]
    if message["role"] == "tool":
        failed = message.get("failed", False)
        return [{"type": "tool_result", "tool_use_id": _id(message["call"]), "content": text, "is_error": failed}]
    if native := native_of(message, "anthropic", request):
        return list(native)
    return [
        *map(_attached, message.get("files", ())),
        *([{"type": "text", "text": text}] if text.strip() else ()),
        *(
            {"type": "tool_use", "id": _id(call["id"]), "name": call["name"], "input": arguments_of(call)}
            for call in message.get("calls", ())
        ),
    ]


def _id(id: str) -> str:
    """Another provider may have made it."""
    return _NOT_IN_AN_ID.sub("_", id)


def _attached(file: Attachment) -> Json:
    if file.kind == "text":
        return {"type": "text", "text": file.content}
    source = {"type": "base64", "media_type": file.media_type, "data": file.content}
    if file.kind == "image":
        return {"type": "image", "source": source}
    return {"type": "document", "source": source, "title": file.filename}


def _read(answer: Json, request: Request) -> Said:
    blocks, reason, tokens = answer["content"], answer.get("stop_reason"), _tokens(answer.get("usage"))
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    if reason == "refusal":
        return Said((answer.get("stop_details") or {}).get("explanation") or text, [], "refused", tokens)
    if reason in _CUT_OFF:
        return Said(text, [], "cut off", tokens)
    calls: list[Call] = [
        {"id": block["id"], "name": block["name"], "arguments": block["input"]}
        for block in blocks
        if block["type"] == "tool_use"
    ]
    if not calls or all(block["type"] in ("text", "tool_use") for block in blocks):
        return Said(text, calls, "done", tokens)
    native = [block | {"input": {}} if isinstance(block.get("input"), str) else block for block in blocks]
    return Said(text, calls, "done", tokens, native)


def _tokens(usage: Json) -> Tokens | None:
    if not usage:
        return None
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    return Tokens(usage["input_tokens"] + read + written, usage["output_tokens"], read, written)


class _Assembly:
    def __init__(self) -> None:
        self._answer: dict[str, Json] = {}
        self._blocks: dict[int, dict[str, Json]] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def add(self, event: Json) -> str:
        match event:
            case {"type": "message_start", "message": message}:
                self._answer = message
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks[index] = block
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                for key in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    self._pieces[index, key].append(delta[key])
                return str(delta.get("text", ""))
            case {"type": "message_delta", "delta": delta}:
                counted = {key: count for key, count in event.get("usage", {}).items() if count is not None}
                self._answer |= {**delta, "usage": self._answer.get("usage", {}) | counted}
        return ""

    def answer(self) -> Json:
        for (index, key), pieces in self._pieces.items():
            block, text = self._blocks[index], "".join(pieces)
            if key != "partial_json":
                block[key] = block.get(key, "") + text
            elif text:
                block["input"] = text
                with suppress(ValueError):
                    block["input"] = loads(text)
        return self._answer.get("stop_reason") and self._answer | {"content": list(self._blocks.values())}


API = Api("v1/messages", _body, {"stream": True}, _read, _Assembly)
