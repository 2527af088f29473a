"""What a test file may say."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from cauce.workflow.config import Choice, Count, DurationMs, Key, Name, Section
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show


def _parse_time_ms(value: Json) -> int:
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError(f'expected an ISO time such as "2030-01-07T09:00:00Z", found {show(value)}') from None
    if time.year <= 1970:
        raise ValueError(f"expected a time after 1970, found {show(value)}")
    return round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)


def _parse_seed(value: Json) -> bytes:
    try:
        return bytes.fromhex(value)
    except (TypeError, ValueError):
        raise ValueError(f'expected hexadecimal text such as "00ff", found {show(value)}') from None


TimeMs = Annotated[int, PlainValidator(_parse_time_ms)]
_OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class CannedError(Section):
    type: str = "UNKNOWN_ERROR"
    message: str = "the test made it fail"
    details: Json = None
    retryable: bool = False


def _calls(value: Json) -> Json:
    """`{tool: arguments}`, or a list of those."""
    items = value if isinstance(value, list) else [value]
    if not items or not all(isinstance(item, dict) and item for item in items):
        raise ValueError(f"expected {{tool: arguments}} or a list of those, found {show(value)}")
    return [pair for item in items for pair in item.items()]


def _exchange(value: Json) -> Json:
    if isinstance(value, dict) and value.keys() == {"user", "assistant"}:
        return [{"role": role, "text": to_text(value[role])} for role in ("user", "assistant")]
    if not isinstance(value, list):
        raise ValueError(f"expected {{user, assistant}} or a list of messages, found {show(value)}")
    return value


class Result(Section):
    """How one attempt at a node ends."""

    output: Json = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    """With the next two, what `_page` has besides the body, which is `output`."""
    status: Count = 200
    url: str = ""
    says: Json = None
    """With `calls`, a model's turn. What is no text is said as JSON."""
    calls: Annotated[list[tuple[str, Json]], BeforeValidator(_calls)] = Field(
        default_factory=list, validate_default=False
    )
    error: CannedError | None = None
    timeout: bool = False
    pending: bool = False
    run: bool = False
    after_ms: DurationMs = Field(default=0, alias="after")
    at_ms: TimeMs | None = Field(default=None, alias="at")
    order: Count = 0

    @model_validator(mode="after")
    def _has_one_ending(self) -> Self:
        endings = "output" in self.model_fields_set, self.is_turn, self.error, self.timeout, self.pending, self.run
        if sum(map(bool, endings)) > 1:
            raise ValueError('give only one of "output", "says" or "calls", "error", "timeout", "pending" and "run"')
        return self

    @property
    def is_turn(self) -> bool:
        return self.says is not None or bool(self.calls)


class PinnedVisit(Section):
    now_ms: TimeMs | None = Field(default=None, alias="now")
    seed: Annotated[bytes, PlainValidator(_parse_seed)] = Field(default=b"", validate_default=False)


class WebhookRequest(Section):
    method: str = "POST"
    headers: dict[str, str] = Field(default_factory=dict)
    query: dict[str, Json] = Field(default_factory=dict)


class ExpectedError(Section):
    type: Json = None
    message: Json = None
    node_id: Json = None
    details: Json = None


class ExpectedAnswer(Section):
    status: Json = None
    headers: dict[str, Json] = Field(default_factory=dict)
    body: Json = None


class Expectations(Section):
    """Only the keys that are given are checked, apart from `status`."""

    status: Choice[Literal["success", "error", "cancelled", "waiting", "refused"]] | None = None
    output: Json = None
    error: ExpectedError | None = None
    answer: ExpectedAnswer | None = None
    path: list[str] | None = None
    requests: dict[str, Annotated[list[Json], _OneOrMany]] = Field(default_factory=dict)
    variables: dict[str, Json] = Field(default_factory=dict)
    elapsed_ms: DurationMs | None = Field(default=None, alias="elapsed")


class Case(Section):
    name: str = ""
    input: Json = Field(default_factory=dict)
    request: WebhookRequest | None = None
    trigger: Name | None = None
    run_id: Key = "00000000-0000-7000-8000-000000000000"
    now_ms: TimeMs = Field(default=_parse_time_ms("2030-01-07T09:00:00Z"), validate_default=False, alias="now")
    scheduled_ms: TimeMs | None = Field(default=None, alias="scheduledAt")
    variables: dict[Key, Json] = Field(default_factory=dict)
    sessions: dict[Key, list[Annotated[list[Json], BeforeValidator(_exchange)]]] = Field(default_factory=dict)
    env: dict[str, str] = Field(default_factory=dict)
    results: dict[str, Annotated[list[Result], _OneOrMany, Field(min_length=1)]] = Field(default_factory=dict)
    visits: dict[str, Annotated[list[PinnedVisit], _OneOrMany]] = Field(default_factory=dict)
    cancel_after_ms: DurationMs | None = Field(default=None, alias="cancelAfter")
    expect: Expectations = Expectations()


class Suite(Case):
    """A file: one test, or several under `tests` and what they share."""

    schema_url: str = Field(default="", alias="$schema")
    workflow: Name | None = None
    tests: Annotated[list[Case], Field(min_length=1)] | None = None

    def cases(self) -> list[Case]:
        return [self] if self.tests is None else [self._under(case) for case in self.tests]

    def _under(self, case: Case) -> Case:
        inherited = self.model_fields_set - case.model_fields_set - {"name"}
        shared = {key: getattr(self, key) for key in Case.model_fields.keys() & inherited}
        joined = {key: getattr(self, key) | getattr(case, key) for key in ("variables", "env", "results", "visits")}
        return case.model_copy(update=shared | joined)
