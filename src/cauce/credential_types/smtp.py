from typing import Literal

from pydantic import Field

from cauce.credentials.fields import SECRET, Line, TlsFields
from cauce.credentials.type import CredentialType, Use
from cauce.effects.loading import preload


class Smtp(TlsFields):
    """A mail server for `sendmail` nodes."""

    type: Literal["smtp"]
    host: Line
    port: int | None = Field(default=None, ge=1, le=65535, description="465, 587 or 25, by `security`")
    security: Literal["tls", "starttls", "none"] | None = Field(
        default=None, description="`tls` on port 465, otherwise `starttls`"
    )
    username: str | None = None
    password: str | None = Field(default=None, json_schema_extra=SECRET)
    sender: Line | None = Field(default=None, alias="from", description="The sender, unless the node names one")


async def _test(use: Use) -> str:
    await preload("cauce.effects.mail.delivery")
    from cauce.effects.mail.delivery import log_in

    await log_in(use.fields, use.context)
    return f"{'logged in' if use.fields.get('username') else 'connected'} to {use.fields['host']}, and sent no mail"


CREDENTIAL = CredentialType(type="smtp", fields=Smtp, test=_test)
