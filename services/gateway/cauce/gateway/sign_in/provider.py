"""The OpenID provider, through Authlib. Only a gateway at which someone signs in imports this."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet

from cauce.gateway.problems import Problem
from cauce.gateway.settings import Settings
from cauce.service.addresses import is_loopback
from cauce.service.clock import now_ms
from cauce.workflow.wording import show

log = logging.getLogger(__name__)

_TIMEOUT_S = 10
_LOGOUT_EVENT = "http://schemas.openid.net/event/backchannel-logout"
_LOGOUT_AGE_S = 300
_SIGNATURES = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]


class Provider:
    def __init__(self, issuer: str, client_id: str, client_secret: str | None, scopes: str) -> None:
        self._issuer = issuer.rstrip("/")
        self._client_id = client_id
        self._keys_fetched_ms = 0
        self._client: Any = OAuth().register(
            "provider",
            client_id=client_id,
            client_secret=client_secret,
            server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *scopes.replace(",", " ").split()])),
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_S,
                "trust_env": not is_loopback(urlsplit(issuer).hostname or ""),
            },
        )

    async def begin(self, redirect_uri: str) -> Mapping[str, str]:
        """The `url` to visit, and the `state`, `nonce` and `code_verifier` that its answer must fit."""
        with _explained():
            await self._announced_issuer()
            begun: Mapping[str, str] = await self._client.create_authorization_url(redirect_uri)
        return begun

    async def redeem(
        self, redirect_uri: str, code: str, verifier: str, nonce: str, wanted: list[str]
    ) -> dict[str, Any]:
        """The person's claims. Providers differ in which they leave to UserInfo."""
        with _explained():
            options = {"iss": {"essential": True, "values": [await self._announced_issuer()]}}
            token = await self._client.fetch_access_token(redirect_uri, code=code, code_verifier=verifier)
            if (claims := await self._client.parse_id_token(token, nonce, options)) is None:
                raise Problem(502, "the provider gave no ID token")
            if "userinfo_endpoint" in self._client.server_metadata and any(name not in claims for name in wanted):
                return {**await self._client.userinfo(token={**token, "userinfo": claims}), **claims}
        return dict(claims)

    async def read_logout(self, token: str) -> dict[str, Any]:
        """The claims of a back-channel logout token."""
        with _explained():
            issuer = await self._announced_issuer()
            try:
                claims = (await self._verified(token)).claims
                jwt.JWTClaimsRegistry(
                    leeway=_LOGOUT_AGE_S,
                    iss={"essential": True, "value": issuer},
                    aud={"essential": True, "value": self._client_id},
                    iat={"essential": True},
                ).validate(claims)
            except (JoseError, ValueError):
                raise Problem(400, "the logout token is not valid") from None
        recent = now_ms() / 1000 - claims["iat"] < _LOGOUT_AGE_S
        if not recent or "nonce" in claims or _LOGOUT_EVENT not in claims.get("events", ()):
            raise Problem(400, "this is no recent logout token")
        return claims

    async def _verified(self, token: str) -> jwt.Token:
        try:
            return jwt.decode(token, KeySet.import_key_set(await self._client.fetch_jwk_set()), _SIGNATURES)
        except InvalidKeyIdError:
            # Anyone can send a token, so new keys are looked for only once a minute.
            if now_ms() - self._keys_fetched_ms < 60_000:
                raise
            self._keys_fetched_ms = now_ms()
            return jwt.decode(token, KeySet.import_key_set(await self._client.fetch_jwk_set(force=True)), _SIGNATURES)

    async def _announced_issuer(self) -> str:
        issuer = str((await self._client.load_server_metadata()).get("issuer", ""))
        if issuer.rstrip("/") != self._issuer:
            raise Problem(502, f"the provider calls itself {show(issuer)}: set CAUCE_OIDC_ISSUER to that")
        return issuer


def provider_of(settings: Settings) -> Provider:
    secret = settings.oidc_client_secret and settings.oidc_client_secret.strip()
    return _provider(settings.oidc_issuer, settings.oidc_client_id, secret or None, settings.oidc_scopes)


_provider = cache(Provider)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        raise Problem(502, f"the provider's answer was a refusal, or not valid ({str(error)[:300]})") from None
    except (httpx2.HTTPError, ValueError) as error:
        log.warning("the OpenID provider cannot be reached: %r", error)
        raise Problem(502, "the provider cannot be reached just now; API tokens still work") from None
