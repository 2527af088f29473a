from typing import Literal

from pydantic import Field

from cauce.credentials.fields import SECRET, HttpFields, Line
from cauce.credentials.type import CredentialType, Proof, Unsigned, Use


class Query(HttpFields):
    """Adds a query parameter."""

    type: Literal["query"]
    name: Line
    value: Line = Field(json_schema_extra=SECRET)


async def _authorize(use: Use, request: Unsigned) -> Proof:
    return Proof(query={use.fields["name"]: use.fields["value"]})


CREDENTIAL = CredentialType(type="query", fields=Query, authorize=_authorize)
