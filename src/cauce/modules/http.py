"""The `http` node."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from cauce.credentials.redaction import names_a_secret
from cauce.credentials.registry import types_for_http
from cauce.effects.files import one_line
from cauce.effects.http.paging import Paginate
from cauce.effects.http.rendering import render_body
from cauce.effects.http.request import ADDED_HEADERS, BodyType, HttpRequest, add_query, encode_fields, fields_of
from cauce.effects.http.rounds import NO_PAGING, first_round, next_round
from cauce.effects.http.streamed_paging import perform_paged
from cauce.effects.loading import preload
from cauce.workflow.config import (
    Choice,
    CredentialName,
    Location,
    Mistakes,
    NodeConfig,
    Templated,
    TemplatedText,
    is_whole,
)
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.headers import check_header_name
from cauce.workflow.levels import Since
from cauce.workflow.marks import Caution, Takes
from cauce.workflow.module import EffectContext, Module, Result, Resumption
from cauce.workflow.templates import Escape, Template, to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_FAILING_STATUS = re.compile(r"[45]([0-9]{2}|xx)")
_TOKEN_SCHEME = re.compile(r"(Bearer|Basic) \S{16,}")
_URL_PASSWORD = re.compile(r"[^/?#]*//[^/?#:]*:[^/?#{]+@")
_URL_FIELD = re.compile(r"[?&]([\w.-]+)=[^&#{]+(?=$|[&#])")
_WRITTEN_SECRET = "a secret seems to be written here, where all who may read the workflow see it; use a credential"


def _gives_object(template: Template) -> Template:
    if not isinstance(template.source, dict) and not (isinstance(template.source, str) and is_whole(template)):
        raise ValueError(f"expected an object of names and values, found {show(template.source)}")
    return template


def _names_headers(template: Template) -> Template:
    for name in template.source if isinstance(template.source, dict) else ():
        check_header_name(name)
    return template


def _statuses(value: Json) -> tuple[int | str, ...] | None:
    if value is None:
        return None
    items = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]
    texts = [str(item).strip().lower() for item in items]
    if not all(map(_FAILING_STATUS.fullmatch, texts)):
        raise ValueError(f'expected statuses from 400 to 599, "4xx" or "5xx", found {show(value)}')
    return tuple(int(text) if text.isdigit() else text for text in texts)


def _secrets_in_fields(template: Template) -> Iterator[tuple[Location, str]]:
    for name, value in template.source.items() if isinstance(template.source, dict) else ():
        text = "" if value is None or isinstance(value, bool) else to_text(value).strip()
        if text and "{{" not in text and (names_a_secret(name) or _TOKEN_SCHEME.fullmatch(text)):
            yield (name,), _WRITTEN_SECRET


def _secrets_in_url(template: Template) -> Iterator[tuple[Location, str]]:
    if _URL_PASSWORD.match(template.source) or any(map(names_a_secret, _URL_FIELD.findall(template.source))):
        yield (), _WRITTEN_SECRET


Statuses = Annotated[tuple[int | str, ...] | None, PlainValidator(_statuses, json_schema_input_type=list[int | str])]
Fields = Annotated[Templated, AfterValidator(_gives_object), Caution(_secrets_in_fields)]
Headers = Annotated[Fields, AfterValidator(_names_headers)]
HttpCredential = Annotated[CredentialName | None, Takes(lambda _: types_for_http())]


class HttpConfig(NodeConfig):
    """Calls a URL and outputs the answer's body: parsed JSON, text, a file, or `{}` if it is empty.

    A 4xx or 5xx answer is an `HTTP_ERROR` whose `details` are its `status`, `body` and `headers`, less any cookies. A
    failed connection is retried, and so are the statuses in `retryOn`. Every attempt carries the same
    `Idempotency-Key` header, unless `headers` sets it or makes it null.

    An answer packed with gzip, deflate, br or zstd is unpacked, and any other coding is an error. Text is
    [read as a webhook's is](webhooks.md#text). One that is too large for a node's output becomes a
    [stored file](files.md), unless it is JSON. What is labelled as JSON but is not, such as a bare `OK`, comes as text,
    except that with `paginate` it is an `HTTP_ERROR`, and retried.
    """

    url: Annotated[TemplatedText, Caution(_secrets_in_url)] | None = Field(
        default=None,
        description="The address, which may be relative to the credential's. Templates in its path and query are "
        "percent-encoded. A credential of the type `url` makes it optional.",
    )
    method: Choice[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]] = Field(
        default="GET", description="The request's method."
    )
    query: Fields | None = Field(
        default=None, description="Parameters to add to the URL. A list repeats its key, and null leaves it out."
    )
    headers: Headers | None = Field(
        default=None, description="Headers by name. Null leaves one out. Keep secrets in a credential instead."
    )
    body: Templated | None = Field(
        default=None,
        description="What to send. In text, templates are escaped for the `Content-Type`, unless inside `raw()`.",
    )
    body_type: Choice[BodyType] | None = Field(
        default=None,
        description="How to encode `body`. `form` and `multipart` take an object, and the latter's fields may be "
        "files. By default it follows the `Content-Type` header, and without one it is `json`, or `text` for prose.",
    )
    credential: HttpCredential = Field(default=None, description="A [credential](credentials.md#types) for the call.")
    follow_redirects: bool = Field(
        default=True,
        description="Follow up to 10 redirects, with the cookies that they set. The node's secrets never go along to "
        "another origin.",
    )
    full_response: bool = Field(
        default=False,
        description="Output `{status, headers, body}` instead of the body. Several cookies make `set-cookie` a list.",
    )
    retry_on: Annotated[Statuses, Since(2)] = Field(
        default=None,
        description="The statuses to retry, such as `[409, 429, 5xx]`. It replaces the default: 408, 425, 429 and "
        "5xx, and 403 if it comes with `Retry-After`.",
    )
    paginate: Annotated[Paginate | None, Since(2)] = Field(
        default=None, description="Fetch [every page](apis.md#paging), and output the list of all their items."
    )
    stream: Annotated[bool, Since(2)] = Field(
        default=False,
        description="Output the body as a [stored file](files.md), whatever its size and type. With `paginate`, output "
        "the items as a dataset.",
    )

    @model_validator(mode="after")
    def _has_one_output(self) -> Self:
        if self.paginate and self.full_response:
            raise Mistakes([(("fullResponse",), "with `paginate` the output is the items; remove one of the two")])
        return self

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        url = self.url.source.strip() if self.url else ""
        if self.credential is None and not url.lower().startswith(("http://", "https://")):
            literal_start = url.partition("{{")[0].lower()
            if "{{" not in url or not any(scheme.startswith(literal_start) for scheme in ("http://", "https://")):
                message = (
                    f"expected an address that starts with http:// or https://, or a credential; found {show(url)}"
                )
                raise Mistakes([(("url",), message)])
        return self


def run(data: Json, config: HttpConfig, context: Context) -> Result:
    url = config.url.render_text(context, Escape.URL).strip() if config.url else ""
    if config.query:
        url = add_query(url, encode_fields(config.query.render(context), "query"))
    request: HttpRequest = {"method": config.method, "url": url}
    if config.headers:
        add_headers(request, config.headers.render(context))
    if config.body and config.body.source != "":
        render_body(request, config.body, config.body_type, context)
    if config.credential:
        request["credential"] = config.credential
    if not config.follow_redirects:
        request["followRedirects"] = False
    if config.full_response:
        request["fullResponse"] = True
    if config.stream:
        request["stream"] = True
    if config.retry_on is not None:
        request["retryOn"] = list(config.retry_on)
    return first_round(request, config.paginate, context)


def resume(data: Json, config: HttpConfig, context: Context, resumption: Resumption) -> Result:
    return next_round(config.paginate, context, resumption)


def add_headers(request: HttpRequest, given: Json) -> None:
    headers: dict[str, list[str]] = {}
    for name, value in fields_of(given, "headers"):
        try:
            check_header_name(name)
        except ValueError as error:
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"headers: {error}") from None
        headers.setdefault(name, []).append(one_line(to_text(value), f"headers.{name}").strip())
    request["headers"] = {name: ", ".join(texts) for name, texts in headers.items()}
    if left_out := (ADDED_HEADERS & {name.lower() for name in given}) - {name.lower() for name in headers}:
        request["withoutHeaders"] = sorted(left_out)


async def perform(request: HttpRequest, context: EffectContext) -> Json:
    await preload("cauce.effects.http.exchange")
    from cauce.effects.http.exchange import exchange

    return await perform_paged(request, context, lambda one: exchange(one, context))


MODULE = Module(
    type="http",
    config=HttpConfig,
    run=run,
    resume=resume,
    cannot_resume=lambda config: None if config.paginate else NO_PAGING,
    perform=perform,
    dataset_keys=("body",),
    category="Integrations",
)
