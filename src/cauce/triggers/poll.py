from contextlib import suppress
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cauce.connectors.lookup import find_operation, pins_of
from cauce.effects.http.listed import listed
from cauce.modules.api import ApiConfig
from cauce.modules.http import HttpConfig
from cauce.modules.sql import SqlConfig
from cauce.workflow.config import INPUT, Choice, Mistakes, Templated, TemplatedText, TimeoutMs
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.trigger import Polled, TriggerConfig, TriggerType
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_SHORTEST_MS = 1_000
_SOURCES = {"request": "http", "api": "api", "sql": "sql"}
"""The type of node that each key is the config of."""


class PollTrigger(TriggerConfig):
    """Fetches a list at intervals, and starts one run for each [new item](triggers.md#polling), as its input."""

    every_ms: TimeoutMs = Field(
        default="1m", validate_default=True, alias="every", description="The time between polls, 1s at least."
    )
    request: HttpConfig | None = Field(default=None, description="As for an `http` node. It may read `_cursor`.")
    api: ApiConfig | None = Field(
        default=None,
        description="As for an `api` node, instead of `request`. A [ready poll](connectors.md#ready-triggers) supplies "
        "the keys that are left out, `key` among them.",
    )
    sql: SqlConfig | None = Field(default=None, description="As for a `sql` node, instead of `request`.")
    items: Templated = Field(default=INPUT, validate_default=True, description="The list, from the answer.")
    key: TemplatedText = Field(description="Of an item. One whose key was seen starts no run.")
    cursor: Templated | None = Field(default=None, description="Of an item. The greatest so far is `_cursor`.")
    backlog: Choice[Literal["skip", "all"]] = Field(
        default="skip", description="What the first poll does with the items that it finds."
    )

    @model_validator(mode="before")
    @classmethod
    def _takes_its_ready_poll(cls, written: Json, info: ValidationInfo) -> Json:
        match written:
            case {"api": {"connector": str(connector), "operation": str(id)}}:
                with suppress(Mistakes):  # The config of `api` reports them.
                    return _with_ready(written, find_operation(connector, id, pins_of(info)).poll)
        return written

    @field_validator("every_ms")
    @classmethod
    def _is_not_too_often(cls, every_ms: int) -> int:
        if every_ms < _SHORTEST_MS:
            raise ValueError("expected 1s at least")
        return every_ms

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(getattr(self, key) is not None for key in _SOURCES) != 1:
            raise ValueError(f"expected exactly one of {', '.join(map(show, _SOURCES))}")
        if streamed := [key for key in _SOURCES if getattr(getattr(self, key), "stream", False)]:
            raise Mistakes([((streamed[0], "stream"), "a poll needs its items at hand; remove `stream`")])
        if self.key.is_constant:
            raise ValueError('"key" must differ from item to item, as "{{id}}" does')
        return self


def _with_ready(written: Json, ready: Json) -> Json:
    if not ready:
        return written
    own, usual = written["api"], ready["request"]
    joined = {
        key: usual[key] | own[key] for key in ("params", "body") if key in usual and isinstance(own.get(key), dict)
    }
    return {key: value for key, value in ready.items() if key != "request"} | written | {"api": usual | own | joined}


def _node(config: PollTrigger, written: Json) -> Json:
    written = _with_ready(written, config.api and config.api.called.poll)
    key = next(key for key in _SOURCES if written.get(key) is not None)
    # The next poll is the retry.
    return {"type": _SOURCES[key], "config": {"retries": 0} | written[key]}


def _key(config: PollTrigger, context: Context) -> str:
    if not (key := config.key.render_text(context)):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"key: {config.key.source} is empty")
    return key


TRIGGER: TriggerType[PollTrigger] = TriggerType(
    type="poll",
    config=PollTrigger,
    fires=Polled(
        every_ms=lambda it: it.every_ms,
        node=_node,
        items=lambda it, context: listed(it.items.probe(context), context.input, "items"),
        key=_key,
        cursor=lambda it, context: it.cursor and it.cursor.render(context),
        skips_backlog=lambda it: it.backlog == "skip",
        basis=lambda it: it.key.source,
    ),
)
