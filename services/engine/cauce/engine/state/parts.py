"""Reads a run's growing lists."""

from collections.abc import Sequence

import msgspec

from cauce.engine.state.tables import Tables
from cauce.engine.state.values import Pages
from cauce.records.values import Payload, StepRef

PageItem = tuple[int | str, Payload, bool]
_decode_page = msgspec.msgpack.Decoder(list[PageItem]).decode


def json_of_each(tables: Tables, run: str, payloads: Sequence[Payload]) -> list[bytes]:
    tables.blobs.prefetch(f"{run}/{payload}" for payload in payloads if isinstance(payload, int))
    return [tables.json(run, payload) for payload in payloads]


def items_of(tables: Tables, run: str, pages: Pages) -> list[PageItem]:
    return [*(item for page in json_of_each(tables, run, pages.sealed) for item in _decode_page(page)), *pages.tail]


def parts_before(tables: Tables, ref: StepRef) -> list[bytes] | None:
    """Those of an open step's visit. None if the step is over."""
    scope = tables.scopes.get(f"{ref.run}/{ref.scope}")
    if (step := scope.open.get(ref.step) if scope else None) is None:
        return None
    items = items_of(tables, ref.run, step.token.progress.parts) if step.token.progress else []
    return json_of_each(tables, ref.run, [part for _, part, _ in items])
