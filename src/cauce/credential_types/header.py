from typing import Literal

from pydantic import Field

from cauce.credentials.fields import SECRET, HttpFields, Line
from cauce.credentials.type import CredentialType, Proof, Stored, Unsigned, Use


class Header(HttpFields):
    """Sends a header, such as `X-Api-Key`."""

    type: Literal["header"]
    name: str = Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
    value: Line = Field(json_schema_extra=SECRET)


def _without_scheme(fields: Stored) -> list[str]:
    return [fields["value"].split()[-1]]


async def _authorize(use: Use, request: Unsigned) -> Proof:
    return Proof({use.fields["name"].lower(): use.fields["value"]})


CREDENTIAL = CredentialType(type="header", fields=Header, derived_secrets=_without_scheme, authorize=_authorize)
