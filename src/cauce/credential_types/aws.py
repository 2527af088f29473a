import hashlib
import re
from collections.abc import AsyncIterator
from typing import Literal
from urllib.parse import SplitResult, quote, unquote_to_bytes, urlsplit

from pydantic import Field

from cauce.credentials.fields import SECRET, HttpFields, Line
from cauce.credentials.type import CredentialType, Proof, Stored, Unsigned, Use
from cauce.effects.loading import preload
from cauce.effects.threads import off_loop
from cauce.workflow.errors import ErrorType, NodeError

_SMALL_BYTES = 256 * 1024
_REGION = r"[a-z]{2,4}(?:-[a-z]+)+-\d+"
_AWS = r"\.amazonaws\.com(?:\.cn)?"
_HOSTS = tuple(
    re.compile(rf"(?:.*\.)?{pattern}")
    for pattern in (
        rf"(?P<service>s3)(?:-fips)?(?:\.dualstack)?(?:[.-](?P<region>{_REGION}))?{_AWS}",
        rf"(?P<service>[a-z0-9-]+?)(?:-fips)?\.(?P<region>{_REGION})(?:{_AWS}|\.api\.aws|\.on\.aws)",
        rf"(?P<region>{_REGION})\.(?P<service>[a-z0-9-]+){_AWS}",
        rf"(?P<service>[a-z0-9-]+)(?P<region>){_AWS}",
    )
)
_SIGNED_AS = {
    "email": "ses",
    "lambda-url": "lambda",
    "appsync-api": "appsync",
    "bedrock-runtime": "bedrock",
    "bedrock-agent-runtime": "bedrock",
}
"""Services whose hosts have another name."""
_GLOBAL_REGION = "us-east-1"


class Aws(HttpFields):
    """Signs requests with AWS Signature Version 4, for AWS itself and for stores that speak S3."""

    type: Literal["aws"]
    access_key_id: Line
    secret_access_key: Line = Field(json_schema_extra=SECRET)
    session_token: Line | None = Field(default=None, json_schema_extra=SECRET, description="Of temporary keys")
    region: Line | None = Field(default=None, description="By default the one in an AWS address, or else us-east-1")
    service: Line | None = Field(default=None, description="Such as `s3`. By default the one in an AWS address")


def service_and_region(fields: Stored, host: str) -> tuple[str, str]:
    match = next(filter(None, (pattern.fullmatch(host) for pattern in _HOSTS)), None)
    service, region = match.group("service", "region") if match else ("", "")
    if not (service := fields.get("service") or _SIGNED_AS.get(service, service)):
        raise NodeError(ErrorType.HTTP_ERROR, f"{host} names no AWS service, so its credential must", refused=True)
    return service, fields.get("region") or region or _GLOBAL_REGION


def _canonical(url: SplitResult, service: str) -> str:
    """The signer takes an address as it is spelt, and the receiver spells it afresh. So it is sent that way."""
    pairs = (pair.replace("+", " ").partition("=") for pair in url.query.split("&") if pair)
    query = "&".join(f"{_strict(name)}{equals}{_strict(value)}" for name, equals, value in pairs)
    path = _strict(url.path, "/") if service == "s3" else url.path
    return SplitResult(url.scheme, url.netloc, path or "/", query, "").geturl()


def _strict(text: str, safe: str = "") -> str:
    return quote(unquote_to_bytes(text), safe)


def _sign(fields: Stored, request: Unsigned, digest: str | None) -> Proof:
    from botocore.auth import S3SigV4Auth, SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    parts = urlsplit(request.url)
    service, region = service_and_region(fields, parts.hostname or "")
    url = _canonical(parts, service)
    # A proxy may change the others.
    headers = {k: v for k, v in request.headers.items() if k.startswith("x-amz-") or k in ("host", "content-type")}
    signed = AWSRequest(request.method, url, headers, request.content or b"")
    keys = Credentials(fields["accessKeyId"], fields["secretAccessKey"], fields.get("sessionToken"))
    signer = (S3SigV4Auth if service in ("s3", "aoss") else SigV4Auth)(keys, service, region)
    if digest is not None:
        signer.payload = lambda _: digest
    signer.add_auth(signed)
    return Proof({name.lower(): value for name, value in signed.headers.items()}, url=url)


async def _digest(chunks: AsyncIterator[bytes]) -> str:
    digest = hashlib.sha256()
    async for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


async def _authorize(use: Use, request: Unsigned) -> Proof:
    await preload("botocore.credentials")
    digest = await _digest(request.stream()) if request.stream else None
    proof = await off_loop(_sign, use.fields, request, digest, small=len(request.content or b"") <= _SMALL_BYTES)
    use.context.mask(proof.headers["authorization"].rpartition("Signature=")[2])
    return proof


CREDENTIAL = CredentialType(type="aws", fields=Aws, authorize=_authorize, format_level=2)
