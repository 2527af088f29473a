from functools import partial
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cauce.credentials.fields import SECRET, HttpFields, Line, TlsFields, WebAddress
from cauce.credentials.type import CredentialType, Proof, Unsigned, Use
from cauce.effects.issued import Issued
from cauce.effects.loading import preload
from cauce.effects.tokens import kept_token
from cauce.workflow.levels import Since


class OAuthFields(TlsFields):
    token_url: WebAddress | None = None
    client_id: Line | None = None
    client_secret: Line | None = Field(default=None, json_schema_extra=SECRET)
    authorize_url: Annotated[WebAddress | None, Since(2)] = Field(
        default=None, description="To act for a user: where they consent, with any parameters"
    )
    scope: str | None = Field(default=None, description="Scopes, separated by spaces")
    audience: str | None = None
    client_auth: Literal["basic", "body"] = Field(default="basic", description="Where the client's id and secret go")
    refresh_token: Annotated[Line | None, Since(2)] = Field(
        default=None, json_schema_extra=SECRET, description="From a consent that was given elsewhere"
    )
    grant: Literal["client_credentials", "authorization_code"] | None = Field(
        default=None, description="`authorization_code` is implied by `authorizeUrl` or `refreshToken`"
    )

    @property
    def uses_oauth(self) -> bool:
        return any(
            (self.token_url, self.client_id, self.client_secret, self.authorize_url, self.refresh_token, self.grant)
        )

    def settle_grant(self) -> None:
        for_a_user = bool(self.authorize_url or self.refresh_token)
        if self.grant == "client_credentials" and for_a_user:
            raise ValueError("the grant client_credentials uses no authorizeUrl or refreshToken")
        if self.grant == "authorization_code" and not for_a_user:
            raise ValueError("the grant authorization_code needs an authorizeUrl or a refreshToken")
        if not (for_a_user or self.client_secret):
            raise ValueError("clientSecret: the grant client_credentials needs one")
        if for_a_user:
            self.grant = "authorization_code"


class OAuth2(OAuthFields, HttpFields):
    """Gets bearer tokens from an OAuth 2.0 provider, for the client itself or with a user's consent."""

    type: Literal["oauth2"]
    token_url: WebAddress
    client_id: Line

    @model_validator(mode="after")
    def _fits_its_grant(self) -> Self:
        self.settle_grant()
        return self


async def _for_the_client(use: Use) -> Issued:
    await preload("cauce.effects.http.oauth")
    from cauce.effects.http.oauth import ask_provider

    asked = {key: use.fields[key] for key in ("scope", "audience") if key in use.fields}
    return await ask_provider(use.fields, {"grant_type": "client_credentials", **asked}, use.context)


async def authorize(use: Use, request: Unsigned) -> Proof:
    if use.fields.get("grant") == "authorization_code":
        return Proof.renewable(await use.context.access_token(use.name, request.refused))
    return Proof.renewable(await kept_token(use, partial(_for_the_client, use), request.refused))


async def _test(use: Use) -> str | None:
    if use.fields.get("grant") == "authorization_code":
        return "the provider renewed the user's token" if await use.context.renew_consent(use.name) else None
    await _for_the_client(use)
    return "the provider issued a token"


CREDENTIAL = CredentialType(type="oauth2", fields=OAuth2, authorize=authorize, test=_test)
