"""The types of credential and their fields."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from cauce.workflow.scalars import parse_timeout_ms
from cauce.workflow.values import Json

_PORT = re.compile(r"[0-9]{0,5}")
_STRAY_AT_SIGN = re.compile(r"(?:[^@/]*+@)?+[^?@]*+@")


def _one_line(text: str) -> str:
    # A token that was pasted, or piped in, usually ends in a line break.
    text = text.strip()
    if not text or not text.isprintable():
        raise ValueError("expected one line of text")
    return text


def _web_address(text: str) -> str:
    try:
        url = urlsplit(text)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return text
    except ValueError:
        pass  # Its message would quote the secret.
    raise ValueError("expected an address that starts with http:// or https://")


def check_database_address(text: str) -> str:
    """As libpq reads it. An unescaped password spills into the host, the port or the database, which errors quote."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    if text.startswith(("postgres://", "postgresql://")):
        with suppress(ProgrammingError, UnicodeError):  # Their messages would quote the secret.
            ports = str(conninfo_to_dict(text).get("port", "")).split(",")
            if all(map(_PORT.fullmatch, ports)) and not _STRAY_AT_SIGN.match(text.partition("//")[2]):
                return text
    raise ValueError(
        "expected an address such as postgresql://user:password@host:5432/database?sslmode=require, with only libpq's "
        "parameters; in a name or a password, write @ as %40, / as %2F, % as %25 and a space as %20"
    )


Line = Annotated[str, AfterValidator(_one_line)]
WebAddress = Annotated[Line, AfterValidator(_web_address)]
_SECRET: dict[str, Any] = {"writeOnly": True}


def _span(text: str) -> str:
    parse_timeout_ms(text)
    return text


class _Fields(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True)


class RateLimit(_Fields):
    limit: int = Field(ge=1, le=1_000_000_000, description="Calls")
    per: Annotated[str, AfterValidator(_span)] = Field(default="1s", description="In any span of this length")


class _Credential(_Fields):
    rate_limit: RateLimit | None = Field(default=None, description="Further calls wait, across the cluster")
    concurrency: int | None = Field(default=None, ge=1, le=1_000_000, description="Calls at a time, across the cluster")


class _HttpCredential(_Credential):
    base_url: WebAddress | None = Field(
        default=None, description="Relative URLs join this address, and the credential is never sent outside it"
    )


class Bearer(_HttpCredential):
    """Sends `Authorization: Bearer <token>`."""

    type: Literal["bearer"]
    token: Line = Field(json_schema_extra=_SECRET)


class Basic(_HttpCredential):
    """HTTP Basic authentication."""

    type: Literal["basic"]
    username: str = Field(pattern="^[^:]*$")
    password: str = Field(default="", json_schema_extra=_SECRET)


class Header(_HttpCredential):
    """Sends a header, such as `X-Api-Key`."""

    type: Literal["header"]
    name: str = Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
    value: Line = Field(json_schema_extra=_SECRET)


class Query(_HttpCredential):
    """Adds a query parameter."""

    type: Literal["query"]
    name: Line
    value: Line = Field(json_schema_extra=_SECRET)


class OAuth2(_HttpCredential):
    """Gets bearer tokens from an OAuth 2.0 provider, for the client itself or with a user's consent."""

    type: Literal["oauth2"]
    grant: Literal["client_credentials", "authorization_code"] | None = Field(
        default=None, description="`authorization_code` acts for a user, and is implied by the next two fields"
    )
    authorize_url: WebAddress | None = Field(default=None, description="Where the user consents, with any parameters")
    refresh_token: Line | None = Field(
        default=None, json_schema_extra=_SECRET, description="From a consent that was given elsewhere"
    )
    token_url: WebAddress
    client_id: Line
    client_secret: Line | None = Field(default=None, json_schema_extra=_SECRET)
    scope: str | None = Field(default=None, description="Scopes, separated by spaces")
    audience: str | None = None
    client_auth: Literal["basic", "body"] = Field(default="basic", description="Where the client's id and secret go")

    @model_validator(mode="after")
    def _fits_its_grant(self) -> Self:
        for_a_user = bool(self.authorize_url or self.refresh_token)
        if self.grant == "client_credentials" and for_a_user:
            raise ValueError("the grant client_credentials uses no authorizeUrl or refreshToken")
        if self.grant == "authorization_code" and not for_a_user:
            raise ValueError("the grant authorization_code needs an authorizeUrl or a refreshToken")
        if not (for_a_user or self.client_secret):
            raise ValueError("clientSecret: the grant client_credentials needs one")
        if for_a_user:
            self.grant = "authorization_code"
        return self


class Url(_Credential):
    """An address that is itself the secret, such as a chat hook."""

    type: Literal["url"]
    url: WebAddress = Field(json_schema_extra=_SECRET)


class Postgres(_Credential):
    """A database for `sql` nodes."""

    type: Literal["postgres"]
    url: Annotated[Line, AfterValidator(check_database_address)] = Field(json_schema_extra=_SECRET)


class Smtp(_Credential):
    """A mail server for `sendmail` nodes."""

    type: Literal["smtp"]
    host: Line
    port: int | None = Field(default=None, ge=1, le=65535, description="465, 587 or 25, by `security`")
    security: Literal["tls", "starttls", "none"] | None = Field(
        default=None, description="`tls` on port 465, otherwise `starttls`"
    )
    username: str | None = None
    password: str | None = Field(default=None, json_schema_extra=_SECRET)
    sender: Line | None = Field(default=None, alias="from", description="The sender, unless the node names one")


class Secret(_Credential):
    """A bare secret, such as the key that signs a webhook."""

    type: Literal["secret"]
    value: str = Field(min_length=1, json_schema_extra=_SECRET)


Credential = Bearer | Basic | Header | Query | OAuth2 | Url | Postgres | Smtp | Secret

CREDENTIAL_TYPES: Mapping[str, type[BaseModel]] = {
    get_args(model.model_fields["type"].annotation)[0]: model for model in get_args(Credential)
}
SECRET_FIELDS: Mapping[str, tuple[str, ...]] = {
    kind: tuple(field.alias or name for name, field in model.model_fields.items() if field.json_schema_extra)
    for kind, model in CREDENTIAL_TYPES.items()
}


def parse_credential(fields: Json) -> Mapping[str, Json]:
    """Check a credential and fill in its defaults. The ValueError names each bad field, and never a value."""
    if not isinstance(fields, Mapping):
        raise ValueError("a credential is an object with a `type`")
    kind = str(fields.get("type")).lower()
    if kind not in CREDENTIAL_TYPES:
        raise ValueError(f"type: expected one of {', '.join(CREDENTIAL_TYPES)}")
    model = CREDENTIAL_TYPES[kind]
    try:
        return model.model_validate({**fields, "type": kind}).model_dump(by_alias=True, exclude_none=True)
    except ValidationError as error:
        known = ", ".join(field.alias or name for name, field in model.model_fields.items() if name != "type")
        problems = "; ".join(
            ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, "))))
            for problem in error.errors()
        )
        raise ValueError(f"{problems} (the type {kind} has {known})") from None
