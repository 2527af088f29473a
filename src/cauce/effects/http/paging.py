"""Fetches a list page by page. Each page is a step of its own, so none is fetched twice."""

import hashlib
from collections.abc import Iterator
from typing import Annotated, TypedDict

from pydantic import AfterValidator, Field

from cauce.effects.http.listed import listed
from cauce.effects.http.next_page import linked_url, with_body, with_query, with_url
from cauce.effects.http.request import HttpRequest
from cauce.workflow.actions import Effect
from cauce.workflow.config import PositiveCount, Section, Templated, TemplatedFlag, TemplatedText
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.module import Result, Resumption
from cauce.workflow.templates import Escape, Template, bind, compile_template
from cauce.workflow.templates.text_use import makes_list_of_text
from cauce.workflow.templates.values import is_truthy
from cauce.workflow.values import MISSING, Json, check_size, dumps
from cauce.workflow.wording import show


def _is_object(template: Template) -> Template:
    if not isinstance(template.source, dict):
        raise ValueError(f"expected an object of names and values, found {show(template.source)}")
    return template


_Overlay = Annotated[Templated, AfterValidator(_is_object)]


class Paginate(Section):
    items: Templated = Field(default="{{_page.body}}", validate_default=True, description="The page's items.")
    url: TemplatedText | None = Field(default=None, description="The next page's address.")
    query: _Overlay | None = Field(default=None, description="Parameters that change for the next page.")
    body: _Overlay | None = Field(default=None, description="Fields of the body that change for the next page.")
    while_: TemplatedFlag | None = Field(default=None, alias="while", description="Go on only while this holds.")
    past_empty: bool = Field(default=False, description="Go on after a page without items, as its cursor says.")
    max_pages: PositiveCount = Field(default=1_000, description="Needing more is an error, never a silent cut.")


class _Progress(TypedDict):
    request: HttpRequest
    number: int
    count: int
    bytes: int
    landmark: str
    """The digest of an earlier request: that of the last page whose number was a power of two."""


def first_progress(request: HttpRequest, paginate: Paginate) -> _Progress:
    request = request | {"paged": True}
    # Text is refused by the effect, since a retry fetches only a page whose effect has failed.
    if makes_list_of_text(paginate.items.source, "_page", "body"):
        request["textPages"] = True
    return _Progress(request=request, number=1, count=0, bytes=0, landmark=_digest(request))


def first_page(request: HttpRequest, paginate: Paginate) -> Result:
    progress = first_progress(request, paginate)
    return {"_action": Effect(progress["request"]), "_state": progress}


def after_page(paginate: Paginate, context: Context, resumption: Resumption) -> Result:
    items, progress = turn_page(paginate, context, resumption.output, resumption.state)
    check_size(size_bytes := resumption.state["bytes"] + len(dumps(items)), context.limits)
    if progress is None:
        return {"data": [item for part in (*resumption.parts(), items) for item in part]}
    return {"_action": Effect(progress["request"]), "_state": progress | {"bytes": size_bytes}, "_part": items}


def turn_page(
    paginate: Paginate, context: Context, answer: Json, progress: _Progress
) -> tuple[list[Json], _Progress | None]:
    """The page's items, and what leads to the next page if there is one."""
    page, number = answer | {"number": progress["number"], "count": progress["count"]}, progress["number"]
    found = paginate.items.probe(bind(context, _page=page))
    items = listed(found, page["body"], "paginate.items", is_proven=number > 1)
    page["count"] += len(items)
    goes_on = items or paginate.past_empty
    request = _next_request(paginate, bind(context, _page=page), page, progress["request"]) if goes_on else None
    if request is None:
        return items, None
    # Brent's method finds a cycle of any length without keeping every request.
    if request == progress["request"] or (digest := _digest(request)) == progress["landmark"]:
        raise NodeError(ErrorType.HTTP_ERROR, f"page {number} leads to a page that has been fetched already")
    if number >= paginate.max_pages:
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"there are more than {number:,} pages (paginate.maxPages)")
    landmark = digest if (number + 1).bit_count() == 1 else progress["landmark"]
    return items, _Progress(request=request, number=number + 1, count=page["count"], bytes=0, landmark=landmark)


def _next_request(paginate: Paginate, context: Context, page: Json, request: HttpRequest) -> HttpRequest | None:
    if paginate.while_ and ((more := paginate.while_.probe(context)) is MISSING or not is_truthy(more)):
        return None
    overlays = [each for each in (paginate.url, paginate.query, paginate.body) if each is not None]
    if not overlays:
        url = linked_url(page["headers"].get("link", ""))
        return with_url(request, url, page["url"]) if url else None
    if any(each.probe(context) in (MISSING, None, "") for overlay in overlays for each in _expressions(overlay.source)):
        return None
    if paginate.url:
        request = with_url(request, paginate.url.render_text(context, Escape.URL).strip(), page["url"])
    if paginate.query:
        request = with_query(request, paginate.query.render(context))
    return with_body(request, paginate.body.render(context)) if paginate.body else request


def _expressions(source: Json) -> Iterator[Template]:
    if isinstance(source, dict | list):
        for child in source.values() if isinstance(source, dict) else source:
            yield from _expressions(child)
    elif isinstance(source, str) and "{{" in source:
        yield from (part for part in compile_template(source).parts if isinstance(part, Template))


def _digest(request: HttpRequest) -> str:
    return hashlib.blake2b(dumps(request), digest_size=12).hexdigest()
