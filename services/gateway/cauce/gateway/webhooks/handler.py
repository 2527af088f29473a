"""From a webhook's request to a run, and from the run's answer to a response."""

from contextlib import suppress
from functools import partial

from cauce.effects.files import parse_content_type
from cauce.effects.media import is_json_type
from cauce.file_store.api import FilesNotEnabled
from cauce.gateway.backend import Backend
from cauce.gateway.offload import SMALL_BODY_BYTES
from cauce.gateway.problems import Problem, as_problem, expect, not_found
from cauce.gateway.sign_in.cookies import SANDBOX, confined, hide_from_workflow
from cauce.gateway.tracing import WEBHOOK_ROUTE
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.downloads import with_stored_body
from cauce.gateway.web.exchange import JSON, BodyTooLarge, Request, Response, method_not_allowed, problem_response
from cauce.gateway.web.openapi import PREFIX
from cauce.gateway.webhooks.auth import authenticate
from cauce.gateway.webhooks.bodies import collect, read_data, text_fields
from cauce.gateway.webhooks.context import describe_request, idempotency_key
from cauce.gateway.webhooks.cors import cors_headers
from cauce.gateway.webhooks.handshakes import Handshake, answer_slack_challenge, answer_unsigned, cloudevents_consent
from cauce.gateway.webhooks.large_bodies import can_be_stored, stored_fields
from cauce.gateway.webhooks.signatures import SCHEMES
from cauce.gateway.webhooks.twilio import BODY_HASH
from cauce.logstream.records import Reply
from cauce.records.commands import StartRun, Until
from cauce.records.replies import RunAccepted, RunAnswered
from cauce.records.values import Origin, RunStatus
from cauce.workflow.definition.options import WebhookOptions
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import MIB
from cauce.workflow.values import Json, dumps, encode_payload, loads

_STARTING_NOTHING = ("HEAD", "OPTIONS")
_FRAMING = frozenset({b"content-length", b"transfer-encoding", b"connection", b"upgrade", b"cauce-run-id"})
_DEFAULTS = {
    b"content-type": JSON[1],
    # A workflow's page shares the console's origin, so it must not reach what the console stores.
    b"content-security-policy": SANDBOX,
    b"x-content-type-options": b"nosniff",
}
_ENDINGS = {
    RunStatus.CANCELLED.name: (409, "the run was cancelled"),
    RunStatus.SKIPPED.name: (409, "the run was skipped, since the workflow is at its concurrency limit"),
}


async def serve_webhook(backend: Backend, request: Request) -> Response:
    request.route = WEBHOOK_ROUTE
    name = request.path.removeprefix("/webhooks/").removesuffix("/")
    if signs_in := backend.settings.oidc_issuer:
        hide_from_workflow(request)
    try:
        if request.method in _STARTING_NOTHING:
            response = _describe(request, await backend.triggers.refresh(name))
        else:
            response = answer_of(await backend.starter.start(name, partial(_prepare, backend, request)))
            if not response.body:
                response = await with_stored_body(response, backend.files())
    except Handshake as handshake:
        response = handshake.response
    except Exception as error:
        response = problem_response(as_problem(error, request.traceparent))
    if signs_in:
        response = confined(response)
    if b"origin" in request.headers and (trigger := backend.triggers.cached(name)) and trigger.options.webhook:
        own = {name for name, _ in response.headers} - {b"vary"}
        added = [header for header in cors_headers(request, trigger.options.webhook) if header[0] not in own]
        return response._replace(headers=[*response.headers, *added])
    return response


def _options_of(trigger: Trigger) -> WebhookOptions:
    if trigger.options.webhook is None:
        raise not_found("webhook", trigger.workflow)
    return trigger.options.webhook


def _describe(request: Request, trigger: Trigger) -> Response:
    methods = _options_of(trigger).methods
    consent = cloudevents_consent(request, methods) if request.method == "OPTIONS" else ()
    allowed = ", ".join((*methods, *_STARTING_NOTHING))
    return Response(200 if consent or request.method == "HEAD" else 204, [(b"allow", allowed.encode()), *consent])


async def _prepare(backend: Backend, request: Request, trigger: Trigger) -> tuple[StartRun, float]:
    options = _options_of(trigger)
    if options.auth in ("slack", "meta"):
        await answer_unsigned(request, trigger, options)
    if request.method not in options.methods:
        raise method_not_allowed((*options.methods, *_STARTING_NOTHING))
    await authenticate(backend, trigger, options, request)
    query = collect(request.query) if request.scope["query_string"] else {}
    described, described_json = describe_request(request, query, trigger, options)
    trusted_query = query and _trusted(query, options.auth)
    content_type = request.header(b"content-type")
    limits = backend.limits
    try:
        body = await request.body()
        if len(body) <= SMALL_BODY_BYTES or (len(body) <= MIB and is_json_type(parse_content_type(content_type)[0])):
            data, data_json = read_data(body, content_type, trusted_query, limits)
        else:
            read = partial(read_data, body, content_type, trusted_query, limits)
            data, data_json = await backend.offload.run(trigger.workflow, read)
    except (BodyTooLarge, NodeError) as refusal:
        data = trusted_query | await _stored_instead(backend, request, trigger, refusal)
        data_json = encode_payload(data, limits)
    if options.auth == "slack":
        answer_slack_challenge(data)
    if not trigger.input_check.accepts_at_once(data, data_json):
        fields = text_fields(data, content_type, trusted_query)
        data_json = await trigger.checked_input(data_json, fields, limits, backend.offload)
        data = loads(data_json) if fields else data
    key = idempotency_key(request, query, options.idempotency_key, data, described, limits)
    waits = options.mode == "sync" and b"respond-async" not in request.headers.get(b"prefer", b"").lower()
    return StartRun(
        run=backend.starter.new_run_id(trigger.workflow, key),
        workflow=trigger.workflow,
        version=trigger.version,
        input=data_json,
        until=Until.ANSWERED if waits else Until.COMMITTED,
        origin=Origin(described_json, request.traceparent),
        credential=trigger.credential,
        idempotency_key=key,
        idempotency_ttl_ms=options.idempotency_ttl_ms if key else 0,
    ), options.timeout_ms / 1000


async def _stored_instead(backend: Backend, request: Request, trigger: Trigger, refusal: Exception) -> dict[str, Json]:
    with suppress(FilesNotEnabled):
        if can_be_stored(request.header(b"content-type")):
            backend.allowance.admit_bytes()
            return await stored_fields(request, backend.files(), backend.limits)
    raise refusal


def _trusted(query: dict[str, Json], auth: str) -> dict[str, Json]:
    """Of all signatures, only Twilio's covers the query."""
    if auth == "twilio":
        return {name: value for name, value in query.items() if name != BODY_HASH}
    return {} if auth in SCHEMES else query


def answer_of(reply: Reply) -> Response:
    if type(reply) is not RunAnswered:
        run = expect(reply, RunAccepted).run
        location = (b"location", f"{PREFIX}/runs/{run}".encode())
        return Response(202, (JSON, location, (b"cauce-run-id", run.encode())), dumps({"workflowId": run}))
    answer, run_header = reply.answer, (b"cauce-run-id", reply.run.encode())
    if answer.error_type:
        status, detail = _ENDINGS.get(answer.error_type, (500, "the run failed"))
        members = {"errorType": answer.error_type, "workflowId": reply.run}
        return problem_response(Problem(status, detail, headers=[run_header], members=members))
    if not answer.headers:
        return Response(answer.status, (JSON, run_header), answer.body)
    given = [(name.lower().encode(), value.encode()) for name, value in answer.headers]
    names = {name for name, _ in given}
    defaults = [header for header in _DEFAULTS.items() if header[0] not in names]
    headers = [header for header in given if header[0] not in _FRAMING]
    return Response(answer.status, [*headers, *defaults, run_header], answer.body)
