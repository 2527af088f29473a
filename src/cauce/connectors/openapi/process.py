"""Imports a document in a process of its own, so that a server neither waits for it nor keeps its memory."""

import asyncio
import os
import resource
import sys
from asyncio.subprocess import PIPE
from contextlib import suppress

import msgspec
from msgspec import Struct

from cauce.connectors.packing import Packed, pack
from cauce.workflow.limits import MIB, Limits

MAX_SECONDS = 30
"""Of the processor's time, so that a busy machine refuses nothing."""
MAX_PACKED_BYTES = 15 * MIB

_MAX_MEMORY_BYTES = 2048 * MIB


class Outcome(Struct, frozen=True):
    packed: Packed | None = None
    warnings: list[tuple[str, str]] = []
    refusal: str = ""


async def import_apart(data: bytes, limits: Limits, max_seconds: int = MAX_SECONDS) -> Outcome:
    command = sys.executable, "-P", "-m", __name__, msgspec.json.encode(limits).decode(), str(max_seconds)
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, start_new_session=True)
    try:
        output, _ = await process.communicate(data)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode and process.returncode < 0:
        return Outcome(refusal=f"importing the document takes more than {max_seconds} s, or too much memory")
    return msgspec.msgpack.decode(output, type=Outcome)


def _import(data: bytes, limits: Limits) -> Outcome:
    from cauce.connectors.openapi.importing import import_document

    try:
        imported = import_document(data, limits)
        packed = pack(imported.connector, data)
    except ValueError as error:
        return Outcome(refusal=str(error))
    except MemoryError:
        return Outcome(refusal=f"importing the document takes more than {_MAX_MEMORY_BYTES // MIB:,} MiB of memory")
    if sum(map(len, packed.parts)) > MAX_PACKED_BYTES:
        return Outcome(refusal=f"its operations take more than {MAX_PACKED_BYTES // MIB} MiB packed; split it up")
    return Outcome(packed, imported.warnings)


if __name__ == "__main__":
    os.nice(10)
    for kind, most in ((resource.RLIMIT_CPU, int(sys.argv[2])), (resource.RLIMIT_DATA, _MAX_MEMORY_BYTES)):
        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(kind, (most, most))
    outcome = _import(sys.stdin.buffer.read(), msgspec.json.decode(sys.argv[1], type=Limits))
    sys.stdout.buffer.write(msgspec.msgpack.encode(outcome))
