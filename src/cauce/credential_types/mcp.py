from collections.abc import Iterator
from re import split
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, model_validator

from cauce.credential_types import oauth2
from cauce.credentials.fields import SECRET, Line, TlsFields, WebAddress
from cauce.credentials.scrubber import passwords_in
from cauce.credentials.type import CredentialType, Proof, Stored, Unsigned, Use
from cauce.effects.loading import preload
from cauce.workflow.values import Json

_KEY_CHARACTERS = 20


class _Server(TlsFields):
    type: Literal["mcp"]
    url: WebAddress = Field(description="Its endpoint for Streamable HTTP")
    token: Line | None = Field(default=None, json_schema_extra=SECRET, description="Sent as a bearer token")


class Mcp(oauth2.OAuthFields, _Server):
    """An MCP server, with a token, with OAuth 2.0, or open."""

    resource: Line | None = Field(default=None, description="What OAuth's tokens are asked for. By default the `url`")

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if self.uses_oauth:
            if self.token:
                raise ValueError("give either a token or OAuth's fields")
            if not (self.token_url and self.client_id):
                raise ValueError("OAuth needs a tokenUrl and a clientId")
            self.settle_grant()
            self.resource = self.resource or self.url
        return self


def _secrets(fields: Stored) -> Iterator[str]:
    """Some servers put a key in their address."""
    yield from passwords_in(fields["url"])
    url = urlsplit(fields["url"])
    yield from (unquote(part) for part in split("[/&=]", f"{url.path}/{url.query}") if len(part) >= _KEY_CHARACTERS)


async def _authorize(use: Use, request: Unsigned) -> Proof:
    if "tokenUrl" in use.fields:
        return await oauth2.authorize(use, request)
    return Proof({"authorization": f"Bearer {use.fields['token']}"} if "token" in use.fields else {})


async def _test(use: Use) -> str:
    await preload("cauce.effects.mcp.client")
    from cauce.effects.mcp.client import list_tools

    tools: list[Json] = await list_tools(use.name, use.context)
    return f"the server has the tools: {', '.join(tool['name'] for tool in tools) or 'none'}"


CREDENTIAL = CredentialType(
    type="mcp", fields=Mcp, derived_secrets=_secrets, authorize=_authorize, test=_test, format_level=2
)
