"""The client of the history service."""

from collections.abc import AsyncIterator
from copy import copy
from typing import Any, Protocol, Self, TypeVar

import grpc
import msgspec
from msgspec.structs import replace

from cauce.history_client import queries
from cauce.history_client.errors import HistoryUnavailable, InvalidQuery
from cauce.history_client.views import (
    Causes,
    Count,
    Firing,
    NodeSummary,
    Overview,
    Page,
    Run,
    RunFilter,
    RunSummary,
    Selection,
    Step,
    StepFilter,
    Trace,
)
from cauce.records.approvals import Approval
from cauce.records.audit import AuditEntry
from cauce.records.drafts import Draft
from cauce.service.rpc import Replicas
from cauce.service.settings import ServiceSettings
from cauce.v1.history_pb2 import HistoryServiceQueryRequest, HistoryServiceQueryResponse
from cauce.v1.history_pb2_grpc import HistoryServiceStub

View = TypeVar("View")

_TIMEOUT_S = 30
_ALL_STEPS = StepFilter()

_RUN: msgspec.msgpack.Decoder[Run | None] = msgspec.msgpack.Decoder(Run | None)
_DRAFT: msgspec.msgpack.Decoder[Draft | None] = msgspec.msgpack.Decoder(Draft | None)
_STEPS: msgspec.msgpack.Decoder[Page[Step] | None] = msgspec.msgpack.Decoder(Page[Step] | None)
_NODES: msgspec.msgpack.Decoder[list[NodeSummary] | None] = msgspec.msgpack.Decoder(list[NodeSummary] | None)
_TRACES: msgspec.msgpack.Decoder[Page[Trace] | None] = msgspec.msgpack.Decoder(Page[Trace] | None)
_SUMMARIES = msgspec.msgpack.Decoder(Page[RunSummary])
_RUNS = msgspec.msgpack.Decoder(Page[Run])
_SELECTION = msgspec.msgpack.Decoder(Selection)
_INSTANTS = msgspec.msgpack.Decoder(list[int])
_COUNT = msgspec.msgpack.Decoder(Count)
_CAUSES = msgspec.msgpack.Decoder(Causes)
_FIRINGS = msgspec.msgpack.Decoder(dict[str, Firing])
_APPROVALS = msgspec.msgpack.Decoder(Page[tuple[str, Approval]])
_AMOUNT: msgspec.msgpack.Decoder[int | None] = msgspec.msgpack.Decoder(int | None)
_COUNTS = msgspec.msgpack.Decoder(dict[str, int])
_AUDIT = msgspec.msgpack.Decoder(Page[AuditEntry])
_OVERVIEW = msgspec.msgpack.Decoder(Overview)


class Translation(Protocol):
    def inward(self, query: queries.Query, /) -> queries.Query: ...
    def outward(self, answer: View, /) -> View: ...


class RemoteHistory:
    """Every method may raise `HistoryUnavailable` or `InvalidQuery`.

    An answer about one run reflects everything committed before the call, and is None if the run is unknown.
    Lists and the overview may lag. A page size is brought within 1 to 1,000.
    """

    def __init__(self, settings: ServiceSettings, addresses: str) -> None:
        self._replicas: Replicas[Any] = Replicas(settings, addresses, HistoryServiceStub)
        self._translation: Translation | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._replicas.close()

    async def get_run(self, run: str, *, steps: bool = True) -> Run | None:
        """Leaving out the `steps` is cheaper."""
        return await self._ask(queries.GetRun(run, steps), _RUN)

    async def get_draft(self, run: str) -> Draft | None:
        """None also for a run of a deployed version."""
        return await self._ask(queries.GetDraft(run), _DRAFT)

    async def list_steps(
        self, run: str, filter: StepFilter = _ALL_STEPS, *, page_size: int = 100, page_token: str = ""
    ) -> Page[Step] | None:
        """In starting order."""
        return await self._ask(queries.ListSteps(run, filter, page_size, page_token), _STEPS)

    async def summarize_nodes(self, run: str) -> list[NodeSummary] | None:
        return await self._ask(queries.SummarizeNodes(run), _NODES)

    async def list_traces(
        self, run: str, *, step: int | None = None, page_size: int = 100, page_token: str = ""
    ) -> Page[Trace] | None:
        """Oldest first."""
        return await self._ask(queries.ListTraces(run, step, page_size, page_token), _TRACES)

    async def list_runs(self, filter: RunFilter, *, page_size: int = 100, page_token: str = "") -> Page[RunSummary]:
        """Newest first."""
        is_new = filter.needs_sifting or filter.only_open or filter.version is not None or filter.runs is not None
        query = queries.FindRuns if is_new else queries.ListRuns
        return await self._ask(query(filter, page_size, page_token), _SUMMARIES)

    async def select_runs(self, query: queries.SelectRuns) -> Selection:
        return await self._ask(query, _SELECTION)

    async def instants_run(self, workflow: str, trigger: str, instants_ms: list[int]) -> list[int]:
        """Those of a schedule's instants that have had a run which was not skipped. It does not lag."""
        return await self._ask(queries.FindInstants(workflow, trigger, instants_ms), _INSTANTS)

    async def count_runs(self, filter: RunFilter, limit: int) -> Count:
        return await self._ask(queries.CountRuns(filter, limit), _COUNT)

    async def list_causes(self, filter: RunFilter) -> Causes:
        """Draft runs aside."""
        return await self._ask(queries.ListCauses(filter), _CAUSES)

    async def export_runs(self, filter: RunFilter, limit: int) -> AsyncIterator[Run]:
        """The newest `limit` runs, each with all its steps and their data."""
        token = ""
        while limit > 0:
            page = await self._ask(queries.ExportRuns(filter, limit, token), _RUNS)
            for run in page.items:
                yield await self.complete(run)
            limit -= len(page.items)
            if not (token := page.next_page_token):
                return

    async def complete(self, run: Run) -> Run:
        """Fetch the steps, and the data of steps, that were left out to bound an answer."""
        if not run.next_steps_token and not any(step.truncated for step in run.steps):
            return run
        steps: list[Step] = []
        token = ""
        while page := await self.list_steps(run.run, page_size=queries.MAX_PAGE_SIZE, page_token=token):
            steps += page.items
            if not (token := page.next_page_token):
                return replace(run, steps=steps, next_steps_token="")
        return run  # Pruned meanwhile.

    async def overview(
        self, since_ms: int, until_ms: int, workflow: str | None = None, interval_ms: int = 0
    ) -> Overview:
        """Of the runs that ended in the minutes which this span touches."""
        return await self._ask(queries.GetOverview(since_ms, until_ms, workflow, interval_ms), _OVERVIEW)

    async def list_audit(self, query: queries.ListAudit) -> Page[AuditEntry]:
        """Newest first, with all that was committed before the call."""
        return await self._ask(query, _AUDIT)

    async def last_firings(self) -> dict[str, Firing]:
        """By workflow."""
        return await self._ask(queries.ListFirings(), _FIRINGS)

    async def list_approvals(self, query: queries.ListApprovals) -> Page[tuple[str, Approval]]:
        """The open ones with their ids, oldest first."""
        return await self._ask(query, _APPROVALS)

    async def count_approvals(self) -> dict[str, int]:
        """The open ones, by workflow."""
        return await self._ask(queries.CountApprovals(), _COUNTS)

    async def stored_bytes(self) -> int | None:
        """As last measured, which is done only for a namespace that has a limit on them."""
        return await self._ask(queries.GetStoredBytes(), _AMOUNT)

    def through(self, translation: Translation) -> Self:
        """A client on the same connections, whose every query and answer passes through `translation`."""
        other = copy(self)
        other._translation = translation
        return other

    async def _ask(self, query: queries.Query, decoder: msgspec.msgpack.Decoder[View]) -> View:
        if self._translation is None:
            return await self._send(query, decoder)
        return self._translation.outward(await self._send(self._translation.inward(query), decoder))

    async def _send(self, query: queries.Query, decoder: msgspec.msgpack.Decoder[View]) -> View:
        try:
            request = HistoryServiceQueryRequest(query=msgspec.msgpack.encode(query))
        except (OverflowError, UnicodeEncodeError) as error:
            raise InvalidQuery(f"a number is too large, or text is not valid Unicode ({error})") from None
        try:
            response: HistoryServiceQueryResponse = await self._replicas.call(
                lambda stub: stub.Query(request, timeout=_TIMEOUT_S)
            )
        except grpc.aio.AioRpcError as error:
            if error.code() is grpc.StatusCode.INVALID_ARGUMENT:
                raise InvalidQuery(error.details()) from None
            raise HistoryUnavailable(f"history gave no answer: {error.details()}") from error
        return decoder.decode(response.view)
