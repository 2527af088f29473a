import asyncio
import gzip
import zlib
from random import Random

import brotli
import pytest

from cauce.credentials.scrubber import Scrubber
from cauce.effects.codings import TooLarge, unpacked
from cauce.file_store.api import FileError, FileMissing, FileTooLarge
from cauce.file_store.files import Files
from cauce.file_store.memory import MemoryFileStore
from cauce.file_store.packing import pack
from tests.support.files import MIB, content_of, noise, put_file, put_rows


@pytest.fixture
def files():
    return Files(MemoryFileStore(), "default", 8 * MIB)


async def joined(chunks):
    return b"".join([chunk async for chunk in chunks])


async def in_chunks(content, size):
    for first in range(0, len(content), size):
        yield content[first : first + size]


async def test_any_range_of_bytes_comes_back(files):
    content, random = noise(3 * MIB + 5), Random(1)
    id = (await put_file(files, content))["id"]
    edges = [0, 1, MIB - 1, MIB, MIB + 1, 3 * MIB, len(content), *(random.randrange(len(content)) for _ in range(3))]
    for start in edges:
        for end in edges:
            assert await joined(files.read(id, start, end)) == content[start:end]


async def test_any_range_of_rows_comes_back_whatever_their_sizes(files):
    random = Random(2)
    rows = ["x" * random.choice([0, 10, 3_000]) + str(n) for n in range(3_000)]
    rows[1_500] = "y" * (2 * MIB + 1)
    id = (await put_rows(files, rows))["dataset"]
    firsts = [piece.first_row for piece in files.store.files[id].pieces]
    edges = sorted({len(rows), *firsts, *(first + 1 for first in firsts), *(max(first - 1, 0) for first in firsts)})
    for start in edges:
        for end in edges:
            expected = "".join(f'"{row}"\n' for row in rows[start:end]).encode()
            assert await joined(files.lines(id, start, end)) == expected


async def test_a_file_is_only_its_owners(files):
    dataset = await put_rows(files, [1])
    assert await joined(files.lines(dataset["dataset"], 0, 1)) == b"1\n"
    other = Files(files.store, "other", MIB, recent=files.recent)
    for reading in (other.read(dataset["dataset"]), other.lines(dataset["dataset"], 0, 1)):
        with pytest.raises(FileMissing):
            await joined(reading)


async def test_a_write_that_fails_or_is_cancelled_leaves_nothing(files):
    with pytest.raises(FileTooLarge):
        await put_file(files, bytes(8 * MIB + 1))
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as deadline, files.new_file() as writer:
            await writer.write(bytes(3 * MIB))
            deadline.reschedule(0)
            await asyncio.Event().wait()
    assert files.store.files == {}


async def test_damage_is_noticed(files):
    file = await put_file(files, noise(1_000))
    pieces = files.store.files[file["id"]].pieces
    pieces[0] = pieces[0]._replace(packed=pieces[0].packed[:500] + b"flip" + pieces[0].packed[504:])
    with pytest.raises(FileError, match="damaged"):
        await content_of(files, file)


@pytest.mark.parametrize("size", [1, 7, 100_000])
async def test_codings_are_undone_wherever_the_chunks_end(size):
    content = noise(300) + bytes(MIB)
    cases = {
        "gzip": gzip.compress(content[:100]) + gzip.compress(content[100:]) + b"\0\0",
        "deflate": zlib.compress(content),
        "identity, deflate": zlib.compress(content, wbits=-15),
        "zstd": await pack(content),
        "br": brotli.compress(content, quality=1),
        "br, gzip": gzip.compress(brotli.compress(content, quality=1)),
    }
    for codings, packed in cases.items():
        assert await joined(unpacked(in_chunks(packed, size), codings, len(content))) == content
        with pytest.raises(TooLarge):
            await joined(unpacked(in_chunks(packed, size), codings, len(content) - 1))
        with pytest.raises(ValueError, match="cut short"):
            await joined(unpacked(in_chunks(packed[:-5], size), codings, len(content)))


@pytest.mark.parametrize("size", [1, 5, 1_000])
async def test_a_secret_is_masked_across_chunks(size):
    scrubber = Scrubber()
    scrubber.add("hunter2-hunter2")
    scrubber.add("x")
    masked = await joined(scrubber.scrub_stream(in_chunks(b"a x hunter2-hunter2 b hunter2-hunter2", size)))
    assert masked == b"a x *** b ***"
