"""Every operation of the client, written once. `blocking` runs the same code without an event loop."""

import base64
import io
import math
import mimetypes
import threading
import time
import uuid
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, Unpack

from cauce.client import wire
from cauce.client.connection import Connection, Tls
from cauce.client.errors import Conflict, InvalidRequest, RunFailed, Unavailable, WaitTimeout
from cauce.client.models import (
    Action,
    Approval,
    Deployment,
    DeployWarning,
    FailureCause,
    FurtherFilter,
    Operation,
    OperationRun,
    Outcome,
    Run,
    RunFilter,
    RunStatus,
    RunSummary,
    Step,
)
from cauce.v1 import workflow_pb2 as pb

_UNDER_WAY = (pb.RUN_STATUS_QUEUED, pb.RUN_STATUS_RUNNING, pb.RUN_STATUS_WAITING)
_OPERATION_POLL_S = 0.25
_MOST_COUNTED = 10_000_000
_LONGEST_HOLD_S = 50
"""Proxies commonly cut a call that is silent for a minute."""
_PART_BYTES = 256 * 1024
_ROWS_PER_PAGE = 1_000


class _Parts:
    """Gives an upload's messages anew for each attempt. gRPC may still be reading those of the last, on a thread."""

    def __init__(self, first: pb.UploadFileRequest, file: BinaryIO) -> None:
        self._first, self._file, self._lock = first, file, threading.Lock()

    def __call__(self) -> Iterator[pb.UploadFileRequest]:
        yield self._first
        offset = 0
        while content := self._read(offset):
            offset += len(content)
            yield pb.UploadFileRequest(content=content)
        yield pb.UploadFileRequest(last=True)

    def _read(self, offset: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(_PART_BYTES)


class AsyncClient:
    """`address` and `token` default to CAUCE_GRPC_ADDRESS and CAUCE_TOKEN, and then to what `cauce dev` serves.

    `namespace` defaults to CAUCE_NAMESPACE, and then to `default`.

    `timeout_s` is how long a call waits for an answer, and how long after a failure it is sent again.
    """

    _connection_type = Connection

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout_s: float = 30,
        namespace: str | None = None,
    ) -> None:
        self._gateway = self._connection_type(address, token, tls, timeout_s, namespace)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._gateway.close()

    async def deploy(self, definition: Mapping[str, Any] | str | Path) -> Deployment:
        """Deploy a definition, or the JSON or YAML file at a path."""
        if isinstance(definition, Mapping):
            request = pb.DeployWorkflowRequest(definition=wire.to_json(dict(definition)))
        else:
            path = Path(definition)
            yaml = path.suffix.lower() in (".yaml", ".yml")
            request = pb.DeployWorkflowRequest(definition=path.read_text("utf-8-sig"), yaml=yaml)
        answer = await self._gateway.call(self._gateway.workflows.DeployWorkflow, request)
        warnings = tuple(DeployWarning(path=each.path, message=each.message) for each in answer.warnings)
        return Deployment(name=answer.name, version=answer.version, changed=answer.changed, warnings=warnings)

    async def start(
        self, workflow: str, input: Any = None, *, run_id: str | None = None, trigger: str | None = None
    ) -> str:
        """Start a run, and return its id once it is committed. A known `run_id` starts no second run.

        With the id of a `trigger`, it begins at that one's first node, and by default with its input.
        """
        return (await self._start(_start_request(workflow, input, run_id, trigger), 0)).workflow_id

    async def run(
        self,
        workflow: str,
        input: Any = None,
        *,
        run_id: str | None = None,
        trigger: str | None = None,
        timeout_s: float = math.inf,
    ) -> Any:
        """Start a run and return its output. Raises RunFailed, or WaitTimeout after `timeout_s`."""
        request, deadline = _start_request(workflow, input, run_id, trigger), time.monotonic() + timeout_s
        outcome = await self._start(request, timeout_s)
        while outcome.status in _UNDER_WAY:
            if (left_s := deadline - time.monotonic()) <= 0:
                raise WaitTimeout(outcome.workflow_id)
            # Repeating the start, unlike watching, needs no scope but `run`.
            outcome = await self._start(request, left_s)
        return _output(outcome)

    async def result(self, run_id: str, *, timeout_s: float = math.inf) -> Any:
        """Wait for a run's output. Raises RunFailed, or WaitTimeout after `timeout_s`."""
        run = await self._get(run_id)
        if run.status in _UNDER_WAY:
            async for latest in self._watch(run_id, timeout_s):
                run = latest
        return _output(run)

    async def get_run(self, run_id: str) -> Run:
        return wire.read_run(await self._get(run_id))

    async def watch_run(self, run_id: str, *, timeout_s: float = math.inf) -> AsyncGenerator[Run, None]:
        """The run now and after each change, until it has ended. Quick changes are merged."""
        shown = None
        async with aclosing(self._watch(run_id, timeout_s)) as runs:
            async for message in runs:
                if (run := wire.read_run(message)) != shown:
                    yield (shown := run)

    async def list_runs(
        self,
        *,
        workflow: str = "",
        status: RunStatus | None = None,
        error_type: str = "",
        since: datetime | None = None,
        until: datetime | None = None,
        parent: str = "",
        **more: Unpack[FurtherFilter],
    ) -> AsyncGenerator[RunSummary, None]:
        """Newest first, fetched a page at a time. The list may lag by seconds."""
        request = pb.ListRunsRequest(
            workflow=workflow,
            status=wire.status_number(status),
            error_type=error_type,
            since=wire.timestamp(since),
            until=wire.timestamp(until),
            parent=parent,
            filter=wire.run_filter(more) if more else None,
        )
        async for page in self._pages(self._gateway.workflows.ListRuns, request):
            for run in page.runs:
                yield wire.read_summary(run)

    async def count_runs(self, **filter: Unpack[RunFilter]) -> int:
        """How many runs match. The count may lag by seconds."""
        request = pb.CountRunsRequest(filter=wire.run_filter(filter), up_to=_MOST_COUNTED)
        answer = await self._gateway.call(self._gateway.workflows.CountRuns, request)
        if answer.exact:
            return answer.count
        listing = pb.ListRunsRequest(filter=request.filter, page_size=1_000)
        return sum([len(page.runs) async for page in self._pages(self._gateway.workflows.ListRuns, listing)])

    async def list_failures(self, **filter: Unpack[RunFilter]) -> list[FailureCause]:
        """The failed runs that match, by cause: the 100 largest groups among the last 200,000 failures."""
        request = pb.ListFailuresRequest(filter=wire.run_filter(filter))
        answer = await self._gateway.call(self._gateway.workflows.ListFailures, request)
        return list(map(wire.read_cause, answer.causes))

    async def list_steps(self, run_id: str) -> AsyncGenerator[Step, None]:
        """In starting order, fetched a page at a time."""
        async for page in self._pages(self._gateway.workflows.ListSteps, pb.ListStepsRequest(workflow_id=run_id)):
            for step in page.steps:
                yield wire.read_step(step)

    async def cancel(self, run_id: str) -> None:
        """Cancel a run and its children. A run that has ended stays as it is."""
        with suppress(Conflict):
            await self._gateway.call(self._gateway.workflows.CancelRun, pb.CancelRunRequest(workflow_id=run_id))

    async def retry(self, run_id: str, *, latest: bool = False, version: int | None = None) -> None:
        """Go on from the failed node: on its own version, the `latest` or this one. Raises Conflict if it cannot."""
        if latest and version is not None:
            raise ValueError("give either latest or a version")
        wanted = "latest" if latest else "" if version is None else str(version)
        request = pb.RetryRunRequest(workflow_id=run_id, version=wanted)
        await self._gateway.call(self._gateway.workflows.RetryRun, request, repeatable=False)

    async def pause(self, name: str, *, credential: bool = False) -> None:
        """Hold a workflow's runs, or the calls through a credential, until `resume`. Nothing is refused or lost."""
        if credential:
            await self._gateway.call(self._gateway.workflows.PauseCredential, pb.PauseCredentialRequest(name=name))
        else:
            await self._gateway.call(self._gateway.workflows.PauseWorkflow, pb.PauseWorkflowRequest(name=name))

    async def resume(self, name: str, *, credential: bool = False) -> None:
        if credential:
            await self._gateway.call(self._gateway.workflows.ResumeCredential, pb.ResumeCredentialRequest(name=name))
        else:
            await self._gateway.call(self._gateway.workflows.ResumeWorkflow, pb.ResumeWorkflowRequest(name=name))

    async def migrate(self, run_id: str, *, version: int | None = None) -> int:
        """Move a run that has not ended to this version or the latest, and return that. May raise Conflict."""
        request = pb.MigrateRunRequest(workflow_id=run_id, version="latest" if version is None else str(version))
        return (await self._gateway.call(self._gateway.workflows.MigrateRun, request)).version

    async def backfill(
        self,
        workflow: str,
        since: datetime,
        to: datetime,
        *,
        trigger: str = "",
        rerun: bool = False,
        dry_run: bool = False,
    ) -> int:
        """Start a run for each past instant of a schedule that has had none, both ends included. Returns how many."""
        request = pb.BackfillRequest(
            workflow=workflow, to=wire.timestamp(to), trigger=trigger, rerun=rerun, dry_run=dry_run
        )
        getattr(request, "from").CopyFrom(wire.timestamp(since))
        method = self._gateway.workflows.Backfill
        return (await self._gateway.call(method, request, wait_s=_LONGEST_HOLD_S, repeatable=False)).runs

    async def start_operation(
        self,
        action: Action,
        filter: RunFilter,
        *,
        version: int | Literal["latest"] | None = None,
        dry_run: bool = False,
        rate: float | None = None,
        concurrency: int | None = None,
    ) -> Operation:
        """Have the cluster act on every run that matches, in the background. An empty filter matches all."""
        # It would not be sent, and the change would reach further than was meant.
        if unset := [name for name, value in filter.items() if value in (None, "", {})]:
            raise InvalidRequest(f"filter.{unset[0]}: it is empty")
        request = pb.StartOperationRequest(
            id=str(uuid.uuid4()),
            action=action,
            filter=wire.run_filter(filter),
            version="" if version is None else str(version),
            dry_run=dry_run,
            rate=rate,
            concurrency=concurrency,
        )
        return wire.read_operation(await self._gateway.call(self._gateway.workflows.StartOperation, request))

    async def get_operation(self, id: str, *, wait_s: float = 0) -> Operation:
        """As it stands when it ends, or after `wait_s` if that comes first."""
        deadline, request = time.monotonic() + wait_s, pb.GetOperationRequest(id=id)
        while True:
            operation = wire.read_operation(await self._gateway.call(self._gateway.workflows.GetOperation, request))
            if operation.ended_at or (left_s := deadline - time.monotonic()) <= 0:
                return operation
            await self._gateway.pause(min(left_s, _OPERATION_POLL_S))

    async def stop_operation(self, id: str) -> Operation:
        """Have it act on no further runs."""
        request = pb.StopOperationRequest(id=id)
        return wire.read_operation(await self._gateway.call(self._gateway.workflows.StopOperation, request))

    async def list_operations(self) -> AsyncGenerator[Operation, None]:
        """Newest first."""
        async for page in self._pages(self._gateway.workflows.ListOperations, pb.ListOperationsRequest()):
            for operation in page.operations:
                yield wire.read_operation(operation)

    async def list_operation_runs(self, id: str, outcome: Outcome | None = None) -> AsyncGenerator[OperationRun, None]:
        """What became of each of its runs, oldest first."""
        request = pb.ListOperationRunsRequest(id=id, outcome=outcome or "", page_size=1_000)
        async for page in self._pages(self._gateway.workflows.ListOperationRuns, request):
            for run in page.runs:
                yield OperationRun(id=run.workflow_id, outcome=run.outcome, reason=run.reason or None)

    async def publish(self, message: str, key: str = "", data: Any = None, *, ttl_s: float = 3600) -> None:
        """Give `data` to the oldest `wait` node with this message and key, now or within `ttl_s`."""
        request = pb.PublishMessageRequest(
            message=message, key=key, data_json=wire.to_json(data), ttl=wire.duration(ttl_s)
        )
        await self._gateway.call(self._gateway.workflows.PublishMessage, request, repeatable=False)

    async def list_approvals(self, *, workflow: str = "", run_id: str = "") -> AsyncGenerator[Approval, None]:
        """The open ones, oldest first, fetched a page at a time. The list may lag by seconds."""
        request = pb.ListApprovalsRequest(workflow=workflow, workflow_id=run_id)
        async for page in self._pages(self._gateway.workflows.ListApprovals, request):
            for approval in page.approvals:
                yield wire.read_approval(approval)

    async def get_approval(self, approval_id: str) -> Approval:
        """Or what became of it."""
        request = pb.GetApprovalRequest(id=approval_id)
        return wire.read_approval(await self._gateway.call(self._gateway.workflows.GetApproval, request))

    async def approve(self, approval_id: str, fields: Any = None) -> Approval:
        """Raises Conflict, which says what became of it, if it is no longer open."""
        return await self._answer(approval_id, True, fields)

    async def reject(self, approval_id: str, fields: Any = None) -> Approval:
        """As `approve`, except that no field is required."""
        return await self._answer(approval_id, False, fields)

    async def _answer(self, approval_id: str, approved: bool, fields: Any) -> Approval:
        request = pb.AnswerApprovalRequest(id=approval_id, approved=approved, fields_json=wire.to_json(fields))
        answer = await self._gateway.call(self._gateway.workflows.AnswerApproval, request, repeatable=False)
        return wire.read_approval(answer)

    async def upload(self, source: str | Path | bytes, *, filename: str = "", content_type: str = "") -> dict[str, Any]:
        """Store the file at a path, or these bytes. Returns the value that stands for it in a run's input."""
        filename = filename or ("file" if isinstance(source, bytes) else Path(source).name)
        first = pb.UploadFileRequest(
            filename=filename, content_type=content_type or mimetypes.guess_type(filename)[0] or ""
        )
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            stored = await self._gateway.upload(self._gateway.workflows.UploadFile, _Parts(first, file))
        return {"filename": stored.filename, "contentType": stored.content_type, "size": stored.size, "id": stored.id}

    async def download(self, file: Mapping[str, Any]) -> AsyncGenerator[bytes, None]:
        """The bytes of a file in a run's data, whole or stored, a part at a time."""
        if "base64" in file:
            yield base64.b64decode(file["base64"])
            return
        request = pb.DownloadFileRequest(id=file.get("id") or file["dataset"])
        async with aclosing(self._gateway.stream(self._gateway.workflows.DownloadFile, request, math.inf)) as parts:
            async for part in parts:
                request.offset += len(part.content)
                yield part.content

    async def rows(self, dataset: Mapping[str, Any] | list[Any]) -> AsyncGenerator[Any, None]:
        """The rows of a dataset or of a batch of one, or of a list, since a task may get either."""
        if isinstance(dataset, list):
            for row in dataset:
                yield row
            return
        request = pb.ListRowsRequest(id=dataset["dataset"], offset=dataset.get("offset", 0))
        left = dataset["count"]
        while left:
            request.page_size = min(left, _ROWS_PER_PAGE)
            page = await self._gateway.call(self._gateway.workflows.ListRows, request)
            rows = wire.from_json(page.rows_json)
            for row in rows:
                yield row
            request.offset, left = request.offset + len(rows), left - len(rows) if rows else 0

    async def _start(self, request: pb.StartRunRequest, wait_s: float) -> pb.RunOutcome:
        wait_s = min(max(wait_s, 0), _LONGEST_HOLD_S)
        request.wait.CopyFrom(wire.duration(wait_s))
        try:
            return await self._gateway.call(self._gateway.workflows.StartRun, request, wait_s=wait_s)
        except Unavailable as error:
            error.add_note(f"The run may have started. Starting it with run_id={request.workflow_id!r} is safe.")
            raise

    async def _get(self, run_id: str) -> pb.Run:
        return await self._gateway.call(self._gateway.workflows.GetRun, pb.GetRunRequest(workflow_id=run_id))

    async def _watch(self, run_id: str, timeout_s: float) -> AsyncGenerator[pb.Run, None]:
        request = pb.WatchRunRequest(workflow_id=run_id)
        try:
            async with aclosing(self._gateway.stream(self._gateway.workflows.WatchRun, request, timeout_s)) as runs:
                async for run in runs:
                    yield run
        except TimeoutError:
            raise WaitTimeout(run_id) from None

    async def _pages(self, method: Any, request: Any) -> AsyncGenerator[Any, None]:
        while True:
            yield (page := await self._gateway.call(method, request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def _start_request(workflow: str, input: Any, run_id: str | None, trigger: str | None) -> pb.StartRunRequest:
    """An id of the caller's choosing is what makes a start safe to send again."""
    input_json = "" if trigger and input is None else wire.to_json(input)
    return pb.StartRunRequest(
        workflow=workflow, input_json=input_json, workflow_id=run_id or str(uuid.uuid4()), trigger=trigger or ""
    )


def _output(run: pb.Run | pb.RunOutcome) -> Any:
    if run.status != pb.RUN_STATUS_SUCCESS:
        raise RunFailed(run.workflow_id, wire.status_of(run), wire.failure_of(run))
    return wire.from_json(run.output_json)
