"""Formats in their worker processes, with files in the store."""

import asyncio
import gzip
import io

import psutil
import pytest
import pytest_asyncio
import xlsxwriter

from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext
from cauce.workflow.values import loads
from tests.support.effects import open_nodes
from tests.support.files import MIB, content_of, noise, put_file, put_rows, whole
from tests.support.local import until

LIMITS = Limits(max_payload_bytes=MIB, max_file_bytes=8 * MIB, max_conversion_memory_bytes=400 * MIB)
ROWS = [{"id": f"{n}", "note": f"año\n{'x' * 400}"} for n in range(6_000)]

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def nodes():
    async with open_nodes(LIMITS) as opened:
        yield opened


async def rows_of(nodes, dataset):
    return list(map(loads, (await content_of(nodes.files, dataset)).splitlines()))


@pytest.mark.parametrize(
    ("kind", "config"), [("csv", {"encoding": "utf-16le"}), ("csv", {}), ("jsonl", {}), ("spreadsheet", {})]
)
async def test_a_dataset_goes_to_a_file_and_back(nodes, kind, config):
    file = await nodes.output(kind, await put_rows(nodes.files, ROWS), action="write", **config)
    assert file.keys() == {"filename", "contentType", "size", "id"}
    dataset = await nodes.output(kind, file, stream=True)
    assert (dataset.keys(), dataset["count"], await rows_of(nodes, dataset)) == ({"dataset", "count"}, 6_000, ROWS)
    error = await nodes.failure(kind, file)
    assert (error.type, "set `stream`" in error.message) == ("LIMIT_EXCEEDED", True)


async def test_xml_is_written_from_a_dataset_and_read_into_one(nodes):
    file = await nodes.output("xml", {"all": {"row": await put_rows(nodes.files, ROWS)}}, action="write")
    assert await rows_of(nodes, await nodes.output("xml", file, each="row", stream=True)) == ROWS


async def test_a_writer_finds_a_column_that_only_the_last_row_has(nodes):
    dataset = await put_rows(nodes.files, [*ROWS, {"late": 1}])
    before = set(nodes.files.store.files)
    file = await nodes.output("csv", dataset, action="write")
    rows = "".join(f'{row["id"]},"{row["note"]}",\r\n' for row in ROWS)
    assert await content_of(nodes.files, file) == f"id,note,late\r\n{rows},,1\r\n".encode()
    assert set(nodes.files.store.files) - before == {file["id"]}


async def test_stored_files_are_packed_and_unpacked(nodes):
    files = [await put_file(nodes.files, noise(3 * MIB), "a.bin"), whole(b"small", "b.txt")]
    unpacked = await nodes.output("zip", await nodes.output("zip", files, action="pack"))
    assert [await content_of(nodes.files, file) for file in unpacked] == [noise(3 * MIB), b"small"]


async def test_a_small_file_that_unpacks_to_a_large_one_is_stored_up_to_the_limit(nodes):
    engine = {"context": StaticContext(can_offload=True)}
    assert (await nodes.output("gzip", whole(gzip.compress(bytes(8 * MIB))), **engine))["size"] == 8 * MIB
    before = set(nodes.files.store.files)
    error = await nodes.failure("gzip", whole(gzip.compress(bytes(8 * MIB + 1))), **engine)
    assert (error.type, set(nodes.files.store.files)) == ("LIMIT_EXCEEDED", before)


async def test_a_fault_far_into_a_file_is_named_and_leaves_nothing(nodes):
    file = await put_file(nodes.files, b"a,b\n" + b"1,2\n" * 300_000 + b"1,2,3\n")
    before = set(nodes.files.store.files)
    error = await nodes.failure("csv", file, stream=True)
    assert (error.type, "line 300002" in error.message, set(nodes.files.store.files)) == ("CSV_ERROR", True, before)


async def test_a_workbook_that_needs_too_much_memory_fails_alone(nodes):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        (sheet := book.add_worksheet()).write(0, 0, "a")
        sheet.write(5_000, 10_000, "b")
    error = await nodes.failure("spreadsheet", await put_file(nodes.files, buffer.getvalue()))
    assert error.type == "LIMIT_EXCEEDED" and "CAUCE_MAX_CONVERSION_MEMORY_BYTES" in error.message, error.message
    assert await nodes.output("csv", await put_file(nodes.files, b"a\n1")) == [{"a": "1"}]


async def test_a_cancelled_conversion_ends_its_process():
    others = set(psutil.Process().children())
    async with open_nodes() as own:
        converting = asyncio.create_task(own.output("csv", await put_file(own.files, b"1,2\n" * 5 * MIB), stream=True))
        await until(lambda: len(own.files.store.files) == 2)
        [worker] = set(psutil.Process().children()) - others
        converting.cancel()
        await until(lambda: not worker.is_running() and len(own.files.store.files) == 1)
