"""A run's blobs: large payloads, a loop's items, and the full pages of growing lists."""

from msgspec.structs import replace

from cauce.engine.appliers.registry import applier
from cauce.engine.state.tables import Tables
from cauce.engine.state.values import KeptBlobs, Pages, Run
from cauce.logstream.codec import encode
from cauce.records.flow_events import BlobsFreed, BlobsSwept, ItemsStored
from cauce.records.internal import FreeBlobs, SweepBlobs
from cauce.records.run_events import BlobStored
from cauce.records.values import Payload

SWEEP_BLOBS = 2_000
"""The most that one command deletes."""

_PAGE_LENGTH = 64


@applier
def blob_stored(tables: Tables, event: BlobStored) -> None:
    _add_blob(tables, event.run, event.json)


@applier
def items_stored(tables: Tables, event: ItemsStored) -> None:
    _add_blob(tables, event.run, event.items)


@applier
def blobs_swept(tables: Tables, event: BlobsSwept) -> None:
    tables.clear_timer(0, f"sweep/{event.run}/{event.count}")
    _sweep(tables, event.run, event.count, event.left)


@applier
def blobs_freed(tables: Tables, event: BlobsFreed) -> None:
    id, run, freed = event.run, tables.runs[event.run], set(event.numbers)
    for number in event.numbers:
        tables.blobs.delete(f"{id}/{number}")
    tables.kept.put(id, KeptBlobs(run.blobs, tuple(each for each in unfreed(tables, id) if each not in freed)))
    tables.runs.put(id, replace(run, slack_bytes=event.slack_bytes, searched=True))
    tables.clear_timer(0, f"free/{id}")
    if event.slack_bytes < 0:
        tables.set_timer(0, f"free/{id}", FreeBlobs(id))


def unfreed(tables: Tables, id: str) -> list[int]:
    run = tables.runs[id]
    kept = tables.kept[id] if run.searched else KeptBlobs(0, ())
    return [*kept.numbers, *range(kept.count, run.blobs)]


def discard_blobs(tables: Tables, id: str, run: Run) -> None:
    _sweep(tables, id, run.blobs, max(run.blobs - SWEEP_BLOBS, 0))
    if run.searched:
        tables.kept.delete(id)
    if run.slack_bytes < 0:
        tables.clear_timer(0, f"free/{id}")


def appended(tables: Tables, run: str, pages: Pages, item: tuple[int | str, Payload, bool]) -> Pages:
    tail = (*pages.tail, item)
    if len(tail) < _PAGE_LENGTH:
        return Pages(pages.sealed, tail)
    return Pages((*pages.sealed, _add_blob(tables, run, encode(tail))))


def _add_blob(tables: Tables, run_id: str, data: bytes) -> int:
    run = tables.runs[run_id]
    tables.blobs.create(f"{run_id}/{run.blobs}", data)
    slack_bytes = run.slack_bytes - (len(data) if tables.level >= FreeBlobs.format_level else 0)
    tables.runs.put(run_id, replace(run, blobs=run.blobs + 1, slack_bytes=slack_bytes))
    if slack_bytes < 0 <= run.slack_bytes:
        tables.set_timer(0, f"free/{run_id}", FreeBlobs(run_id))
    return run.blobs


def _sweep(tables: Tables, run: str, count: int, left: int) -> None:
    for number in range(left, count):
        tables.blobs.delete(f"{run}/{number}")
    if left:
        tables.set_timer(0, f"sweep/{run}/{left}", SweepBlobs(run, left))
