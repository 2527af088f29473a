"""History's gRPC service."""

import asyncio
from contextlib import suppress
from typing import Any, assert_never

import grpc
import msgspec
import psycopg
from msgspec.structs import replace

from cauce.history.answers import approvals, lists, runs, selection
from cauce.history.answers.causes import list_causes
from cauce.history.answers.overview import overview
from cauce.history.answers.reads import Snapshot, snapshot
from cauce.history.answers.stored_run import StoredRun
from cauce.history.audit import list_audit
from cauce.history.ingest.followers import Followers
from cauce.history.storage.rows import RunRow, as_key, encode
from cauce.history_client import queries
from cauce.history_client.errors import HistoryUnavailable, InvalidQuery
from cauce.service.database import Pool
from cauce.v1.history_pb2 import HistoryServiceQueryRequest, HistoryServiceQueryResponse
from cauce.v1.history_pb2_grpc import HistoryServiceServicer

_decode_query = msgspec.msgpack.Decoder(queries.AnyQuery).decode
_SEARCH_PATIENCE_S = 2


class HistoryService(HistoryServiceServicer):
    def __init__(self, pool: Pool, followers: Followers) -> None:
        self._pool = pool
        self._followers = followers

    async def Query(
        self, request: HistoryServiceQueryRequest, context: grpc.aio.ServicerContext[Any, Any]
    ) -> HistoryServiceQueryResponse:
        try:
            return HistoryServiceQueryResponse(view=encode(await self._answer(_read(request.query))))
        except (InvalidQuery, psycopg.errors.NumericValueOutOfRange) as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except (HistoryUnavailable, psycopg.OperationalError) as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))

    async def _answer(self, query: queries.AnyQuery) -> object:
        await self._catch_up_for(query)
        async with snapshot(self._pool) as tables:
            match query:
                case queries.ListAudit():
                    return await list_audit(tables, query)
                case queries.ListRuns() | queries.SelectRuns() | queries.CountRuns() | queries.ListCauses():
                    return await _answer_by_filter(tables, query)
                case queries.FindInstants():
                    return await selection.instants_run(tables, query)
                case queries.GetOverview():
                    return await overview(tables, query)
                case queries.ListApprovals():
                    return await approvals.list_approvals(tables, query)
                case queries.CountApprovals():
                    return await approvals.count_approvals(tables, query)
                case queries.ListFirings():
                    return await lists.last_firings(tables, query.namespace)
                case queries.GetStoredBytes():
                    return next((row[0] for row in await tables.rows("stored_bytes", [query.namespace])), None)
                case _:
                    return await _answer_about_run(tables, query)

    async def _catch_up_for(self, query: queries.AnyQuery) -> None:
        if isinstance(query, queries.RunQuery):
            await self._followers.catch_up(query.run)
        elif isinstance(query, queries.FindInstants | queries.ListAudit) or getattr(query, "fresh", False):
            await self._followers.catch_up()
        elif isinstance(query, queries.ListRuns) and query.filter.search is not None and not query.page_token:
            # Whoever searches takes an empty answer to mean that there is no such run. But a stale one beats none.
            with suppress(HistoryUnavailable, TimeoutError):
                await asyncio.wait_for(self._followers.catch_up(), _SEARCH_PATIENCE_S)


def _read(query: bytes) -> queries.AnyQuery:
    try:
        decoded: queries.AnyQuery = _decode_query(query)
    except msgspec.DecodeError as error:
        raise InvalidQuery(f"history does not know this query: {error}") from None
    return decoded


async def _answer_by_filter(tables: Snapshot, query: queries.FilterQuery) -> object:
    match query:
        case queries.ExportRuns():
            return await lists.export_runs(tables, query)
        case queries.ListRuns():
            return await lists.list_runs(tables, query)
        case queries.SelectRuns():
            return await selection.select_runs(tables, query)
        case queries.CountRuns():
            return await lists.count_runs(tables, query)
        case queries.ListCauses():
            return await list_causes(tables, query)


async def _answer_about_run(tables: Snapshot, query: queries.RunQuery) -> object:
    if not (rows := await tables.rows("run", [as_key(query.run)])):
        return None
    run = StoredRun(tables, RunRow._make(rows[0]))
    match query:
        case queries.GetRun():
            return replace(await runs.show_run(run, with_steps=query.steps), run=query.run)
        case queries.ListSteps():
            return await runs.list_steps(run, query)
        case queries.ListTraces():
            return await runs.list_traces(run, query)
        case queries.GetDraft():
            return await runs.show_draft(run)
        case queries.SummarizeNodes():
            return await run.nodes()
        case _:
            assert_never(query)
