import secrets
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from cauce.credentials import pem
from cauce.credentials.fields import FILE, SECRET, HttpFields, Line, PrivateKey, Span, WebAddress
from cauce.credentials.type import CredentialType, Proof, Stored, Unsigned, Use
from cauce.effects.issued import Issued
from cauce.effects.loading import preload
from cauce.effects.threads import off_loop
from cauce.effects.tokens import kept_token
from cauce.workflow.scalars import parse_timeout_ms
from cauce.workflow.values import Json, loads

_BEARER_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_GITHUB = "https://api.github.com"
_GOOGLE_SCOPES = " ".join(
    f"https://www.googleapis.com/auth/{name}" for name in ("cloud-platform", "spreadsheets", "drive", "calendar")
)
"""A service account reaches only what has been shared with it, whatever its scopes."""
_BACKDATED_S = 30
"""A receiver whose clock is behind refuses a token from its future."""
_BY_CURVE = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}

Algorithm = Literal["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]


class Jwt(HttpFields):
    """Signs a JSON Web Token, and sends it or trades it for an access token: Google service accounts, GitHub Apps."""

    type: Literal["jwt"]
    private_key: PrivateKey = Field(
        json_schema_extra=SECRET | FILE, description="In PEM, or all of a Google service account's JSON file"
    )
    issuer: Line | None = Field(default=None, description="Such as a GitHub App's id. A Google file has its own")
    installation_id: int | None = Field(default=None, ge=1, description="For a GitHub App: where it is installed")
    scope: Line | None = Field(default=None, description="Scopes, separated by spaces")
    subject: Line | None = Field(default=None, description="The user for whom it acts")
    token_url: WebAddress | None = Field(default=None, description="Where the JWT is traded for an access token")
    audience: Line | None = Field(default=None, description="By default the `tokenUrl`")
    key_id: Line | None = Field(default=None, description="The header's `kid`")
    algorithm: Algorithm | None = Field(default=None, description="By default RS256, or the one for the key's curve")
    lifetime: Span = Field(default="3m", description="Of the JWT")
    claims: dict[str, Json] | None = Field(default=None, description="Further claims, which are not secret")

    @model_validator(mode="before")
    @classmethod
    def _takes_a_service_account(cls, given: dict[str, Any]) -> dict[str, Any]:
        file = given.get("privateKey")
        if isinstance(file, str) and (text := file.lstrip("\ufeff").strip()).startswith("{"):
            try:
                file = loads(text.encode())
            except ValueError:
                raise ValueError("privateKey: expected all of the service account's JSON file") from None
        return _from_service_account(file, given) if isinstance(file, Mapping) else given

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        if not (self.issuer or self.claims):
            raise ValueError("issuer: expected who signs, such as a GitHub App's id")
        fitting = _algorithms_for(self.private_key)
        if self.algorithm not in (None, *fitting):
            raise ValueError(f"algorithm: this key signs with {' or '.join(fitting)}")
        return self


def _from_service_account(file: Mapping[str, Json], given: dict[str, Any]) -> dict[str, Any]:
    if not (file.get("private_key") and file.get("client_email")):
        raise ValueError(
            "privateKey: the file has no private_key and client_email, as a service account's key has; "
            "an OAuth client belongs in the type oauth2"
        )
    if given.get("subject") and not given.get("scope"):
        raise ValueError("scope: to act for a subject, name the scopes that the domain has delegated")
    defaults = {"tokenUrl": file.get("token_uri", "https://oauth2.googleapis.com/token"), "scope": _GOOGLE_SCOPES}
    own = {"privateKey": file["private_key"], "issuer": file["client_email"], "keyId": file.get("private_key_id")}
    return defaults | {key: value for key, value in given.items() if value is not None} | own


def _algorithms_for(private_key: str) -> tuple[str, ...]:
    from cryptography.hazmat.primitives.asymmetric import ec, rsa

    key = pem.load_key(private_key)
    if isinstance(key, rsa.RSAPrivateKey) and key.key_size >= 2048:
        return "RS256", "RS384", "RS512", "PS256", "PS384", "PS512"
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _BY_CURVE:
        return (_BY_CURVE[key.curve.name],)
    raise ValueError("privateKey: expected RSA of 2048 bits or more, or the curve P-256, P-384 or P-521")


def _signed(fields: Stored, lifetime_s: int) -> str:
    from joserfc import jwk, jwt

    algorithm = fields.get("algorithm") or _algorithms_for(fields["privateKey"])[0]
    header = {"alg": algorithm} | ({"kid": fields["keyId"]} if "keyId" in fields else {})
    now_s = int(time.time())
    claims = {
        "iss": fields.get("issuer"),
        "sub": fields.get("subject"),
        "aud": fields.get("audience", None if "installationId" in fields else fields.get("tokenUrl")),
        "scope": fields.get("scope"),
        "iat": now_s - _BACKDATED_S,
        "exp": now_s + lifetime_s,
        "jti": secrets.token_hex(16),
    } | fields.get("claims", {})
    key = (jwk.ECKey if algorithm.startswith("ES") else jwk.RSAKey).import_key(fields["privateKey"])
    return jwt.encode(header, {name: value for name, value in claims.items() if value is not None}, key, [algorithm])


def _installation_url(fields: Stored) -> str:
    base = urlsplit(fields.get("baseUrl", _GITHUB))
    root = "/api/v3" if base.path.startswith("/api/") else ""  # GitHub Enterprise Server has its API there.
    return f"{base.scheme}://{base.netloc}{root}/app/installations/{fields['installationId']}/access_tokens"


async def _issue(use: Use) -> Issued:
    await preload("joserfc.jwt")
    await preload("cauce.effects.http.oauth")
    from cauce.effects.http.oauth import ask_as_github_app, ask_provider

    fields, lifetime_s = use.fields, -(-parse_timeout_ms(use.fields["lifetime"]) // 1000)
    use.context.mask(signed := await off_loop(_signed, fields, lifetime_s))
    if "installationId" in fields:
        return await ask_as_github_app(fields, fields.get("tokenUrl") or _installation_url(fields), signed, use.context)
    if "tokenUrl" in fields:
        return await ask_provider(fields, {"grant_type": _BEARER_GRANT, "assertion": signed}, use.context)
    return Issued.lasting(signed, lifetime_s)


def _is_traded(fields: Stored) -> bool:
    return "installationId" in fields or "tokenUrl" in fields


async def _authorize(use: Use, request: Unsigned) -> Proof:
    return Proof.renewable(await kept_token(use, partial(_issue, use), request.refused))


async def _test(use: Use) -> str | None:
    if not _is_traded(use.fields):
        return None
    await _issue(use)
    return "the provider issued a token"


CREDENTIAL = CredentialType(type="jwt", fields=Jwt, authorize=_authorize, test=_test, format_level=2)
