"""Keeps the bytes of pieces in S3, each as an object named `FILE/FIRST_BYTE`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

from obstore.exceptions import BaseError
from obstore.store import S3Store

from cauce.file_store.api import FileMissing, FilesUnavailable

log = logging.getLogger(__name__)

_RETRY_FOR = timedelta(seconds=10)


class Bucket:
    """The endpoint, the region and the keys come from the usual AWS_* variables, or from the machine's role."""

    def __init__(self, address: str) -> None:
        self._address = address
        with self._failures():
            self._store = S3Store.from_url(address, retry_config={"retry_timeout": _RETRY_FOR})

    async def put(self, id: str, first_byte: int, packed: bytes) -> None:
        with self._failures():
            await self._store.put_async(_key(id, first_byte), packed, use_multipart=False)

    async def get(self, id: str, first_byte: int) -> bytes:
        with self._failures():
            try:
                return bytes(await (await self._store.get_async(_key(id, first_byte))).bytes_async())
            except FileNotFoundError:
                log.error("%s lacks the object %s", self._address, _key(id, first_byte))
                raise FileMissing(id) from None

    async def delete(self, id: str) -> None:
        """By listing, which also finds a piece whose row a crash kept from being written."""
        with self._failures():
            async for objects in self._store.list_async(id, chunk_size=1_000):
                await self._store.delete_async([each["path"] for each in objects])

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            log.warning("%s failed: %s", self._address, str(error).partition("\n")[0])
            raise FilesUnavailable("its bucket failed, and the journal's log has the cause") from None


bucket_at = cache(Bucket)


def _key(id: str, first_byte: int) -> str:
    return f"{id}/{first_byte:015d}"
