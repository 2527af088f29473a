"""`cauce.v1.FileService`. Postgres knows every file and piece, and holds their bytes too unless a bucket does."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import grpc
from prometheus_client import Counter

from cauce.file_store.api import FileMissing, FilesUnavailable
from cauce.file_store.ids import new_id
from cauce.file_store.remote import read_description, read_piece
from cauce.journal.database import Database
from cauce.journal_client.errors import JournalUnavailable
from cauce.service.database import Pool
from cauce.service.queries import load_queries
from cauce.v1 import file_pb2 as pb
from cauce.v1.file_pb2_grpc import FileServiceServicer

if TYPE_CHECKING:
    from cauce.journal.files.buckets import Bucket

Context = grpc.aio.ServicerContext[Any, Any]
Request = TypeVar("Request")
Reply = TypeVar("Reply")

_SQL = load_queries(Path(__file__).with_name("queries.sql"))
_PURGED_PIECES = 128
_PURGED_FILES = 100

BYTES = Counter("cauce_journal_file_bytes", "Bytes of stored files that were moved, before packing", ["direction"])


def _unary(
    method: Callable[["FileServicer", Request], Awaitable[Reply]],
) -> Callable[["FileServicer", Request, Context], Coroutine[Any, Any, Reply]]:
    @wraps(method)
    async def handle(self: "FileServicer", request: Request, context: Context) -> Reply:
        try:
            return await method(self, request)
        except FileMissing as error:
            await context.abort(grpc.StatusCode.NOT_FOUND, str(error))
        except (JournalUnavailable, FilesUnavailable) as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))

    return handle


class FileServicer(FileServiceServicer):
    """New files go to `bucket`, if there is one. Its objects outlast their file by `keep_objects_s`."""

    def __init__(self, pool: Pool, bucket: str | None, keep_objects_s: int) -> None:
        self._run = Database(pool, _SQL).run
        self._bucket = bucket
        self._keep_objects_s = keep_objects_s

    @_unary
    async def BeginFile(self, request: pb.BeginFileRequest) -> pb.BeginFileResponse:
        await self._run("begin", [id := new_id(), request.owner, self._bucket])
        return pb.BeginFileResponse(id=id)

    @_unary
    async def PutPiece(self, request: pb.PutPieceRequest) -> pb.PutPieceResponse:
        piece = read_piece(request.piece)
        (bucket,) = await self._one("writing", {"id": request.id}, request.id)
        if bucket:
            await open_bucket(bucket).put(request.id, piece.first_byte, piece.packed)
        await self._run("put", piece._asdict() | {"id": request.id, "packed": None if bucket else piece.packed})
        BYTES.labels("in").inc(piece.size)
        return pb.PutPieceResponse()

    @_unary
    async def SealFile(self, request: pb.SealFileRequest) -> pb.SealFileResponse:
        await self._one("seal", read_description(request.description)._asdict() | {"id": request.id}, request.id)
        return pb.SealFileResponse()

    @_unary
    async def DescribeFile(self, request: pb.DescribeFileRequest) -> pb.FileDescription:
        filename, content_type, size, rows = await self._one("describe", [request.id, request.owner], request.id)
        return pb.FileDescription(filename=filename, content_type=content_type, size=size, rows=rows)

    @_unary
    async def GetPiece(self, request: pb.GetPieceRequest) -> pb.FilePiece:
        query = "get_by_row" if request.by_row else "get_by_byte"
        wanted = {"id": request.id, "owner": request.owner, "position": request.position}
        bucket, first_byte, size, first_row, rows, packed = await self._one(query, wanted, request.id)
        if bucket:
            packed = await open_bucket(bucket).get(request.id, first_byte)
        BYTES.labels("out").inc(size)
        return pb.FilePiece(first_byte=first_byte, size=size, first_row=first_row, rows=rows, packed=packed)

    @_unary
    async def ListUntouchedFiles(self, request: pb.ListUntouchedFilesRequest) -> pb.ListUntouchedFilesResponse:
        found = await self._run("untouched", [request.for_ms, request.limit])
        return pb.ListUntouchedFilesResponse(begun_ms=dict(found))

    @_unary
    async def KeepFiles(self, request: pb.KeepFilesRequest) -> pb.KeepFilesResponse:
        await self._run("keep", [list(request.ids)])
        return pb.KeepFilesResponse()

    @_unary
    async def DropFiles(self, request: pb.DropFilesRequest) -> pb.DropFilesResponse:
        await self._run("drop", [list(request.ids)])
        return pb.DropFilesResponse()

    @_unary
    async def MeasureFiles(self, request: pb.MeasureFilesRequest) -> pb.MeasureFilesResponse:
        [(size,)] = await self._run("measure", [request.owner])
        return pb.MeasureFilesResponse(size=size)

    @_unary
    async def PurgeFiles(self, request: pb.PurgeFilesRequest) -> pb.PurgeFilesResponse:
        pieces = await self._run("purge_pieces", [_PURGED_PIECES])
        files = await self._run("purgeable", [self._keep_objects_s, _PURGED_FILES])
        for id, bucket in files:
            if bucket:
                await open_bucket(bucket).delete(id)
            await self._run("forget", [id])
        return pb.PurgeFilesResponse(more=len(pieces) == _PURGED_PIECES or len(files) == _PURGED_FILES)

    async def _one(self, query: str, parameters: Any, id: str) -> tuple[Any, ...]:
        if not (rows := await self._run(query, parameters)):
            raise FileMissing(id)
        return rows[0]


def open_bucket(address: str) -> "Bucket":
    try:
        from cauce.journal.files.buckets import bucket_at
    except ImportError:
        raise FilesUnavailable("a bucket needs the package obstore on the journal: install cauce[s3]") from None
    return bucket_at(address)
