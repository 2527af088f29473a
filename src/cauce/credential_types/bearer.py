from typing import Literal

from pydantic import Field

from cauce.credentials.fields import SECRET, HttpFields, Line
from cauce.credentials.type import CredentialType, Proof, Unsigned, Use


class Bearer(HttpFields):
    """Sends `Authorization: Bearer <token>`."""

    type: Literal["bearer"]
    token: Line = Field(json_schema_extra=SECRET)


async def _authorize(use: Use, request: Unsigned) -> Proof:
    return Proof({"authorization": f"Bearer {use.fields['token']}"})


CREDENTIAL = CredentialType(type="bearer", fields=Bearer, authorize=_authorize)
