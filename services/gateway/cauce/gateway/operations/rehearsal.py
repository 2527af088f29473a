"""Playing recorded runs again. The gateway only gathers them: an engine knows how nodes run.

All need `admin`, as deploying does, since a definition can read `_env` and make approval links.
"""

from collections.abc import AsyncIterator
from typing import Annotated

from msgspec import Meta, Raw

from cauce.gateway.backend import Backend
from cauce.gateway.operations.drafts import definition_of
from cauce.gateway.operations.operation import Request, Text, View, operation
from cauce.gateway.operations.runs import RunId
from cauce.gateway.operations.workflows import Draft
from cauce.gateway.problems import Problem, all_invalid, not_found
from cauce.gateway.roles import TokenScope
from cauce.history_client.views import RunFilter
from cauce.records.commands import GetEntry
from cauce.records.names import DEFAULT_NAMESPACE
from cauce.records.values import EntryKind
from cauce.rehearsal_client.messages import (
    Answer,
    Calling,
    Export,
    Part,
    Recorded,
    Rehearse,
    Report,
    Setting,
    Test,
    TestVerdict,
    Version,
)
from cauce.rehearsal_client.remote import RehearsalFailed, ask_an_engine
from cauce.workflow.definition.credential_uses import credential_uses
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.workflow import Workflow
from cauce.workflow.values import Json, dumps


class Rehearsal(Request, frozen=True, kw_only=True):
    definition: dict[str, Json]
    last: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    workflow: Text | None = None
    call_models: Annotated[
        bool, Meta(description="Ask the draft's models for real, which costs money. `last` is then 10, not 100.")
    ] = False


class Testing(Request, frozen=True, kw_only=True):
    definition: dict[str, Json]
    tests: Annotated[
        dict[str, Json],
        Meta(description="As a file for `cauce test`: {input, results: {NODE: {output}}, expect: {status, output}}."),
    ]


class Tested(View, frozen=True):
    tests: list[TestVerdict]


@operation(TokenScope.ADMIN)
async def test_workflow(backend: Backend, request: Testing) -> Tested:
    """Run tests on a definition, with made-up results in place of its effects."""
    compiled = await _compiled(backend, request.definition)

    async def parts() -> AsyncIterator[Part]:
        yield Test(compiled.stored(), dumps(request.tests))

    return Tested((await _ask(backend, parts())).verdicts)


@operation(TokenScope.ADMIN, "POST /rehearse")
async def rehearse_workflow(backend: Backend, request: Rehearsal) -> Report:
    """Play a workflow's latest runs on a draft, with what they recorded, and tell where they would differ."""
    compiled = await _compiled(backend, request.definition)
    calling = await _calling(backend, compiled) if request.call_models else None
    last = request.last or (10 if request.call_models else 100)
    return await rehearse(backend, compiled, request.workflow or compiled.name, last, calling)


async def rehearse(
    backend: Backend, compiled: Workflow, name: str, last: int, calling: Calling | None = None
) -> Report:
    async def parts() -> AsyncIterator[Part]:
        yield Rehearse(name, compiled.stored(), calling)
        sent: set[int] = set()
        async for run in backend.history.export_runs(RunFilter(workflow=name, include_drafts=False), last):
            if run.version not in sent:
                sent.add(run.version)
                yield Version(run.version, (await definition_of(backend, run)).definition)
            yield Recorded(run)

    report = (await _ask(backend, parts())).report
    assert report is not None
    return report


@operation(TokenScope.ADMIN, "GET /runs/{workflowId}/test")
async def export_run(backend: Backend, request: RunId) -> Raw:
    """Get a run that has ended as a file for `cauce test`."""
    if (run := await backend.history.get_run(request.workflow_id)) is None:
        raise not_found("run", request.workflow_id)
    if run.ended_ms is None:
        raise Problem(409, f"the run is {run.status}; only one that has ended can become a test")
    followed = await definition_of(backend, run)
    if followed.stop_after:
        raise Problem(409, "the run was only a part of a draft, and a test plays a whole workflow")

    async def parts() -> AsyncIterator[Part]:
        yield Export()
        yield Version(run.version, followed.definition)
        yield Recorded(await backend.history.complete(run))

    return Raw((await _ask(backend, parts())).test_file)


async def _compiled(backend: Backend, definition: Json) -> Workflow:
    try:
        return await Draft(definition=dumps(definition)).compiled(backend)
    except DefinitionError as error:
        raise all_invalid("the definition has mistakes", ((p.path, p.message) for p in error.problems)) from None


async def _calling(backend: Backend, draft: Workflow) -> Calling:
    names = {name for name, node in credential_uses(draft.document) if node and draft.nodes[node].module.metered}
    entries = {name: await backend.catalog.find(GetEntry(EntryKind.CREDENTIAL, name)) for name in names}
    sealed = {name: entry.body for name, entry in entries.items() if entry}
    return Calling(backend.namespace, backend.allowance.settings.allowed_networks, sealed)


async def _ask(backend: Backend, parts: AsyncIterator[Part]) -> Answer:
    async def in_their_setting() -> AsyncIterator[Part]:
        if backend.namespace != DEFAULT_NAMESPACE:
            yield Setting(backend.namespace, backend.allowance.settings.env)
        async for part in parts:
            yield part

    try:
        answer = await ask_an_engine(backend.settings, backend.journal, in_their_setting())
    except RehearsalFailed as error:
        raise Problem(503, f"{error}; asking again is safe") from None
    if answer.refusal:
        raise Problem(409, answer.refusal)
    return answer
