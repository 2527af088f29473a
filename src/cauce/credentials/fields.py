"""The fields that several types of credential have."""

from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from cauce.credentials import pem
from cauce.workflow.levels import Since
from cauce.workflow.scalars import parse_timeout_ms

SECRET: dict[str, Any] = {"writeOnly": True}
"""For `json_schema_extra`: the field is masked, and never given back."""
FILE: dict[str, Any] = {"x-cauce": "file"}
"""For `json_schema_extra`: the field is the text of a file."""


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


def _span(text: str) -> str:
    parse_timeout_ms(text)
    return text


Line = Annotated[str, AfterValidator(_one_line)]
WebAddress = Annotated[Line, AfterValidator(_web_address)]
Span = Annotated[str, AfterValidator(_span)]
Certificates = Annotated[str, AfterValidator(pem.certificates)]
PrivateKey = Annotated[str, AfterValidator(pem.private_key)]


class _Fields(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class RateLimit(_Fields):
    limit: int = Field(ge=1, le=1_000_000_000, description="Calls")
    per: Span = Field(default="1s", description="In any span of this length")


class Breaker(_Fields):
    failures: int = Field(default=5, ge=1, le=1_000, description="In a row")
    probe: Span = Field(default="10s", description="Then one call goes this often, until one is answered")


class CredentialFields(_Fields):
    rate_limit: Annotated[RateLimit | None, Since(2)] = Field(
        default=None, description="Further calls wait, across the cluster"
    )
    concurrency: Annotated[int | None, Since(2)] = Field(
        default=None, ge=1, le=1_000_000, description="Calls at a time, across the cluster"
    )
    breaker: Annotated[Breaker | None, Since(2)] = Field(default=None, description="Hold calls during an outage")


class AuthorityFields(CredentialFields):
    ca_certificate: Annotated[Certificates | None, Since(2)] = Field(
        default=None, json_schema_extra=FILE, description="A private authority that signed the server's certificate"
    )


class TlsFields(AuthorityFields):
    client_certificate: Annotated[Certificates | None, Since(2)] = Field(
        default=None, json_schema_extra=FILE, description="Shown to a server that asks for one, with its chain"
    )
    client_key: Annotated[PrivateKey | None, Since(2)] = Field(
        default=None, json_schema_extra=SECRET | FILE, description="Its private key, unless the same file holds both"
    )

    @model_validator(mode="before")
    @classmethod
    def _takes_one_file_for_both(cls, given: dict[str, Any]) -> dict[str, Any]:
        certificate, key = given.get("clientCertificate"), given.get("clientKey")
        if not key and pem.holds(certificate, "PRIVATE KEY"):
            return given | {"clientKey": certificate}
        if not certificate and pem.holds(key, "CERTIFICATE"):
            return given | {"clientCertificate": key}
        return given

    @model_validator(mode="after")
    def _key_fits_certificate(self) -> Self:
        if self.client_certificate and self.client_key:
            self.client_certificate = pem.chain_for(self.client_key, self.client_certificate)
        elif self.client_certificate or self.client_key:
            raise ValueError("clientCertificate and clientKey go together")
        return self


class HttpFields(TlsFields):
    base_url: WebAddress | None = Field(
        default=None, description="Relative URLs join this address, and the credential is never sent outside it"
    )
