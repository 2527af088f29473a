"""The base of every module's config, and the types of its fields.

A type checks its value when a workflow is deployed, and tells the editor how to show it through `x-cauce`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, Generic, Protocol, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, core_schema

from cauce.workflow.context import Context
from cauce.workflow.effort import spend
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.marks import Names
from cauce.workflow.pins import Pins
from cauce.workflow.scalars import parse_duration_ms, parse_integer, parse_key, parse_name, parse_text, parse_timeout_ms
from cauce.workflow.templates import Template, TemplateSyntaxError, compile_template
from cauce.workflow.templates.meter import SCANNED_PER_STEP
from cauce.workflow.values import Json, dumps
from cauce.workflow.wording import show, suggest

T = TypeVar("T")
INPUT = "{{_input}}"
"""The default of a templated field that stands for the node's input."""

Location = tuple[str | int, ...]


class Surroundings(Protocol):
    """The rest of the definition, as pydantic's validation context. It notes what the config refers to."""

    pins: Pins

    def check_target(self, node_id: str) -> Iterator[str]: ...

    def check_references(self, template: Template) -> Iterator[str]: ...


class Mistakes(ValueError):
    """Raised by a validator to report several messages, each at a place inside the value that it checks."""

    def __init__(self, found: list[tuple[Location, str]]) -> None:
        super().__init__("; ".join(message for _, message in found))
        self.found = found


class Dynamic(Generic[T]):
    """A setting that may be a template. A constant is checked on deploying, and anything else once rendered."""

    __slots__ = ("_constant", "_key", "_parse", "template")

    def __init__(self, parse: Callable[[Json], T], value: Json, info: ValidationInfo) -> None:
        self.template = checked_template(value, info)
        self._parse = parse
        self._key = to_camel((info.field_name or "value").removesuffix("_ms"))
        self._constant = parse(value) if self.template.is_constant else None

    @property
    def constant(self) -> T | None:
        return self._constant

    def render(self, context: Context) -> T:
        if self._constant is not None:
            return self._constant
        value = self.template.render(context)
        # A node may have any number of these, and each may be given the same large value.
        if type(value) is str and len(value) > SCANNED_PER_STEP:
            spend(context, len(value) // SCANNED_PER_STEP)
        elif type(value) is list or type(value) is dict:
            spend(context, 2 * len(value) + len(dumps(value)) // SCANNED_PER_STEP)
        try:
            return self._parse(value)
        except ValueError as error:
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"{self._key}: {error}") from None


def checked_template(
    value: Json, info: ValidationInfo, parse: Callable[[Json], Template] = compile_template
) -> Template:
    surroundings: Surroundings | None = info.context
    try:
        template = parse(value)
    except TemplateSyntaxError as error:
        mistakes: list[tuple[Location, str]] = [(error.path, error.message)]
    else:
        mistakes = [((), message) for message in surroundings.check_references(template)] if surroundings else []
        if not mistakes:
            return template
    raise Mistakes(list(_mistakes_inside(value, info)) or mistakes)


def _mistakes_inside(value: Json, info: ValidationInfo) -> Iterator[tuple[Location, str]]:
    """Compiling stops at the first mistake, so a value that has one is checked again piece by piece."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        for piece in (key, child):
            try:
                checked_template(piece, info)
            except Mistakes as error:
                yield from (((key, *location), message) for location, message in error.found)


def _text_template(value: Json, info: ValidationInfo) -> Template:
    return checked_template(show(value) if isinstance(value, bool) else parse_text(value), info)


def _flag_template(value: Json, info: ValidationInfo) -> Template:
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        value = value.strip().lower() == "true"
    template = checked_template(value, info)
    # Text such as "{{total}} > 5" would always count as true.
    if not isinstance(value, bool) and not is_whole(template):
        raise ValueError(f'expected true, false or one whole template such as "{{{{total > 5}}}}", found {show(value)}')
    return template


def is_whole(template: Template) -> bool:
    """Whether it is one `{{…}}`, white space aside, and so keeps its value's type."""
    return isinstance(template.source, str) and any(part is template for part in template.parts)


def _targets(value: Json, info: ValidationInfo) -> tuple[str, ...]:
    surroundings: Surroundings | None = info.context
    places = [((i,), item) for i, item in enumerate(value)] if isinstance(value, list | tuple) else [((), value)]
    targets: list[str] = []
    mistakes: list[tuple[Location, str]] = []
    for location, item in places:
        if type(item) in (str, int) and item != "":
            targets.append(str(item))
            if surroundings:
                mistakes += [(location, message) for message in surroundings.check_target(str(item))]
        elif item is not None and item != "":
            mistakes.append((location, f"expected a node's id, found {show(item)}"))
    if mistakes:
        raise Mistakes(mistakes)
    return tuple(targets)


def _choice_schema(literal: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    choices = {choice.casefold(): choice for choice in get_args(literal)}

    def choose(value: Json) -> Any:
        if isinstance(value, str) and (choice := choices.get(value.strip().casefold())):
            return choice
        raise ValueError(f"unknown value {show(value)}{suggest(value, choices.values())}")

    return core_schema.no_info_before_validator_function(choose, handler(literal))


def hint(widget: str, *json_types: str) -> WithJsonSchema:
    """The JSON Schema of a field that the editor shows as `widget`. No types means any value."""
    types = {"type": json_types[0] if len(json_types) == 1 else list(json_types)} if json_types else {}
    return WithJsonSchema({**types, "x-cauce": widget})


def dynamic(parse: Callable[[Json], Any]) -> PlainValidator:
    """For `Annotated[Dynamic[T], dynamic(parse), hint(…)]`, where `parse` gives a T or raises ValueError."""
    return PlainValidator(lambda value, info: Dynamic(parse, value, info))


def _integer(minimum: int) -> PlainValidator:
    return PlainValidator(
        lambda value: parse_integer(value, minimum), json_schema_input_type=Annotated[int, Field(ge=minimum)]
    )


Templated = Annotated[Template, PlainValidator(checked_template), hint("template")]
TemplatedText = Annotated[Template, PlainValidator(_text_template), hint("template", "string")]
TemplatedFlag = Annotated[Template, PlainValidator(_flag_template), hint("template", "boolean", "string")]
Targets = Annotated[tuple[str, ...], PlainValidator(_targets), hint("targets", "string", "array", "null")]
DurationMs = Annotated[int, PlainValidator(parse_duration_ms), hint("duration", "string", "number")]
TimeoutMs = Annotated[int, PlainValidator(parse_timeout_ms), hint("duration", "string", "number")]
CredentialName = Annotated[str, PlainValidator(parse_name), hint("credential", "string"), Names("credential")]
Name = Annotated[str, PlainValidator(parse_name, json_schema_input_type=str)]
Key = Annotated[str, PlainValidator(parse_key, json_schema_input_type=str)]
Count = Annotated[int, _integer(0)]
PositiveCount = Annotated[int, _integer(1)]
Choice = Annotated[T, GetPydanticSchema(_choice_schema)]
"""`Choice[Literal["a", "b"]]` matches in any letter case."""

DynamicDurationMs = Annotated[Dynamic[int], dynamic(parse_duration_ms), hint("duration", "string", "number")]
DynamicKey = Annotated[Dynamic[str], dynamic(parse_key), hint("template", "string")]
DynamicText = Annotated[Dynamic[str], dynamic(parse_text), hint("template", "string")]
DynamicCount = Annotated[
    Dynamic[int], dynamic(partial(parse_integer, minimum=1)), hint("template", "integer", "string")
]


class Section(BaseModel):
    """An object in a definition. Its keys are its attributes' names in camelCase."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_default=True,
        coerce_numbers_to_str=True,
        arbitrary_types_allowed=True,
        defer_build=True,
    )


class NodeConfig(Section):
    """The keys that every node takes. The engine acts on them, so a module need not."""

    label: str | None = Field(default=None, description="A name for people, and for `{{@Its_label}}` in templates.")
    next_module: Targets = Field(default=(), description="The node or nodes that get the output.")
    retries: Count | None = Field(default=None, description="Further attempts after a failure that may pass.")
    retry_delay_ms: DurationMs = Field(
        default="1s",
        validate_default=True,
        alias="retryDelay",
        description="The wait before the first retry. It doubles each time, up to 5 minutes.",
    )
    timeout_ms: TimeoutMs | None = Field(
        default=None,
        alias="timeout",
        description="The time for one attempt: 30s for effects, and no limit for waits, tasks and sub-workflows.",
    )
    continue_on_error: bool = Field(
        default=False, description="After the last attempt, send the error to `nextModule`."
    )
    error_path: Targets = Field(default=(), description="Where the error goes after the last attempt.")
    require_input: bool = Field(default=False, description="Fail on an empty input.")
    require_output: bool = Field(default=False, description="Fail on an empty output.")
    at_most_once: bool = Field(default=False, description="Never repeat the effect, even after a crash.")
    stop_flow: TemplatedFlag | None = Field(
        default=None,
        alias="_stopflowprocess",
        description="If true, end the run here as a success and answer the caller with this node's output.",
    )
    respond_data: Templated | None = Field(
        default=None, alias="_respondata", description="Answer the caller with this value, and go on."
    )

    def reads_context(self) -> bool:
        """Whether the module reads `context.steps` or `context.memoryVariables` other than through templates."""
        return False
