from pydantic import Field, field_validator

from cauce.workflow.actions import OpenScopes
from cauce.workflow.config import INPUT, DynamicCount, NodeConfig, Templated, is_whole
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Module, Result, Shape
from cauce.workflow.templates import Template
from cauce.workflow.values import Json
from cauce.workflow.wording import show


class IteratorConfig(NodeConfig):
    """Runs `nextModule` onward once for each item of a list, each in a scope of its own, up to the closing `merge`."""

    items: Templated = Field(default=INPUT, validate_default=True, description="The list.")
    concurrency: DynamicCount = Field(default=1, validate_default=True, description="Iterations at a time.")
    batch_size: DynamicCount | None = Field(default=None, description="Give each iteration a list of this many items.")

    @field_validator("items")
    @classmethod
    def _check_items(cls, items: Template) -> Template:
        if not isinstance(items.source, list) and not is_whole(items):
            raise ValueError(f'expected a list or a template such as "{{{{rows}}}}", found {show(items.source)}')
        return items


def run(data: Json, config: IteratorConfig, context: Context) -> Result:
    items = config.items.render(context)
    if not isinstance(items, list):
        raise _not_a_list(items)
    if len(items) > context.limits.max_iterator_items:
        limit = context.limits.describe("max_iterator_items")
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{len(items):,} items exceed {limit}")
    if config.batch_size is not None:
        size = config.batch_size.render(context)
        items = [items[first : first + size] for first in range(0, len(items), size)]
    return {"_action": OpenScopes(items, config.concurrency.render(context))}


def _not_a_list(items: Json) -> NodeError:
    if items is None:
        return NodeError(ErrorType.EMPTY_INPUT_DATA, "items: expected a list, found null")
    lists = [key for key, value in items.items() if isinstance(value, list)] if isinstance(items, dict) else []
    advice = f"; its field {show(lists[0])} is one" if lists else ""
    return NodeError(ErrorType.TEMPLATE_ERROR, f"items: expected a list, found {show(items)}{advice}")


MODULE = Module(type="iterator", category="Flow", config=IteratorConfig, run=run, shape=Shape.LOOP)
