"""Finding runs: lists, counts and the causes of failures, all by one filter."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from cauce.gateway.backend import Backend
from cauce.gateway.operations.operation import (
    Natural,
    Request,
    Several,
    Text,
    View,
    operation,
    page_limit,
    to_ms,
    to_time,
)
from cauce.gateway.operations.run_views import RunSummary, summarize_run
from cauce.gateway.problems import invalid
from cauce.gateway.roles import TokenScope
from cauce.history_client.views import RunFilter
from cauce.records.values import RunStatus
from cauce.workflow.wording import show

_MAX_TAGS = 20
_DEFAULT_COUNT = 100_000


class Filter(Request, frozen=True, kw_only=True, omit_defaults=True):
    workflow: Text | None = None
    status: RunStatus | None = None
    search: Text | None = None
    tag: Several | None = None
    version: Natural | None = None
    trigger: Text | None = None
    parent: Text | None = None
    waiting_at: Text | None = None
    error_type: Text | None = None
    error_text: Text | None = None
    failed_at: Text | None = None
    http_status: Annotated[int, Meta(ge=100, le=999)] | None = None
    cause: Text | None = None
    since: datetime | None = None
    until: datetime | None = None
    ended_since: datetime | None = None
    ended_until: datetime | None = None
    exclude_drafts: bool = False

    def for_history(self) -> RunFilter:
        return RunFilter(
            workflow=self.workflow,
            status=self.status,
            search=_words("search", self.search),
            tags=_tags([self.tag] if isinstance(self.tag, str) else self.tag or []),
            version=self.version,
            trigger=self.trigger,
            parent=self.parent,
            waiting_at=self.waiting_at,
            error_type=self.error_type,
            error_text=_words("errorText", self.error_text),
            node=self.failed_at,
            http_status=self.http_status,
            cause=self.cause,
            since_ms=to_ms(self.since) if self.since else None,
            until_ms=to_ms(self.until) if self.until else None,
            ended_since_ms=to_ms(self.ended_since) if self.ended_since else None,
            ended_until_ms=to_ms(self.ended_until) if self.ended_until else None,
            include_drafts=not self.exclude_drafts,
        )


class RunQuery(Filter, frozen=True, kw_only=True):
    page_size: Natural = 0
    page_token: Text = ""


class CountQuery(Filter, frozen=True, kw_only=True):
    up_to: Annotated[int, Meta(ge=1, le=10_000_000)] = _DEFAULT_COUNT


class RunPage(View, frozen=True):
    runs: list[RunSummary]
    next_page_token: str
    searched_back_to: datetime | None


class RunCount(View, frozen=True):
    count: int
    exact: bool


class Cause(View, frozen=True):
    cause: str
    workflow: str
    node_id: str | None
    error_type: str
    http_status: int | None
    count: int
    first_at: datetime
    last_at: datetime
    example: str
    message: str


class CauseList(View, frozen=True):
    causes: list[Cause]
    complete: bool


@operation(TokenScope.READ, "GET /runs", rpc="ListRuns")
async def list_runs(backend: Backend, request: RunQuery) -> RunPage:
    """List runs, newest first."""
    size = page_limit(request.page_size)
    page = await backend.history.list_runs(request.for_history(), page_size=size, page_token=request.page_token)
    return RunPage([summarize_run(run) for run in page.items], page.next_page_token, to_time(page.searched_to_ms))


@operation(TokenScope.READ, "GET /run-count", rpc="CountRuns")
async def count_runs(backend: Backend, request: CountQuery) -> RunCount:
    """Count the runs that match a filter."""
    counted = await backend.history.count_runs(request.for_history(), request.up_to)
    return RunCount(counted.runs, counted.exact)


@operation(TokenScope.READ, "GET /failures", rpc="ListFailures")
async def list_failures(backend: Backend, request: Filter) -> CauseList:
    """Group the failed runs that match a filter by their cause."""
    found = await backend.history.list_causes(request.for_history())
    causes = [
        Cause(
            cause=each.id,
            workflow=each.workflow,
            node_id=each.node or None,
            error_type=each.error_type,
            http_status=each.http_status,
            count=each.runs,
            first_at=to_time(each.first_ms),
            last_at=to_time(each.last_ms),
            example=each.example,
            message=each.message,
        )
        for each in found.causes
    ]
    return CauseList(causes, found.complete)


def _words(path: str, text: str | None) -> str | None:
    """Pasted text often brings a space along."""
    if text is not None and not text.strip():
        raise invalid(path, "it is empty")
    return text and text.strip()


def _tags(given: list[str]) -> tuple[tuple[str, str], ...]:
    if len(given) > _MAX_TAGS:
        raise invalid("tag", f"a run has at most {_MAX_TAGS} tags")
    tags = []
    for text in given:
        name, _, value = map(str.strip, text.partition(":"))
        if not (name and value):
            raise invalid("tag", f'expected a name and a value, such as "order:1042", found {show(text)}')
        tags.append((name, value))
    return tuple(tags)
