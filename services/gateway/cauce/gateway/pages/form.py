"""The page of a `form` trigger, and the run that it starts."""

import hashlib
import re
import secrets
from functools import partial

from cauce.effects.files import parse_content_type
from cauce.effects.media import is_json_type
from cauce.effects.text import decode_text
from cauce.file_store.ids import ID_PATTERN
from cauce.gateway.backend import Backend
from cauce.gateway.pages.fields import Fields, Posted
from cauce.gateway.pages.posting import check_method, has_large_upload, read_posted
from cauce.gateway.pages.rendering import page, refusal
from cauce.gateway.pages.shown import Display
from cauce.gateway.pages.visits import admit, count_start, find_trigger
from cauce.gateway.problems import Problem, as_problem, expect
from cauce.gateway.triggers import Trigger
from cauce.gateway.web.downloads import with_stored_body
from cauce.gateway.web.exchange import Request, Response
from cauce.gateway.webhooks.handler import answer_of
from cauce.logstream.records import Reply
from cauce.records.commands import StartRun, Until
from cauce.records.replies import RunAccepted, RunAnswered
from cauce.records.triggers import StartTriggered
from cauce.records.values import Origin, RunStatus
from cauce.triggers.form import FormTrigger
from cauce.workflow.headers import STORED_BODY
from cauce.workflow.values import encode_payload, loads

_SUBMISSION = "_submission"
_FILE_ID = re.compile(ID_PATTERN.encode())
"""A file that is sent twice is stored under two ids."""
_REMEMBERED_MS = 24 * 3_600_000
_TITLES = {401: "Sign in", 404: "There is no such form", 413: "This is too large"}


async def serve_form(backend: Backend, request: Request) -> Response:
    request.route = "/forms/{workflow}"
    check_method(request)
    name, visit = request.path.removeprefix("/forms/").removesuffix("/"), _Visit(backend, request)
    try:
        if request.method != "POST":
            await visit.enter(await backend.triggers.refresh(name))
            return visit.form(200)
        result = visit.result(await backend.starter.start(name, visit.prepare))
        return result if result.body else await with_stored_body(result, backend.files())
    except Exception as error:
        problem = as_problem(error, request.traceparent)
    if visit.posted is None:
        return refusal(problem, _TITLES.get(problem.status, "Please try again"))
    in_doubt = problem.status >= 500
    if not visit.fields.problems:
        visit.fields.refuse("send it again in a moment; it will count only once" if in_doubt else problem.detail)
    visit.fields.ask_for_files_again(visit.posted)
    return visit.form(problem.status, in_doubt)


class _Visit:
    def __init__(self, backend: Backend, request: Request) -> None:
        self._backend = backend
        self._request = request
        self._submission = secrets.token_urlsafe(16)
        self._counted = False
        self._uploaded = hashlib.sha256()
        self.posted: Posted | None = None

    async def enter(self, workflow: Trigger) -> None:
        self._id, config = find_trigger(workflow, "form", self._request)
        self._visitor = await admit(self._backend, self._request, config)
        assert isinstance(config, FormTrigger)
        self._config, self._title = config, config.title or workflow.workflow
        self.fields = Fields(workflow.input_schema)

    async def prepare(self, workflow: Trigger) -> tuple[StartRun, float]:
        backend, request = self._backend, self._request
        await self.enter(workflow)
        if self.posted is None:
            if has_large_upload(request):
                self._count(workflow)  # Or else strangers could fill the store with what starts no run.
            self.posted = await read_posted(backend, request, workflow.workflow, self.fields, self._uploaded.update)
        posted = self.posted
        if isinstance(sent := posted.get(_SUBMISSION), str) and sent:
            self._submission = sent[:64]
        read = partial(self.fields.read, posted, workflow.input_check, backend.limits)
        data = await backend.offload.run(workflow.workflow, read)
        if self.fields.problems:
            raise Problem(422, "some fields are wrong")
        input = encode_payload(data, backend.limits)
        self._count(workflow)
        # Back, an edit and Send is a new submission, though the page is the same.
        content = hashlib.sha256(_FILE_ID.sub(b"", input) + self._uploaded.digest())
        key = f"form {self._submission} {content.hexdigest()}"
        return StartTriggered(
            run=backend.starter.new_run_id(workflow.workflow, key),
            workflow=workflow.workflow,
            version=workflow.version,
            input=input,
            until=Until.ANSWERED if self._config.wait_ms else Until.COMMITTED,
            origin=Origin(self._visitor, request.traceparent),
            idempotency_key=key,
            idempotency_ttl_ms=_REMEMBERED_MS,
            trigger=self._id,
        ), self._config.wait_ms / 1000

    def _count(self, workflow: Trigger) -> None:
        if not self._counted:
            count_start(self._backend, workflow, self._id, self._config)
        self._counted = True

    def form(self, status: int, in_doubt: bool = False) -> Response:
        config, fields = self._config, self.fields
        return page(
            status, "form", self._title, config.description or "", form=fields, problems=fields.problems,
            button=config.button, submission_field=_SUBMISSION, submission=self._submission, in_doubt=in_doubt,
        )  # fmt: skip

    def result(self, reply: Reply) -> Response:
        if type(reply) is not RunAnswered:
            run = expect(reply, RunAccepted).run
            return page(202, "result", "Received", "Thank you. You can close this page.", shown=None, run=run)
        answer, run = reply.answer, reply.run
        if answer.error_type == RunStatus.SKIPPED.name:
            return page(409, "result", "Please try later", "It is busy, and nothing was done.", shown=None, run=run)
        if answer.error_type:
            text = "What you sent was received, but it could not be carried out."
            return page(500, "result", "Something went wrong", text, shown=None, run=run)
        headers = {name.lower(): value for name, value in answer.headers}
        media_type, charset = parse_content_type(headers.get("content-type", "application/json"))
        is_text = media_type == "text/plain"
        if headers.keys() & {"location", "content-disposition", STORED_BODY} or not (
            is_text or is_json_type(media_type)
        ):
            return answer_of(reply)
        shown = Display(
            decode_text(answer.body, charset, "replace") if is_text else loads(answer.body or b"null")
        ).shown
        title = self._title if answer.status < 400 else "This was not accepted"
        text = "" if shown or answer.status >= 400 else "Thank you. You can close this page."
        return page(answer.status if answer.status >= 400 else 200, "result", title, text, shown=shown, run=run)
