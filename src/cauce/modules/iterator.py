from contextlib import aclosing
from typing import Annotated, TypedDict

from msgspec import Raw
from pydantic import Field, field_validator

from cauce.workflow.actions import Effect, OpenScopes
from cauce.workflow.config import INPUT, DynamicCount, NodeConfig, Templated, is_whole
from cauce.workflow.context import Context
from cauce.workflow.datasets import Dataset
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.levels import Since
from cauce.workflow.limits import MIB
from cauce.workflow.module import EffectContext, Module, Result, Resumption, Shape
from cauce.workflow.templates import Template
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_ROUND_ITEMS = 2_000
_ROUND_BYTES = MIB // 2
_MOST_ROUND_BYTES = 4 * MIB
"""To give every iteration that may run at a time an item."""


class IteratorConfig(NodeConfig):
    """Runs `nextModule` onward once for each item of a list, each in a scope of its own, up to the closing `merge`."""

    items: Templated = Field(
        default=INPUT, validate_default=True, description="The list, or a [dataset](files.md#loops)."
    )
    concurrency: DynamicCount = Field(default=1, validate_default=True, description="Iterations at a time.")
    batch_size: DynamicCount | None = Field(default=None, description="Give each iteration a list of this many items.")
    stream: Annotated[bool | None, Since(2)] = Field(
        default=None,
        description="Whether each batch of a dataset is a dataset too, and so stays out of the log. By default it is "
        "if the loop's nodes cannot tell it from a list.",
    )

    @field_validator("items")
    @classmethod
    def _check_items(cls, items: Template) -> Template:
        if not isinstance(items.source, list) and not is_whole(items):
            raise ValueError(f'expected a list or a template such as "{{{{rows}}}}", found {show(items.source)}')
        return items


class _Rest(TypedDict):
    """A loop over a dataset goes in rounds. This is what is left of it."""

    rows: Json
    batchSize: int | None
    concurrency: int
    stored: bool
    """Its batches stay in the store. Otherwise an effect fetches each round's items."""
    fetching: bool


def run(data: Json, config: IteratorConfig, context: Context) -> Result:
    items = config.items.render(context)
    dataset = Dataset.of(items)
    if dataset is None and not isinstance(items, list):
        raise _not_a_list(items)
    size = None if config.batch_size is None else config.batch_size.render(context)
    count = len(items) if dataset is None else -(-dataset.length // (size or 1))
    if count > context.limits.max_iterator_items:
        limit = context.limits.describe("max_iterator_items")
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{count:,} items exceed {limit}")
    concurrency = config.concurrency.render(context)
    if dataset is not None and count:
        stored = size is not None and (context.loop_takes_datasets if config.stream is None else config.stream)
        return _next_round(_Rest(rows=items, batchSize=size, concurrency=concurrency, stored=stored, fetching=False))
    if size is not None or dataset is not None:
        items = [items[first : first + (size or 1)] for first in range(0, count, size or 1)]
    return {"_action": OpenScopes(items, concurrency)}


def resume(data: Json, config: IteratorConfig, context: Context, resumption: Resumption) -> Result:
    rest: _Rest = resumption.state
    if not rest["fetching"]:
        return _next_round(rest)
    rows, size = resumption.output, rest["batchSize"]
    return _open(rest, [rows[at : at + size] for at in range(0, len(rows), size)] if size else rows, len(rows))


def _next_round(rest: _Rest) -> Result:
    size, dataset = rest["batchSize"] or 1, _rows_of(rest)
    taken = min(max(_ROUND_ITEMS, rest["concurrency"]) * size, dataset.length)
    if rest["stored"]:
        return _open(rest, [dataset.batch(first, size).to_json() for first in range(0, taken, size)], taken)
    request = {"rows": dataset.batch(0, taken).to_json(), "batchSize": size, "concurrency": rest["concurrency"]}
    return {"_action": Effect(request), "_state": rest | {"fetching": True}}


def _open(rest: _Rest, items: list[Json], rows: int) -> Result:
    dataset, action = _rows_of(rest), OpenScopes(items, rest["concurrency"])
    if rows >= dataset.length:
        return {"_action": action}
    return {
        "_action": action,
        "_state": rest | {"rows": dataset.batch(rows, dataset.length).to_json(), "fetching": False},
    }


def _rows_of(rest: Json) -> Dataset:
    dataset = Dataset.of(rest["rows"])
    assert dataset is not None
    return dataset


async def perform(request: Json, context: EffectContext) -> Json:
    """As many whole batches as make a round, from the first on."""
    dataset, size, limits = _rows_of(request), request["batchSize"], context.limits
    enough_bytes, most_bytes = (min(each, limits.max_payload_bytes // 4) for each in (_ROUND_BYTES, _MOST_ROUND_BYTES))
    rows: list[bytes] = []
    size_bytes = whole = 0
    async with aclosing(context.files.lines(dataset.id, dataset.start, dataset.end)) as parts:
        async for lines in parts:
            await context.reserve(len(lines))
            for row in lines.splitlines():
                rows.append(row)
                size_bytes += len(row) + 1
                if size_bytes >= limits.max_payload_bytes:
                    return _listed(rows[:whole], size, context)
                if not len(rows) % size:
                    whole = len(rows)
                    if size_bytes >= (enough_bytes if whole >= request["concurrency"] * size else most_bytes):
                        return _listed(rows, size, context)
    return _listed(rows, size, context)


def _listed(rows: list[bytes], size: int, context: EffectContext) -> Json:
    if not rows:
        limit = context.limits.describe("max_payload_bytes")
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{size:,} rows have more bytes than {limit}: lower `batchSize`")
    return Raw(b"[%b]" % b",".join(rows))


def _not_a_list(items: Json) -> NodeError:
    if items is None:
        return NodeError(ErrorType.EMPTY_INPUT_DATA, "items: expected a list, found null")
    fields = items.items() if isinstance(items, dict) else ()
    lists = [key for key, value in fields if isinstance(value, list) or Dataset.of(value)]
    advice = f"; its field {show(lists[0])} is one" if lists else ""
    return NodeError(ErrorType.TEMPLATE_ERROR, f"items: expected a list, found {show(items)}{advice}")


MODULE = Module(
    type="iterator",
    category="Flow",
    config=IteratorConfig,
    run=run,
    resume=resume,
    perform=perform,
    shape=Shape.LOOP,
    dataset_keys=("items",),
)
