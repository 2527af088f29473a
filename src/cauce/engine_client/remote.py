"""`Engines` over gRPC."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Self

from cauce.engine_client.api import NoOwner, NotTaken, OutcomeUnknown, Overloaded
from cauce.engine_client.channels import Channels
from cauce.engine_client.directory import Directory
from cauce.engine_client.placement import Placement
from cauce.engine_client.stream import CommandStream
from cauce.journal_client.api import Journal
from cauce.logstream.codec import encode
from cauce.logstream.records import Command, Reply
from cauce.records.codec import CODEC
from cauce.service.settings import ServiceSettings
from cauce.v1 import engine_pb2 as pb

_PATIENCE_S = 15
"""How long a command is held for an owner, and how long that owner may take to commit it."""


class RemoteEngines:
    def __init__(self, settings: ServiceSettings, journal: Journal, patience_s: float = _PATIENCE_S) -> None:
        self._directory = Directory(journal)
        self._channels = Channels(settings, self._directory)
        self.place_new_run = Placement(self._directory).choose
        self._patience_s = patience_s
        self._streams: dict[str, CommandStream] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def partitions(self) -> int:
        return self._directory.partitions

    @property
    def ready(self) -> bool:
        return self._directory.all_owned

    async def __aenter__(self) -> Self:
        self._now_s = asyncio.get_running_loop().time
        self._spawn(self._directory.run())
        self._spawn(self._channels.run())
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def call(self, partition: int, command: Command, wait_s: float = 0) -> Reply:
        encoded = encode(command)
        began_s = now_s = self._now_s()
        in_doubt = False
        while True:
            if (stream := self._stream_to(partition)) is not None:
                left_s = max(began_s + wait_s - now_s, 0)
                sent = stream.send(partition, encoded, round(left_s * 1000), now_s + left_s + self._patience_s)
                outcome, reply = await sent
                if outcome == pb.COMMAND_OUTCOME_ANSWERED:
                    return CODEC.reply(reply)
                in_doubt = in_doubt or outcome == pb.COMMAND_OUTCOME_UNSPECIFIED
                if outcome == pb.COMMAND_OUTCOME_OVERLOADED and not in_doubt:
                    raise Overloaded(f"partition {partition} is overloaded")
                if outcome == pb.COMMAND_OUTCOME_MISROUTED:
                    raise NotTaken(f"the engine of partition {partition} does not take this {type(command).__name__}")
            out_of_patience = self._now_s() > began_s + self._patience_s
            if in_doubt and (out_of_patience or not command.idempotent):
                raise OutcomeUnknown(f"the engine of partition {partition} was lost before it answered")
            if out_of_patience:
                raise NoOwner(f"no engine serves partition {partition}")
            await self._directory.refresh()
            now_s = self._now_s()

    def _stream_to(self, partition: int) -> CommandStream | None:
        if (address := self._directory.addresses.get(partition)) is None:
            return None
        stream = self._streams.get(address)
        if stream is None or not stream.open:
            if (channel := self._channels.connected_to(address)) is None:
                return None
            self._streams = {known: each for known, each in self._streams.items() if each.open}
            stream = self._streams[address] = CommandStream(channel)
            self._spawn(stream.run())
        return stream

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
