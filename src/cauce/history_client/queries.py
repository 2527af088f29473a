"""What history can be asked. A query and its answer travel as MessagePack."""

from typing import TypeAlias

from msgspec import Struct

from cauce.history_client.views import RunFilter, StepFilter
from cauce.records.names import DEFAULT_NAMESPACE

MAX_PAGE_SIZE = 1_000


class Query(Struct, frozen=True, tag=True):
    pass


class GetRun(Query, frozen=True):
    run: str
    steps: bool


class GetDraft(Query, frozen=True):
    run: str


class ListSteps(Query, frozen=True):
    run: str
    filter: StepFilter
    page_size: int
    page_token: str


class SummarizeNodes(Query, frozen=True):
    run: str


class ListTraces(Query, frozen=True):
    run: str
    step: int | None
    page_size: int
    page_token: str


class ListRuns(Query, frozen=True):
    filter: RunFilter
    page_size: int
    page_token: str


class ExportRuns(ListRuns, frozen=True):
    pass


class FindRuns(ListRuns, frozen=True):
    """With a filter that the first release would partly ignore. It refuses this query instead."""


class SelectRuns(Query, frozen=True):
    filter: RunFilter
    page_size: int
    page_token: str = ""
    fresh: bool = False
    """The answer reflects all that was committed before the question."""
    by_family: bool = False
    """A child is left out if the parent that waits for it matches too."""


class FindInstants(Query, frozen=True):
    workflow: str
    trigger: str
    instants_ms: list[int]


class CountRuns(Query, frozen=True):
    filter: RunFilter
    limit: int


class ListCauses(Query, frozen=True):
    filter: RunFilter


class GetOverview(Query, frozen=True):
    since_ms: int
    until_ms: int
    workflow: str | None
    interval_ms: int = 0
    """The shortest interval that is wanted."""
    namespace: str = DEFAULT_NAMESPACE


class ListFirings(Query, frozen=True):
    namespace: str = DEFAULT_NAMESPACE


class ListApprovals(Query, frozen=True):
    workflow: str | None
    run: str | None
    page_size: int
    page_token: str
    namespace: str = DEFAULT_NAMESPACE


class GetStoredBytes(Query, frozen=True):
    namespace: str = DEFAULT_NAMESPACE


class CountApprovals(Query, frozen=True):
    namespace: str = DEFAULT_NAMESPACE


class ListAudit(Query, frozen=True):
    namespaces: list[str] | None
    """None is all of them."""
    actor: str | None
    action: str | None
    """Such as `workflow.deploy`, or `workflow` for all of that kind."""
    target: str | None
    since_ms: int
    until_ms: int
    page_size: int
    page_token: str


FilterQuery: TypeAlias = ListRuns | SelectRuns | CountRuns | ListCauses
RunQuery: TypeAlias = GetRun | GetDraft | ListSteps | SummarizeNodes | ListTraces
AnyQuery: TypeAlias = (
    RunQuery
    | ListRuns
    | ListAudit
    | FindRuns
    | SelectRuns
    | FindInstants
    | CountRuns
    | ListCauses
    | ExportRuns
    | GetOverview
    | ListFirings
    | ListApprovals
    | CountApprovals
    | GetStoredBytes
)
