"""The top-level keys of a definition that say how and when it runs."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from cauce.workflow.config import (
    Choice,
    CredentialName,
    Dynamic,
    Key,
    Location,
    Name,
    PositiveCount,
    Section,
    TemplatedText,
    TimeoutMs,
    dynamic,
    hint,
)
from cauce.workflow.definition.schedule import check_cron, check_timezone, seconds_look_first
from cauce.workflow.headers import check_header_name
from cauce.workflow.levels import Since
from cauce.workflow.marks import Caution, Names, Takes
from cauce.workflow.scalars import parse_integer
from cauce.workflow.templates import Template
from cauce.workflow.values import Json
from cauce.workflow.wording import show

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Auth = Literal["token", "none", "basic", "header", "github", "stripe", "slack", "standard", "hmac", "twilio", "meta"]

_HEADER_READ = re.compile(r"""_request\??\.headers(?:\??\.)?(?:\[\s*["'])?([\w-]+)""")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[a-z0-9._:\[\]-]+")


def _listed(value: Json) -> Json:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _origins(value: Json) -> Json:
    if value is None or (isinstance(value, bool | str) and str(value).lower() in ("false", "")):
        return ()
    return ("*",) if str(value).lower() == "true" else _listed(value)


def _check_origin(text: str) -> str:
    origin = text.lower().removesuffix("/")
    if origin != "*" and not _ORIGIN.fullmatch(origin):
        raise ValueError(f'{show(text)} is not an origin: write "https://app.example", without a path, or "*"')
    return origin


def _headers_in_capitals(key: Template) -> Iterator[tuple[Location, str]]:
    for name in _HEADER_READ.findall(key.source):
        if name != name.lower():
            yield (), f"header names are in lower case here, so {show(name)} is always missing"


def _unless_off(value: Json) -> Json:
    if value is None or value is True:
        raise ValueError(f"expected an object or false, found {show(value)}")
    return None if value is False or value == "false" else value


_BlankIsAbsent = BeforeValidator(lambda value: None if value == "" else value)


class Signature(Section):
    header: Annotated[str, AfterValidator(check_header_name)] = Field(description="The header that holds it.")
    algorithm: Choice[Literal["sha256", "sha1", "sha512"]] = Field(default="sha256", description="The HMAC's hash.")
    encoding: Choice[Literal["hex", "base64"]] = Field(default="hex", description="How the digest is written.")
    prefix: str = Field(default="", description="Text before the digest, such as `sha256=`.")


def _types_for_auth(options: "WebhookOptions") -> tuple[str]:
    return (options.auth if options.auth in ("basic", "header") else "secret",)


class WebhookOptions(Section):
    auth: Annotated[Choice[Auth], Since(2, ("twilio", "meta"))] = Field(
        default="token", description="How callers prove who they are."
    )
    credential: Annotated[CredentialName | None, Takes(_types_for_auth)] = Field(
        default=None, description="What `auth` checks callers against."
    )
    methods: Annotated[
        tuple[Choice[Method], ...], BeforeValidator(_listed, json_schema_input_type=list[Method] | str)
    ] = Field(default=("GET", "POST", "PUT", "PATCH", "DELETE"), description="The methods that start a run.")
    mode: Choice[Literal["sync", "async"]] = Field(default="sync", description="Whether the caller awaits the answer.")
    timeout_ms: TimeoutMs = Field(
        default="30s", validate_default=True, alias="timeout", description="How long a caller waits before a 202."
    )
    idempotency_key: Annotated[TemplatedText | None, Caution(_headers_in_capitals)] = Field(
        default=None, description="Calls with the same key start one run."
    )
    idempotency_ttl_ms: TimeoutMs = Field(
        default="24h", validate_default=True, alias="idempotencyTtl", description="How long a key is remembered."
    )
    signature: Signature | None = Field(default=None, description="The form of the signature, for `hmac`.")
    verify_token: Annotated[str | None, Since(2)] = Field(
        default=None, description="What Meta's challenge must show, for `meta`. By default, the credential's secret."
    )
    cors: Annotated[
        tuple[Annotated[str, AfterValidator(_check_origin)], ...],
        BeforeValidator(_origins, json_schema_input_type=list[str] | str | bool),
    ] = Field(default=(), description="The origins whose pages may call it; `true` or `*` for any.")

    @field_validator("credential", "signature")
    @classmethod
    def _check_against_auth(cls, value: object, info: ValidationInfo) -> object:
        if auth := info.data.get("auth"):
            needed = auth == "hmac" if info.field_name == "signature" else auth not in ("token", "none")
            if needed and value is None:
                raise ValueError(f'auth "{auth}" needs a "{info.field_name}"')
            if not needed and value is not None:
                raise ValueError(f'auth "{auth}" uses no {info.field_name}; remove it or set "auth"')
        return value

    @field_validator("verify_token")
    @classmethod
    def _check_is_for_meta(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is not None and info.data.get("auth", "meta") != "meta":
            raise ValueError('only auth "meta" uses a verifyToken')
        return value


class Concurrency(Section):
    limit: PositiveCount = Field(description="Runs at a time, across the cluster.")
    key: TemplatedText | None = Field(default=None, description="Apply the limit to each value of this separately.")
    on_limit: Choice[Literal["queue", "skip"]] = Field(default="queue", description="What happens to a further run.")


class Throttle(Section):
    limit: PositiveCount = Field(description="Runs that may begin, across the cluster. The others queue in order.")
    per_ms: TimeoutMs = Field(alias="per", description="In any span of this length.")
    key: TemplatedText | None = Field(default=None, description="Apply the limit to each value of this separately.")


class Debounce(Section):
    wait_ms: TimeoutMs = Field(alias="wait", description="The run begins, with the last input, after this much quiet.")
    max_wait_ms: TimeoutMs | None = Field(default=None, alias="maxWait", description="Or this long after the first.")
    key: TemplatedText | None = Field(default=None, description="Each value of this has a run of its own.")


class Batch(Section):
    size: PositiveCount = Field(le=100_000, description="The run begins, with the list of inputs, at this many.")
    wait_ms: TimeoutMs = Field(alias="wait", description="Or this long after the first.")
    key: TemplatedText | None = Field(default=None, description="Each value of this has a run of its own.")


FIRST_PRIORITY, USUAL_PRIORITY, LAST_PRIORITY = 1, 3, 5
_Priority = Annotated[
    Dynamic[int] | None,
    dynamic(lambda value: parse_integer(value, FIRST_PRIORITY, LAST_PRIORITY)),
    hint("template", "integer", "string"),
]


class WorkflowOptions(Section):
    description: str | None = Field(default=None, description="What the workflow is for.")
    schedule: Annotated[
        Annotated[str, AfterValidator(check_cron)] | None, _BlankIsAbsent, Caution(seconds_look_first)
    ] = Field(default=None, description="A cron expression of five fields, or six with seconds last.")
    active_schedule: bool = Field(default=True, alias="active_schedule", description="Whether the schedule is on.")
    timezone: Annotated[str, AfterValidator(check_timezone)] = Field(
        default="UTC", description="The schedule's IANA time zone."
    )
    missed_runs: Choice[Literal["skip", "latest", "all"]] = Field(
        default="latest", description="Which instants are made up for after an outage."
    )
    webhook: Annotated[WebhookOptions | None, BeforeValidator(_unless_off), Since(2, (None,))] = Field(
        default_factory=dict,
        validate_default=True,
        description="How `/webhooks/{name}` behaves, or `false` for no such address.",
        json_schema_extra={"type": ["object", "boolean"], "not": {"const": True}},
    )
    variables: dict[Key, Json] = Field(default_factory=dict, description="Memory variables and their first values.")
    parallel: bool = Field(default=False, description="Let effects on different branches overlap.")
    concurrency: Concurrency | None = Field(default=None, description="A limit on simultaneous runs.")
    throttle: Annotated[Throttle | None, Since(2)] = Field(default=None, description="A limit on how fast runs begin.")
    priority: Annotated[_Priority, Since(2)] = Field(
        default=None, validate_default=False, description="Among queued runs, from 1 (first) to 5. The default is 3."
    )
    debounce: Annotated[Debounce | None, Since(2)] = Field(default=None, description="One run for a burst of starts.")
    batch: Annotated[Batch | None, Since(2)] = Field(default=None, description="One run for several inputs.")
    timeout_ms: TimeoutMs | None = Field(default=None, alias="timeout", description="A run's deadline.")
    tags: Annotated[dict[Name, TemplatedText], Since(2)] = Field(
        default_factory=dict, max_length=20, description="Values by which a run can be found, rendered as it starts."
    )
    warn_after_ms: Annotated[TimeoutMs | None, Since(2)] = Field(
        default=None, alias="warnAfter", description="The age at which an alert rule finds a run overdue."
    )
    max_steps: PositiveCount = Field(default=100_000, description="Steps in a run, or in one iteration.")
    error_workflow: Annotated[Name | None, _BlankIsAbsent, Names("workflow")] = Field(
        default=None, description="The workflow to start when a run fails."
    )

    @field_validator("batch")
    @classmethod
    def _check_gathers_one_way(cls, batch: Batch | None, info: ValidationInfo) -> Batch | None:
        if batch is not None and info.data.get("debounce") is not None:
            raise ValueError('a workflow may have "debounce" or "batch", and not both')
        return batch

    @property
    def gathering(self) -> Debounce | Batch | None:
        return self.debounce or self.batch
