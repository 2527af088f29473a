"""The steps of an `http` or `api` node: one call, or one for each page, into a list or a dataset."""

from cauce.effects.http.paging import Paginate, after_page, first_page
from cauce.effects.http.request import HttpRequest
from cauce.effects.http.streamed_paging import after_streamed_page, first_streamed_page, is_streamed
from cauce.workflow.actions import Effect
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Result, Resumption

NO_PAGING = "this version has no `paginate`"


def first_round(request: HttpRequest, paginate: Paginate | None, context: Context) -> Result:
    if paginate is None:
        return {"_action": Effect(request)}
    return first_streamed_page(request, paginate, context) if "stream" in request else first_page(request, paginate)


def next_round(paginate: Paginate | None, context: Context, resumption: Resumption) -> Result:
    if paginate is None:
        raise NodeError(ErrorType.UNKNOWN_ERROR, f"the node was fetching pages, and {NO_PAGING}")
    return (after_streamed_page if is_streamed(resumption) else after_page)(paginate, context, resumption)
