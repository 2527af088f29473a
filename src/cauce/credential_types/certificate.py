from typing import Literal, Self

from pydantic import model_validator

from cauce.credentials.fields import HttpFields
from cauce.credentials.type import CredentialType, nothing_added


class Certificate(HttpFields):
    """Only a client certificate or a private authority, for a server that asks for no other secret."""

    type: Literal["certificate"]

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if not (self.client_certificate or self.ca_certificate):
            raise ValueError("expected a clientCertificate, a caCertificate or both")
        return self


CREDENTIAL = CredentialType(type="certificate", fields=Certificate, authorize=nothing_added, format_level=2)
