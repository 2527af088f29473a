"""Holds each request of the shipped connectors against the vendor's own description of its API."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from benchmarks.connectors.samples import sample_call
from cauce.connectors.checks import check_call
from cauce.connectors.hooks import hook
from cauce.connectors.model import Operation, Schema
from cauce.connectors.openapi.importing import import_document
from cauce.connectors.request import ApiRequest, build_request
from cauce.connectors.shipped import shipped, shipped_names
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json

DOCUMENTS = {
    "calendar": "googleapis.com/calendar.json",
    "drive": "googleapis.com/drive.json",
    "github": "github.com/api.github.com.json",
    "gmail": "googleapis.com/gmail.json",
    "notion": "notion.com.json",
    "sheets": "googleapis.com/sheets.json",
    "slack": "slack.com.json",
    "telegram": "telegram.org.json",
}


class _Context:
    idempotency_key = "key"


async def compare_shipped(directory: Path) -> None:
    for name in shipped_names():
        operations = shipped(name).operations
        if name not in DOCUMENTS:
            print(f"{name}: the directory has no description of these {len(operations)} operations")
            continue
        theirs = import_document((directory / DOCUMENTS[name]).read_bytes(), Limits()).connector.operations.values()
        differences = {
            id: [each for request in await _requests(ours) for each in _differences(ours, request, list(theirs))]
            for id, ours in operations.items()
        }
        print(f"{name}: {sum(not each for each in differences.values())} of {len(operations)} agree in everything")
        for id, found in differences.items():
            if found:
                print(f"  {id}: {'; '.join(found)}")


async def _requests(operation: Operation) -> list[ApiRequest]:
    """With every parameter and field, and as the adapter sends them."""
    call, sent = sample_call(operation), []
    call["params"].pop("headerRow", None)
    is_row = operation.body and operation.adapter.startswith("sheets.")
    request = build_request(operation, call["params"], {"a": 1} if is_row else call.get("body"), "c")

    async def send(request: ApiRequest) -> Any:
        sent.append(request)
        return {"values": [["a"]], "raw": ""}

    await (hook(operation.adapter)(request, send, _Context()) if operation.adapter else send(request))
    return sent


def _differences(ours: Operation, request: ApiRequest, theirs: list[Operation]) -> Iterator[str]:
    address, _, query = request["url"].replace("/upload/", "/").partition("?")
    matches = [each for each in theirs if each.method == request["method"] and _is_at(each, address, bool(ours.server))]
    if not matches:
        yield f"{request['method']} {address} is not described"
        return
    match = min(matches, key=lambda each: each.path.count("{"))
    pairs = parse_qsl(query)
    params: dict[str, Json] = {name: [v for n, v in pairs if n == name] for name, _ in pairs}
    params = {name: values[0] if len(values) == 1 else values for name, values in params.items()}
    params |= {key: "{{any}}" for key, each in match.parameters.items() if each.place == "path"}
    # Google's descriptions give the bodies of operations that also take uploads another media type than JSON.
    has_fields = "bodyType" in request and (match.body is None or match.body.encoding != "raw")
    body = request["body"] or None if has_fields else "{{any}}" if match.body else None
    for finding in check_call(match, params, body, True, lambda *_: ""):
        yield f"{'.'.join(map(str, finding.location))}: {finding.message}"
    if (
        not ours.adapter
        and "base64" not in ours.answer.get("properties", {})
        and (unknown := list(_unknown_fields(ours.answer, match.answer, "")))
    ):
        yield f"the answer is not said to have {', '.join(unknown)}"


def _is_at(operation: Operation, address: str, with_server: bool) -> bool:
    pieces = re.split(r"\{[^{}]+\}", (operation.server if with_server else "") + operation.path)
    return bool(re.fullmatch("[^/:]+".join(map(re.escape, pieces)), address))


def _unknown_fields(ours: Schema, theirs: Schema, path: str) -> Iterator[str]:
    if "items" in ours:
        yield from _unknown_fields(ours["items"], theirs.get("items", {}), path)
    for name, field in ours.get("properties", {}).items() if "properties" in theirs else ():
        if name in theirs["properties"]:
            yield from _unknown_fields(field, theirs["properties"][name], f"{path}{name}.")
        else:
            yield path + name
