"""What an editor needs before it deploys."""

import asyncio
from pathlib import Path
from random import Random

from msgspec import Raw, field

from cauce.credentials.registry import credential_types, schema_of
from cauce.gateway.backend import Backend
from cauce.gateway.consent import redirect_uri
from cauce.gateway.offload import EDITING
from cauce.gateway.operations.operation import Body, Natural, Request, View, operation
from cauce.gateway.operations.workflows import Draft, WorkflowName
from cauce.gateway.problems import FieldError, checked, invalid
from cauce.gateway.roles import TokenScope
from cauce.gateway.warnings import warnings_about
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.service.clock import now_ms
from cauce.workflow.definition.load import check_limits, spend_on_values
from cauce.workflow.definition.problems import DefinitionError, too_complex
from cauce.workflow.definition.schema import definition_schema, module_catalog, trigger_catalog
from cauce.workflow.effort import TooComplex, budgeted_reading
from cauce.workflow.errors import NodeError
from cauce.workflow.renaming import rename_nodes
from cauce.workflow.scalars import parse_key
from cauce.workflow.templates import StaticContext, TemplateSyntaxError, compile_template
from cauce.workflow.values import Json, dumps, encode_payload, loads


class Validation(View, frozen=True):
    errors: list[FieldError]
    warnings: list[FieldError]


class ModuleList(View, frozen=True):
    modules: Raw


class TriggerTypeList(View, frozen=True):
    types: Raw


class CredentialType(View, frozen=True):
    type: str
    schema: Raw
    testable: bool
    for_http: bool
    """`http` nodes take it, and its test takes a `url`."""


class CredentialTypeList(View, frozen=True):
    types: list[CredentialType]
    redirect_uri: str | None
    """To register with OAuth providers. There is none without CAUCE_PUBLIC_URL."""


class TemplateDraft(Request, frozen=True, kw_only=True):
    template: Json
    input: Json = None
    steps: dict[str, Json] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    variables: dict[str, Json] = field(default_factory=dict)
    request: Json = None
    item: Json = None
    index: Natural | None = None


class Preview(View, frozen=True):
    value: Raw | None
    error: str | None


class Renaming(Request, frozen=True, kw_only=True):
    definition: dict[str, Json]
    ids: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)


class Renamed(View, frozen=True):
    definition: Raw


class SourceFile(View, frozen=True):
    file: str | None


@operation(TokenScope.READ, "POST /validate", rpc="ValidateWorkflow", body=Body.DEFINITION)
async def validate_workflow(backend: Backend, request: Draft) -> Validation:
    """Check a definition without storing it."""
    try:
        workflow = await request.compiled(backend)
    except DefinitionError as error:
        return Validation([FieldError(problem.path, problem.message) for problem in error.problems], [])
    return Validation([], await warnings_about(workflow, backend.catalog, backend.settings.dev))


@operation(TokenScope.READ, "POST /rename")
async def rename_in_workflow(backend: Backend, request: Renaming) -> Renamed:
    """Give nodes of a definition new ids or labels, also in its connections and templates. Nothing is stored."""
    ids = {old: checked("ids", parse_key, new) for old, new in request.ids.items()}

    def renamed() -> bytes:
        check_limits(request.definition, backend.limits)
        with budgeted_reading(backend.limits):
            spend_on_values(request.definition)
            return dumps(rename_nodes(request.definition, ids, request.labels))

    try:
        return Renamed(Raw(await backend.offload.run(EDITING, renamed)))
    except TooComplex as error:
        raise invalid("", str(too_complex(error))) from None
    except (DefinitionError, ValueError) as error:
        raise invalid("", str(error)) from None


@operation(TokenScope.READ, "GET /workflows/{name}/file")
async def get_source_file(backend: Backend, request: WorkflowName) -> SourceFile:
    """Name the file from which `cauce dev` deploys a workflow, if there is one."""
    if not backend.settings.dev_files or backend.namespace != DEFAULT_NAMESPACE:
        return SourceFile(None)
    return SourceFile(loads(await asyncio.to_thread(Path(backend.settings.dev_files).read_bytes)).get(request.name))


@operation(TokenScope.READ, "GET /schema")
async def get_schema(backend: Backend, request: Request) -> Raw:
    """Get the JSON Schema of a definition."""
    return Raw(dumps(await asyncio.to_thread(definition_schema)))


@operation(TokenScope.READ, "GET /modules")
async def list_modules(backend: Backend, request: Request) -> ModuleList:
    """List the module types, each with the JSON Schema of its config."""
    return ModuleList(Raw(dumps(await asyncio.to_thread(module_catalog))))


@operation(TokenScope.READ, "GET /trigger-types")
async def list_trigger_types(backend: Backend, request: Request) -> TriggerTypeList:
    """List the types of trigger, each with the JSON Schema of its keys."""
    return TriggerTypeList(Raw(dumps(await asyncio.to_thread(trigger_catalog))))


@operation(TokenScope.READ, "GET /credential-types")
async def list_credential_types(backend: Backend, request: Request) -> CredentialTypeList:
    """List the types of credential, each with the JSON Schema of its fields."""
    return CredentialTypeList(
        [
            CredentialType(name, Raw(dumps(schema_of(each))), bool(each.test or each.authorize), bool(each.authorize))
            for name, each in credential_types().items()
        ],
        redirect_uri(backend) if backend.settings.public_url else None,
    )


@operation(TokenScope.READ, "POST /preview")
async def preview_template(backend: Backend, request: TemplateDraft) -> Preview:
    """Render a template over the given data."""
    context = StaticContext(
        input=request.input,
        outputs=request.steps,
        nodeLabels=request.labels,
        memoryVariables=request.variables,
        declared_variables=request.variables,
        request=request.request,
        iteration=None if request.index is None else (request.index, request.item),
        now_ms=now_ms(),
        limits=backend.limits,
        random=Random(),
    )

    def rendered() -> bytes:
        with budgeted_reading(backend.limits):
            template = compile_template(request.template)
        return encode_payload(template.render(context), backend.limits)

    try:
        return Preview(Raw(await backend.offload.run(EDITING, rendered)), None)
    except TooComplex as error:
        return Preview(None, f"the template is too complex: {error}")
    except (TemplateSyntaxError, NodeError) as error:
        return Preview(None, error.message)
