from collections.abc import Iterator
from re import split
from typing import Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field

from cauce.credentials.fields import SECRET, TlsFields, WebAddress
from cauce.credentials.scrubber import DISTINCTIVE_CHARS, looks_like_token, passwords_in
from cauce.credentials.type import CredentialType, Stored, nothing_added


class Url(TlsFields):
    """An address that is itself the secret, such as a chat hook."""

    type: Literal["url"]
    url: WebAddress = Field(json_schema_extra=SECRET)


def _secrets(fields: Stored) -> Iterator[str]:
    yield from passwords_in(fields["url"])
    url = urlsplit(fields["url"])
    yield from (part for part in (url.path, url.query) if len(part) >= DISTINCTIVE_CHARS)
    yield from filter(looks_like_token, map(unquote, split("[/&=]", f"{url.path}/{url.query}")))


# It has no `test`, since even a GET sets some hooks off.
CREDENTIAL = CredentialType(type="url", fields=Url, derived_secrets=_secrets, authorize=nothing_added)
