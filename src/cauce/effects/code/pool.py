"""Runs scripts in worker processes, which can be killed whatever a script is doing."""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Self

from cauce.effects.process_pool import ProcessPool
from cauce.effects.stored import with_rows_in_json
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.module import EffectContext
from cauce.workflow.values import Json, dumps, parse_json

_MAX_WORKERS = 4
_ENVELOPE_BYTES = 64
_FRAME = re.compile(r"\(<input>:(\d+)")
_SYNTAX_PLACE = re.compile(r"<input>:(\d+)")
_OUT_OF_MEMORY = ("InternalError: out of memory", "InternalError: string too long", "null")
"""QuickJS throws null when it has no memory left even for an error."""


async def run_script(request: Json, context: EffectContext) -> Json:
    pool = await context.shared(_pool)
    question = await with_rows_in_json(dumps(request), context, only_batches=True)
    async with pool.worker(context) as worker:
        line = await worker.ask(question, context.limits)
        await context.reserve(len(line))
    try:
        outcome = parse_json(line, context.limits)
    except ValueError as error:
        raise NodeError(ErrorType.CODE_ERROR, f"the result is not valid JSON: {error}") from None
    if "error" in outcome:
        raise _failure(str(outcome["error"]), outcome.get("stack", ""), request["code"], context.limits)
    if "value" not in outcome:
        raise NodeError(ErrorType.EMPTY_RETURN_DATA, "the code returned nothing; end it with `return`")
    return outcome["value"]


def _failure(message: str, stack: str, code: str, limits: Limits) -> NodeError:
    if message in _OUT_OF_MEMORY:
        limit = limits.describe("max_code_memory_bytes")
        return NodeError(ErrorType.LIMIT_EXCEEDED, f"the code needs more bytes of memory than {limit}")
    last = code.count("\n") + 1
    # A missing bracket is noticed after the last line. Those further down are the built-ins'.
    if lines := [int(n) for n in (*_FRAME.findall(stack), *_SYNTAX_PLACE.findall(stack)) if int(n) <= last + 1]:
        line = min(lines[0], last)
        return NodeError(ErrorType.CODE_ERROR, f"{message} (line {line})", {"line": line})
    return NodeError(ErrorType.CODE_ERROR, message)


class _Worker:
    def __init__(
        self, process: subprocess.Popen[bytes], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer

    @classmethod
    async def start(cls, limits: Limits) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_connection(sock=ours, limit=limits.max_payload_bytes + _ENVELOPE_BYTES)
            arguments = [str(limits.max_code_seconds), str(limits.max_code_memory_bytes)]
            # Popen uses vfork and exec. uvloop's subprocesses use fork, which is not safe once gRPC has started.
            process = subprocess.Popen(
                [sys.executable, "-S", "-P", "-X", "utf8", "-m", "cauce.effects.code.worker", *arguments],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "TZ": "UTC"},
                start_new_session=True,
            )
        return cls(process, reader, writer)

    @property
    def is_fit(self) -> bool:
        return self._process.poll() is None

    async def ask(self, request: bytes, limits: Limits) -> bytes:
        self._writer.write(request + b"\n")
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                return await self._reader.readuntil()
        except asyncio.LimitOverrunError:
            limit = limits.describe("max_payload_bytes")
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the result has more bytes than {limit}") from None
        status = await asyncio.to_thread(self._process.wait)
        if status == -signal.SIGPROF:
            limit = limits.describe("max_code_seconds")
            raise NodeError(ErrorType.LIMIT_EXCEEDED, f"the code ran for more seconds than {limit}")
        raise NodeError(ErrorType.CODE_ERROR, f"the code's process ended with status {status}", retryable=True)

    def stop(self) -> None:
        self._writer.transport.abort()
        self._process.kill()
        asyncio.get_running_loop().run_in_executor(None, self._process.wait)


def _pool() -> ProcessPool[_Worker]:
    return ProcessPool(_Worker.start, _MAX_WORKERS)
