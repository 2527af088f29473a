import base64
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from cauce.credentials.fields import SECRET, HttpFields
from cauce.credentials.scrubber import looks_like_token
from cauce.credentials.type import CredentialType, Proof, Stored, Unsigned, Use


class Basic(HttpFields):
    """HTTP Basic authentication."""

    type: Literal["basic"]
    username: str = Field(pattern="^[^:]*$")
    password: str = Field(default="", json_schema_extra=SECRET)


def _encoded(fields: Stored) -> str:
    return base64.b64encode(f"{fields['username']}:{fields.get('password', '')}".encode()).decode()


def _secrets(fields: Stored) -> Iterator[str]:
    yield _encoded(fields)
    if looks_like_token(fields["username"]) and len(fields.get("password", "")) <= 1:
        yield fields["username"]  # Many APIs take their key as the user name, with no password or an `x`.


async def _authorize(use: Use, request: Unsigned) -> Proof:
    return Proof({"authorization": f"Basic {_encoded(use.fields)}"})


CREDENTIAL = CredentialType(type="basic", fields=Basic, derived_secrets=_secrets, authorize=_authorize)
