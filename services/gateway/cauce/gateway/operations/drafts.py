"""Running a definition that is not deployed."""

import asyncio

from msgspec import Raw

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import Call, Text, View, operation
from cauce.gateway.operations.runs import Launch, RunId, StartedRun, check_owner, show_started
from cauce.gateway.operations.workflows import Draft as Source
from cauce.gateway.problems import all_invalid, expect, not_found
from cauce.gateway.roles import TokenScope
from cauce.gateway.triggers import Trigger
from cauce.history_client.views import RunSummary
from cauce.records.commands import GetEntry, Until
from cauce.records.drafts import DRAFT_VERSION, Draft, StartDraft
from cauce.records.replies import Entries
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind, Origin
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.trial import for_trial
from cauce.workflow.pins import as_written
from cauce.workflow.values import Json, dumps, encode_payload


class DraftRun(Launch, frozen=True, kw_only=True):
    definition: dict[str, Json]
    stop_after: Text | None = None


class RunDefinition(View, frozen=True):
    definition: Raw
    stop_after: str | None


@operation(TokenScope.ADMIN, "POST /draft-runs")
async def start_draft_run(backend: Backend, request: DraftRun, call: Call) -> StartedRun:
    """Run a definition, whole or up to one node, without deploying it. Its effects are real."""
    chosen_id, wait_s = request.chosen_id, request.wait_ms / 1000
    try:
        workflow = await Source(definition=dumps(request.definition)).compiled(backend)
        draft = Draft(workflow.stored(), request.stop_after or "", request.trigger or "")
        await asyncio.to_thread(for_trial, workflow, draft.stop_after, draft.trigger)
    except DefinitionError as error:
        raise all_invalid("the draft cannot run", ((p.path, p.message) for p in error.problems)) from None
    request = request.for_workflow(trigger := Trigger.of(workflow.name, DRAFT_VERSION, workflow))
    data = encode_payload(request.input, backend.limits)
    if workflow.options.batch or not trigger.input_check.accepts_at_once(request.input, data):
        for each in workflow.inputs_in(data):
            await trigger.checked_input(each, set(), backend.limits, backend.offload)
    command = StartDraft(
        run=chosen_id or backend.starter.new_run_id(),
        workflow=workflow.name,
        version=DRAFT_VERSION,
        input=data,
        until=Until.FINISHED if wait_s else Until.COMMITTED,
        origin=Origin(traceparent=call.traceparent),
        caller_chose_id=bool(chosen_id),
        draft=draft,
    )
    reply = await backend.starter.rejoin(workflow.name, chosen_id, wait_s) if request.names_a_generated_id else None
    reply = reply or await backend.starter.start_draft(command, wait_s)
    check_owner(reply, workflow.name)
    return await show_started(backend, reply, request, call)


@operation(TokenScope.READ, "GET /runs/{workflowId}/definition")
async def get_run_definition(backend: Backend, request: RunId) -> RunDefinition:
    """Get the definition that a run follows: its version's, or the draft that it was started with."""
    if (run := await backend.history.get_run(request.workflow_id, steps=False)) is None:
        raise not_found("run", request.workflow_id)
    followed = await definition_of(backend, run)
    return RunDefinition(Raw(as_written(followed.definition)), followed.stop_after or None)


async def definition_of(backend: Backend, run: RunSummary) -> Draft:
    if run.version != DRAFT_VERSION:
        reply = await backend.engines.call(CATALOG_PARTITION, GetEntry(EntryKind.WORKFLOW, run.workflow, run.version))
        return Draft(expect(reply, Entries).entries[0].body)
    if (draft := await backend.history.get_draft(run.run)) is None:
        raise not_found("run", run.run)
    return draft
