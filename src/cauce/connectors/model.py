"""What is known of an API. Deployed workflows keep these records as JSON, so a field is never renamed or removed."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from msgspec import Struct, field
from msgspec.structs import replace

from cauce.workflow.values import Json

Schema: TypeAlias = dict[str, Json]
"""A JSON Schema without references or composition, cut to a bounded size. What was cut away is left open.

Its keywords are `type`, `format`, `enum`, `properties`, `required`, `additionalProperties`, `items` and `description`.
"""
Place: TypeAlias = Literal["path", "query", "header", "cookie", "adapter"]
Encoding: TypeAlias = Literal["json", "form", "multipart", "raw"]


class _Data(Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class Parameter(_Data, frozen=True):
    name: str
    """As it is sent. Its key among the operation's parameters differs only if two places share the name."""
    place: Place
    required: bool = False
    style: str = ""
    """One of OpenAPI's, `tabDelimited` or `json`. Empty is the usual one of its place."""
    explode: bool | None = None
    reserved: bool = False
    """Characters such as `/` go as they are."""
    default: Json = None
    """Sent if the node gives no value."""
    escape: str = ""
    """The hook that renders its templates."""
    schema: Schema = field(default_factory=dict)


class Body(_Data, frozen=True):
    encoding: Encoding = "json"
    media_type: str = ""
    """Empty for the encoding's usual one, or for a file's own."""
    required: bool = False
    styles: dict[str, str] = field(default_factory=dict)
    """Of a form's fields that are not simply repeated. `form` stands for a list with commas."""
    defaults: dict[str, Json] = field(default_factory=dict)
    escapes: dict[str, str] = field(default_factory=dict)
    """The hooks that render some of its fields."""
    schema: Schema = field(default_factory=dict)


class Errors(_Data, frozen=True):
    """How an API tells of a failure, beyond its status. Each text is a path into the answer, such as `error.code`."""

    ok: str = ""
    """It is false if the call failed, whatever the status."""
    reason: str = ""
    code: str = ""
    passing: tuple[str, ...] = ()
    """Codes that mean "not now": nothing was done, and a retry may succeed."""
    unsure: tuple[str, ...] = ()
    """Codes that mean what a 500 does."""
    wait_seconds: str = ""


class Operation(_Data, frozen=True, tag=1, tag_field="format"):
    """All that one call needs, with no reference to the rest of its connector."""

    method: str
    server: str
    """Empty if only a credential can tell."""
    path: str
    summary: str = ""
    description: str = ""
    deprecated: bool = False
    parameters: dict[str, Parameter] = field(default_factory=dict)
    body: Body | None = None
    accept: str = ""
    answer: Schema = field(default_factory=dict)
    security: tuple[str, ...] = ()
    """The types of credential that it takes. Empty if it needs none."""
    errors: Errors | None = None
    paginate: dict[str, Json] | None = None
    """A value for the key `paginate`."""
    poll: dict[str, Json] | None = None
    """The keys of a `poll` trigger. Under `request` are those of its `api`."""
    adapter: str = ""
    """The hook that makes the call, where the API's own shapes are not the node's."""

    def pinned(self) -> "Operation":
        """Without prose, and without the schemas, so that no later check can refuse what has been deployed."""
        parameters = {key: replace(each, schema={}) for key, each in self.parameters.items()}
        body = self.body and replace(self.body, schema={})
        return replace(self, summary="", description="", deprecated=False, parameters=parameters, body=body, answer={})


class Heading(_Data, frozen=True):
    title: str
    description: str = ""
    credentials: tuple[dict[str, Json], ...] = ()
    """For each way to authenticate, the fields of a credential that are the same for every user."""


class Listing(_Data, frozen=True):
    """An operation in a list of them."""

    id: str
    method: str
    path: str
    summary: str


class Connector(Struct, frozen=True):
    heading: Heading
    operations: Mapping[str, Operation]

    def index(self) -> list[Listing]:
        return [Listing(id, each.method, each.path, each.summary) for id, each in self.operations.items()]
