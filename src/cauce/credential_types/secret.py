from typing import Literal

from pydantic import Field

from cauce.credentials.fields import SECRET, CredentialFields
from cauce.credentials.type import CredentialType


class Secret(CredentialFields):
    """A bare secret, such as the key that signs a webhook."""

    type: Literal["secret"]
    value: str = Field(min_length=1, json_schema_extra=SECRET)


CREDENTIAL = CredentialType(type="secret", fields=Secret)
