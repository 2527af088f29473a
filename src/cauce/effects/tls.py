"""TLS with a credential's own authority and client certificate."""

import asyncio
import secrets
import ssl
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from tempfile import NamedTemporaryFile
from typing import NamedTuple, Self

from cachetools import LRUCache

from cauce.credentials import pem
from cauce.credentials.type import Stored
from cauce.workflow.module import EffectContext

_KEPT_CONTEXTS = 64
"""Each holds all the usual authorities, which take about a megabyte."""

Usual = Callable[[], ssl.SSLContext]


class Tls(NamedTuple):
    authority: str = ""
    certificate: str = ""
    key: str = ""

    @classmethod
    def of(cls, fields: Stored) -> Self:
        return cls(fields.get("caCertificate", ""), fields.get("clientCertificate", ""), fields.get("clientKey", ""))

    def __repr__(self) -> str:
        return "Tls(…)"


USUAL_TLS = Tls()


async def tls_context(tls: Tls, usual: Usual, context: EffectContext) -> ssl.SSLContext:
    """The same object for the same arguments, since connections are reused by it."""
    made = await context.shared(_contexts)
    if (making := made.get((tls, usual))) is None or (making.done() and making.exception()):
        making = made[tls, usual] = asyncio.get_running_loop().run_in_executor(None, _make, tls, usual)
    return await asyncio.shield(making)


def _contexts() -> AbstractAsyncContextManager[LRUCache[tuple[Tls, Usual], asyncio.Future[ssl.SSLContext]]]:
    return nullcontext(LRUCache(_KEPT_CONTEXTS))


def _make(tls: Tls, usual: Usual) -> ssl.SSLContext:
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat

    context = usual()
    if tls.authority:
        context.load_verify_locations(cadata=tls.authority)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # So that an intermediate authority will do.
    if tls.key:
        # OpenSSL takes a key only from a file. This one's password never leaves memory.
        password = secrets.token_hex(32).encode()
        key = pem.load_key(tls.key).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password))
        with NamedTemporaryFile(prefix="cauce-", buffering=0) as file:
            file.write(tls.certificate.encode() + key)
            context.load_cert_chain(file.name, password=password)
    return context
