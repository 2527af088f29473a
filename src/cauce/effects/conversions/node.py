"""What all formats' nodes share."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import Field, model_validator

from cauce.effects.conversions.workspace import NeedsStore, Workspace, converted
from cauce.effects.loading import preload
from cauce.file_store.ids import names_a_file
from cauce.workflow.actions import Effect
from cauce.workflow.config import Mistakes, NodeConfig, Templated
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.levels import Since
from cauce.workflow.module import EffectContext, Module, Result
from cauce.workflow.templates import Template
from cauce.workflow.values import Json, dumps

Convert = Callable[[Json, Workspace], Json]
"""Takes the node's config as JSON, with its templates rendered. It raises ValueError for input that it cannot read."""

Stream = Annotated[
    bool,
    Since(2),
    Field(description="Keep the output [out of the log](files.md): a list as a dataset, and a file as a stored file."),
]


class FormatConfig(NodeConfig):
    needs: ClassVar[Mapping[str, str]] = {}
    """The optional libraries that it imports, each with the extra that installs it."""

    input: Templated | None = Field(default=None, description="What to convert. The node's input by default.")

    @model_validator(mode="after")
    def _has_libraries(self) -> Self:
        for library, extra in self.needs.items():
            if find_spec(library) is None:
                advice = f"install cauce[{extra}] on every gateway and engine"
                raise Mistakes([((), f"this node needs the package {library}, which is missing: {advice}")])
        return self


ConfigT = TypeVar("ConfigT", bound=FormatConfig)


def format_module(type: str, config: type[ConfigT], convert: Convert, *, takes_lists: bool = False) -> Module[ConfigT]:
    """The worker finds `convert` by that name, in the file that is named after the type."""
    return Module(
        type=type,
        config=config,
        run=partial(run_conversion, convert),
        perform=partial(perform_conversion, type),
        offloads=True,
        dataset_keys=("input",) if takes_lists else None,
        category="Files",
        format_level=2,
    )


def request_for(data: Json, config: FormatConfig, context: Context) -> dict[str, Json]:
    request: dict[str, Json] = {}
    for name, field in type(config).model_fields.items():
        value: Any = getattr(config, name)
        if name in NodeConfig.model_fields:
            continue
        if isinstance(value, Template):
            value = value.render(context) if name == "input" else value.render_text(context)
        elif isinstance(value, dict):
            value = config.model_dump(include={name}, by_alias=True)[field.alias or name]
        request[field.alias or name] = value
    if config.input is None:
        request["input"] = data
    if request["input"] is None:
        raise NodeError(
            ErrorType.EMPTY_INPUT_DATA, f"there is nothing to {request.get('action', 'convert')}: the input is null"
        )
    return request


def uses_store(request: Json) -> bool:
    return (isinstance(request, dict) and bool(request.get("stream"))) or names_a_file(dumps(request))


def run_conversion(convert: Convert, data: Json, config: FormatConfig, context: Context) -> Result:
    request = request_for(data, config, context)
    if not context.can_offload and not uses_store(request):
        with suppress(NeedsStore):
            return {"data": converted(convert, request, Workspace(context.limits))}
    return {"_action": Effect(request)}


async def perform_conversion(type: str, request: Json, context: EffectContext) -> Json:
    await preload("cauce.effects.conversions.pool")
    from cauce.effects.conversions.pool import convert_in_worker

    return await convert_in_worker(type, request, context)
