"""The client of the engines' rehearsal service."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import suppress

import grpc
import msgspec

from cauce.journal_client.api import Journal
from cauce.rehearsal_client.messages import TIMEOUT_S, Answer, Part
from cauce.service.rpc import channel
from cauce.service.settings import ServiceSettings
from cauce.v1.rehearsal_pb2 import PlayRequest, PlayResponse
from cauce.v1.rehearsal_pb2_grpc import RehearsalServiceStub

_BATCH_BYTES = 256 * 1024


class RehearsalFailed(Exception):
    """No engine gave an answer. Asking again is safe."""


async def ask_an_engine(settings: ServiceSettings, journal: Journal, parts: AsyncIterator[Part]) -> Answer:
    addresses = [head.address for head in (await journal.describe_cluster()).heads if head.owner]
    if not addresses:
        raise RehearsalFailed("no engine is running")
    async with channel(settings, random.choice(addresses)) as opened:
        call = RehearsalServiceStub(opened).Play(None, timeout=TIMEOUT_S)
        try:
            # Writing to a call that has ended raises one of these, and awaiting the call then tells why it ended.
            with suppress(asyncio.InvalidStateError, grpc.aio.AioRpcError):
                async for batch in _batches(parts):
                    await call.write(PlayRequest(parts=msgspec.msgpack.encode(batch)))
                await call.done_writing()
            response: PlayResponse = await call
        except grpc.aio.AioRpcError as error:
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                return Answer(refusal=f"playing the runs took more than {TIMEOUT_S} s; ask for fewer")
            raise RehearsalFailed(f"the engine could not play the runs: {error.details()}") from error
    return msgspec.msgpack.decode(response.answer, type=Answer)


async def _batches(parts: AsyncIterator[Part]) -> AsyncIterator[list[msgspec.Raw]]:
    batch: list[msgspec.Raw] = []
    size_bytes = 0
    async for part in parts:
        batch.append(msgspec.Raw(msgspec.msgpack.encode(part)))
        size_bytes += len(batch[-1])
        if size_bytes >= _BATCH_BYTES:
            yield batch
            batch, size_bytes = [], 0
    yield batch
