"""The two ends of the authorization code grant: sending a user to the provider, and taking them back."""

import hashlib
import secrets
from collections.abc import Mapping

from cauce.credentials.keyring import KeyringError
from cauce.credentials.terms import Terms
from cauce.gateway.audit import Act
from cauce.gateway.backend import Backend
from cauce.gateway.problems import Problem, expect, not_found
from cauce.gateway.roles import LINK_HOLDER
from cauce.records.commands import GetEntry
from cauce.records.names import public_path
from cauce.records.renewals import RedeemCode, Renewal, Renewed
from cauce.records.routing import CATALOG_PARTITION
from cauce.records.values import EntryKind
from cauce.service.clock import now_ms
from cauce.workflow.values import Json
from cauce.workflow.wording import show

CALLBACK_PATH = "/oauth/callback"

_PURPOSE = "consent"
_STATE_LIFETIME_MS = 30 * 60 * 1000
_BASIS_CHARACTERS = 12
_PROVIDER_WAIT_S = 25


async def authorization_url(backend: Backend, name: str) -> str:
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    fields = await _fields(backend, name)
    if "authorizeUrl" not in fields:
        raise Problem(409, f"the credential {show(name)} has no authorizeUrl at which to ask for consent")
    verifier = secrets.token_urlsafe(32)
    state = backend.keyring.link_token(_PURPOSE, [name, verifier, _basis(fields), now_ms() + _STATE_LIFETIME_MS])
    url: str = prepare_grant_uri(
        fields["authorizeUrl"],
        fields["clientId"],
        "code",
        redirect_uri=redirect_uri(backend),
        scope=fields.get("scope"),
        state=state,
        audience=fields.get("audience"),
        resource=fields.get("resource"),
        code_challenge=create_s256_code_challenge(verifier),
        code_challenge_method="S256",
    )
    return url


async def redeem(backend: Backend, answer: Mapping[str, str]) -> str:
    """Takes the query with which the provider sent the user back, and gives the name of the credential."""
    try:
        name, verifier, basis, expires_ms = backend.keyring.read_link(_PURPOSE, answer.get("state", ""))
    except KeyringError:
        raise Problem(400, "this is not the answer to a request that Cauce made") from None
    if now_ms() >= expires_ms:
        raise Problem(400, f"the request was made more than {_STATE_LIFETIME_MS // 60_000} minutes ago")
    if not answer.get("code"):
        said = ": ".join(filter(None, (answer.get("error"), answer.get("error_description"))))
        raise Problem(400, f"the provider gave no consent{said and f' ({said[:500]})'}")
    if basis != _basis(await _fields(backend, name)):
        raise Problem(409, "the credential has been changed since the request was made")
    form = {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": verifier}
    code = backend.keyring.seal(name, {"type": "code", **form, "redirect_uri": redirect_uri(backend)})
    # The verifier names the state, whose own text has more than one spelling.
    command = RedeemCode(Renewal(name, code), hashlib.sha256(verifier.encode()).hexdigest()[:32], expires_ms)
    async with backend.audit.recording(LINK_HOLDER, backend.namespace, Act("credential.consent", name)):
        renewed = expect(await backend.engines.call(CATALOG_PARTITION, command, _PROVIDER_WAIT_S), Renewed)
        if not renewed.done:
            raise Problem(504, "the provider has not answered yet; the credential's page will show whether it does")
        if renewed.error:
            raise Problem(502, renewed.error)
    return str(name)


def redirect_uri(backend: Backend) -> str:
    if not backend.settings.public_url:
        raise Problem(409, "the provider needs an address to send the user back to: set CAUCE_PUBLIC_URL")
    return backend.settings.public_url.rstrip("/") + public_path("oauth", backend.namespace, "callback")


def _basis(fields: Mapping[str, Json]) -> str:
    return Terms.of(fields).consent_basis[:_BASIS_CHARACTERS]


async def _fields(backend: Backend, name: str) -> Mapping[str, Json]:
    if (entry := await backend.catalog.find(GetEntry(EntryKind.CREDENTIAL, name))) is None:
        raise not_found("credential", name)
    try:
        return backend.keyring.open(name, entry.body)
    except KeyringError as error:
        raise Problem(409, str(error)) from None
