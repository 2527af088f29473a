"""The client of the journal's file service."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from typing import Any, Self

import grpc

from cauce.file_store.api import Description, FileMissing, FilesNotEnabled, FilesUnavailable, Piece
from cauce.service.rpc import Replicas
from cauce.service.rpc.options import pings
from cauce.service.rpc.replicas import REPLICA_FAILURES
from cauce.service.settings import ServiceSettings
from cauce.v1 import file_pb2 as pb
from cauce.v1.file_pb2_grpc import FileServiceStub

_TIMEOUT_S = 60
_PATIENCE_S = 15
_PAUSE_S = 0.25
_OWN_CONNECTIONS = pings(every_ms=5_000, answered_within_ms=5_000)
"""Channels with equal options share a connection, and an append must not queue behind a file."""


class RemoteFileStore:
    """Connects on first use, and rides out a restart of the journal. Without `may_write` it makes no files."""

    def __init__(
        self, settings: ServiceSettings, addresses: str, may_write: Callable[[], Awaitable[bool]] | None = None
    ) -> None:
        self._settings, self._addresses, self._may_write = settings, addresses, may_write

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if "_replicas" in vars(self):
            await self._replicas.close()

    async def begin(self, owner: str) -> str:
        if self._may_write is None or not await self._may_write():
            raise FilesNotEnabled
        return str((await self._call("BeginFile", pb.BeginFileRequest(owner=owner))).id)

    async def put(self, id: str, piece: Piece) -> None:
        await self._call("PutPiece", pb.PutPieceRequest(id=id, piece=pb.FilePiece(**piece._asdict())))

    async def seal(self, id: str, description: Description) -> None:
        await self._call("SealFile", pb.SealFileRequest(id=id, description=pb.FileDescription(**description._asdict())))

    async def describe(self, id: str, owner: str) -> Description:
        return read_description(await self._call("DescribeFile", pb.DescribeFileRequest(id=id, owner=owner)))

    async def get(self, id: str, owner: str, position: int, by_row: bool) -> Piece:
        request = pb.GetPieceRequest(id=id, owner=owner, position=position, by_row=by_row)
        return read_piece(await self._call("GetPiece", request))

    async def drop(self, ids: Sequence[str]) -> None:
        await self._call("DropFiles", pb.DropFilesRequest(ids=ids))

    async def untouched(self, for_ms: int, limit: int) -> dict[str, int]:
        request = pb.ListUntouchedFilesRequest(for_ms=for_ms, limit=limit)
        return dict((await self._call("ListUntouchedFiles", request)).begun_ms)

    async def keep(self, ids: Sequence[str]) -> None:
        await self._call("KeepFiles", pb.KeepFilesRequest(ids=ids))

    async def size_of(self, owner: str) -> int:
        return int((await self._call("MeasureFiles", pb.MeasureFilesRequest(owner=owner))).size)

    async def purge(self) -> bool:
        return bool((await self._call("PurgeFiles", pb.PurgeFilesRequest())).more)

    @cached_property
    def _replicas(self) -> Replicas[Any]:
        return Replicas(self._settings, self._addresses, FileServiceStub, _OWN_CONNECTIONS)

    async def _call(self, method: str, request: Any) -> Any:
        give_up_at = time.monotonic() + _PATIENCE_S
        while True:
            try:
                return await self._replicas.call(lambda stub: getattr(stub, method)(request, timeout=_TIMEOUT_S))
            except grpc.aio.AioRpcError as error:
                if error.code() is grpc.StatusCode.NOT_FOUND:
                    raise FileMissing(request.id) from None
                if error.code() is grpc.StatusCode.UNIMPLEMENTED:
                    raise FilesNotEnabled from None
                if error.code() not in REPLICA_FAILURES or time.monotonic() > give_up_at:
                    raise FilesUnavailable(f"the store of files gave no answer: {error.details()}") from None
            await asyncio.sleep(_PAUSE_S)


def read_description(message: pb.FileDescription) -> Description:
    rows = message.rows if message.HasField("rows") else None
    return Description(message.filename, message.content_type, message.size, rows)


def read_piece(message: pb.FilePiece) -> Piece:
    return Piece(message.first_byte, message.size, message.first_row, message.rows, message.packed)
