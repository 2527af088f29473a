"""A process that converts, one request at a time. It reaches the store by asking the engine that started it.

Both ways, a message is four bytes of length and a MessagePack array.
"""

import os
import resource
import socket
import sys
from importlib import import_module
from typing import Any

import msgspec

from cauce.effects.conversions.workspace import Workspace, converted
from cauce.file_store.api import Description
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import encode_payload, loads

LENGTH_BYTES = 4
OUT_OF_MEMORY = 3
"""Its exit status."""


def frame(*message: object) -> bytes:
    encoded = msgspec.msgpack.encode(message)
    return len(encoded).to_bytes(LENGTH_BYTES) + encoded


class _Engine:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._reader = connection, connection.makefile("rb")

    def receive(self) -> Any:
        if len(head := self._reader.read(LENGTH_BYTES)) < LENGTH_BYTES:
            os._exit(0)
        return msgspec.msgpack.decode(self._reader.read(int.from_bytes(head)))

    def send(self, *message: object) -> None:
        self._connection.sendall(frame(*message))

    def describe(self, id: str) -> Description:
        return Description(*self._ask("describe", id))

    def read(self, id: str, first_byte: int) -> bytes:
        return bytes(self._ask("read", id, first_byte))

    def lines(self, id: str, start: int, end: int) -> bytes:
        return bytes(self._ask("lines", id, start, end))

    def begin(self, is_dataset: bool) -> None:
        self.send("begin", is_dataset)

    def write(self, content: bytes) -> None:
        self.send("write", content)

    def seal(self, filename: str, content_type: str) -> tuple[str, Description]:
        id, description = self._ask("seal", filename, content_type)
        return id, Description(*description)

    def _ask(self, *message: object) -> Any:
        self.send(*message)
        return self.receive()[0]


def _outcome(engine: _Engine, limits: Limits, module_type: str, text: bytes) -> tuple[object, ...]:
    request = loads(text)
    convert = import_module(f"cauce.modules.{module_type}").convert
    try:
        output = converted(convert, request, Workspace(limits, engine, streams=bool(request.get("stream"))))
        return "done", encode_payload(output, limits)
    except NodeError as error:
        return "failed", str(error.type), error.message
    except MemoryError:
        raise
    except BaseException as error:  # A library in Rust panics with one that is no Exception.
        return "failed", ErrorType.FILE_ERROR.value, f"cannot convert the input: {type(error).__name__}: {error}"


def main() -> None:
    limits = msgspec.json.decode(sys.argv[1], type=Limits)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (limits.max_conversion_memory_bytes,) * 2)
    engine = _Engine(socket.socket(fileno=sys.stdin.fileno()))
    try:
        while True:
            engine.send(*_outcome(engine, limits, *engine.receive()))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main()
