"""The `api` node."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, ClassVar, Self

import msgspec
from pydantic import BeforeValidator, Field, PlainValidator, PrivateAttr, ValidationInfo, model_validator

from cauce.connectors.checks import Finding, check_call
from cauce.connectors.hooks import hook
from cauce.connectors.lookup import find_operation, pins_of
from cauce.connectors.model import Body, Operation
from cauce.connectors.rendering import Rendering
from cauce.connectors.request import ApiRequest, build_request
from cauce.connectors.tools import as_tool
from cauce.effects.http.paging import Paginate
from cauce.effects.http.rounds import NO_PAGING, first_round, next_round
from cauce.effects.http.streamed_paging import perform_paged
from cauce.effects.loading import preload
from cauce.modules.http import Fields, Headers, HttpCredential, Statuses, add_headers
from cauce.workflow.config import Location, Mistakes, NodeConfig, Templated, hint, is_whole
from cauce.workflow.context import Context
from cauce.workflow.marks import Caution
from cauce.workflow.module import EffectContext, Module, Result, Resumption
from cauce.workflow.scalars import parse_key, parse_name
from cauce.workflow.templates import Escape
from cauce.workflow.values import Json

_MAX_FINDINGS = 100


def _doubts(config: "ApiConfig") -> Iterator[tuple[Location, str]]:
    return ((each.location, each.message) for each in config._findings)


def _on_or_off(value: Json) -> Json:
    return {} if value in (True, "true") else None if value in (False, "false") else value


class ApiConfig(NodeConfig):
    """Calls an operation of a [connector](connectors.md). Its output, errors and retries are those of `http`.

    Deploying checks `params` and `body` against the operation, and stores a copy of it with the workflow's version.
    """

    connector: Annotated[str, PlainValidator(parse_name), hint("connector", "string")] = Field(
        description="A connector that comes with Cauce, or one that was added."
    )
    operation: Annotated[str, PlainValidator(parse_key), hint("operation", "string")] = Field(
        description="The operation's id."
    )
    credential: HttpCredential = Field(
        default=None, description="What to authenticate with. Its `baseUrl`, if any, replaces the connector's server."
    )
    params: Fields | None = Field(
        default=None, description="Path, query and header parameters by name. Null leaves one out."
    )
    body: Templated | None = Field(default=None, description="What to send. It is encoded as the operation asks.")
    headers: Headers | None = Field(default=None, description="Headers that the operation does not list.")
    full_response: bool = Field(default=False, description="Output `{status, headers, body}` instead of the body.")
    retry_on: Statuses = Field(default=None, description="The statuses to retry, as for `http`.")
    paginate: Annotated[Paginate | None, BeforeValidator(_on_or_off)] = Field(
        default=None,
        description="`true` fetches [every page](apis.md#paging) as the operation says, and outputs all their items. "
        "An object, as for `http`, is laid over what the operation says.",
        json_schema_extra={"type": ["object", "boolean"]},
    )
    stream: bool = Field(
        default=False,
        description="Keep the output [out of the log](files.md), as for `http`. A sheet's rows become a dataset.",
    )

    caution: ClassVar[Caution] = Caution(_doubts)
    _operation: Operation = PrivateAttr()
    _findings: list[Finding] = PrivateAttr()
    _params: Rendering | None = PrivateAttr()
    _body: Rendering | None = PrivateAttr()
    _paginate: Paginate | None = PrivateAttr(default=None)

    @property
    def called(self) -> Operation:
        return self._operation

    @model_validator(mode="after")
    def _fits_its_operation(self, info: ValidationInfo) -> Self:
        pins = pins_of(info)
        operation = find_operation(self.connector, self.operation, pins)
        params, body = self.params.source if self.params else {}, self.body.source if self.body else None
        findings = check_call(operation, params, body, self.credential is not None, pins.suggest)
        self._findings = list(islice(findings, _MAX_FINDINGS))
        if mistakes := [(each.location, each.message) for each in self._findings if each.certain]:
            raise Mistakes(mistakes)
        self._operation = operation.pinned()
        escapes = {key: parameter.escape for key, parameter in operation.parameters.items() if parameter.escape}
        try:
            self._params = Rendering(self.params, escapes) if self.params else None
            self._body = Rendering(self.body, (operation.body or Body()).escapes) if self.body else None
            if operation.adapter:
                hook(operation.adapter)
        except LookupError as error:
            raise Mistakes([(("operation",), str(error))]) from None
        return self

    @model_validator(mode="after")
    def _knows_how_to_page(self) -> Self:
        if self.paginate is None:
            return self
        if self.full_response:
            raise Mistakes([(("fullResponse",), "with `paginate` the output is the items; remove one of the two")])
        own, usual = self.paginate, self._operation.paginate
        if own.url or own.query or own.body:
            usual = {key: value for key, value in (usual or {}).items() if key == "items"}
        elif usual is None:
            message = "the operation does not say how it pages, so only a Link header is followed"
            self._findings.append(Finding(("paginate",), message, certain=False))
        changes = {name: getattr(own, name) for name in own.model_fields_set}
        self._paginate = Paginate.model_validate(usual or {}).model_copy(update=changes)
        return self


def request_of(config: ApiConfig, context: Context) -> ApiRequest:
    operation = config._operation
    params = config._params.render(context) if config._params else {}
    request = build_request(operation, params, _render_body(config, context), config.credential)
    if config.headers:
        listed = request.get("headers", {})
        add_headers(request, given := config.headers.render(context))
        replaced = {name.lower() for name in given}
        request["headers"] |= {name: value for name, value in listed.items() if name.lower() not in replaced}
    if operation.errors:
        request["errors"] = msgspec.to_builtins(operation.errors)
    if config.full_response:
        request["fullResponse"] = True
    if config.stream:
        request["stream"] = True
    if config.retry_on is not None:
        request["retryOn"] = list(config.retry_on)
    return request


def _render_body(config: ApiConfig, context: Context) -> Json:
    body, template = config._operation.body, config.body
    if body and body.encoding == "raw" and template and isinstance(template.source, str) and not is_whole(template):
        return template.render_text(context, Escape.for_content_type(body.media_type))
    return config._body.render(context) if config._body else None


def run(data: Json, config: ApiConfig, context: Context) -> Result:
    return first_round(request_of(config, context), config._paginate, context)


def resume(data: Json, config: ApiConfig, context: Context, resumption: Resumption) -> Result:
    return next_round(config._paginate, context, resumption)


async def perform(request: ApiRequest, context: EffectContext) -> Json:
    await preload("cauce.connectors.calling")
    from cauce.connectors.calling import call

    return await perform_paged(request, context, lambda one: call(one, context))


MODULE = Module(
    type="api",
    config=ApiConfig,
    run=run,
    resume=resume,
    cannot_resume=lambda config: None if config._paginate else NO_PAGING,
    perform=perform,
    as_tool=as_tool,
    category="Integrations",
    format_level=2,
)
