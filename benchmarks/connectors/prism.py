"""Deploys an `api` node for an operation, and sends its request to Prism, which judges it by the same document."""

import asyncio
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from cauce.connectors.model import Operation
from cauce.effects.runner import EffectRunner, Secrets
from cauce.workflow.definition.compile import compile_deployed, compile_workflow
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext
from cauce.workflow.values import Json, dumps, loads

_PATIENCE_S = 30
_MEDIA_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "multipart": "multipart/form-data",
}


class Verdict(NamedTuple):
    kind: Literal["accepted", "refused by Cauce", "refused by Prism", "not judged"]
    reason: str = ""


class Prism:
    def __init__(self) -> None:
        self._process: Process | None = None

    async def judge(self, file: Path, path: str, operation: Operation) -> Verdict:
        body = operation.body
        media_type = body and (body.media_type or _MEDIA_TYPES.get(body.encoding, "*/*"))
        served = await self._ask(
            {"file": str(file), "method": operation.method.lower(), "path": path, "mediaType": media_type}
        )
        if "skipped" in served:
            return Verdict("not judged", served["skipped"])
        keys = {(each.place, each.name): key for key, each in operation.parameters.items()}
        params = {keys[place, name]: value for place, name, value in served["params"] if (place, name) in keys}
        try:
            await _call(replace(operation, server=served["url"]), params, served.get("body"))
        except DefinitionError as error:
            return Verdict("refused by Cauce", str(error.problems[0]).removeprefix("modules.n.config."))
        except NodeError as error:
            if error.details is None:
                return Verdict("refused by Cauce" if error.type == "TEMPLATE_ERROR" else "not judged", error.message)
            answer = error.details["body"] if isinstance(error.details["body"], dict) else {}
            reason = str(answer.get("validation") or answer.get("detail") or answer.get("title") or error.message)
            return Verdict("not judged" if error.details["status"] >= 500 else "refused by Prism", reason)
        return Verdict("accepted")

    async def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _ask(self, question: Json) -> Json:
        if self._process is None:
            script = Path(__file__).with_name("prism.cjs")
            self._process = await asyncio.create_subprocess_exec(
                "node", script, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=2**26
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(dumps(question) + b"\n")
        try:
            return loads(await asyncio.wait_for(self._process.stdout.readline(), _PATIENCE_S))
        except (TimeoutError, ValueError):
            await self.close()
            return {"skipped": "Prism stalled or ended"}


async def _call(operation: Operation, params: Json, body: Json) -> None:
    # An example that looks like a template is data, and so comes from the input.
    data = {"params": params, "body": body}
    written = {key: f"{{{{{key}}}}}" if b"{{" in dumps(value) else value for key, value in data.items()}
    node = {"type": "api", "config": {"connector": "c", "operation": "op", **written}}
    limits = Limits()
    checked = compile_workflow(
        {"name": "w", "start": "n", "modules": {"n": node}}, limits, None, {"c": {"op": operation}}
    )
    built = compile_deployed(loads(checked.stored())).nodes["n"]
    result: Json = built.module.run(data, built.config, StaticContext(input=data))
    async with EffectRunner(limits, None, allowed_networks=["127.0.0.1/32"]) as runner:
        request = dumps(result["_action"].request)
        await runner.perform(
            built.module,
            request,
            idempotency_key="k",
            timeout_ms=1000 * _PATIENCE_S,
            trace_headers={},
            secrets=Secrets(),
        )
