"""Reads certificates and keys as people paste them, and writes them as OpenSSL does. No message quotes its input."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

_MAX_CHARS = 500_000
_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]{1,40})-----((?:[^-]|-(?!----))*+)-----END \1-----")
_BREAKS = re.compile(r"\s|\\[nr]")
"""A line of an environment file has them escaped, and a one-line box turns them into spaces."""


def holds(text: object, label: str) -> bool:
    return isinstance(text, str) and f"{label}-----" in text


def certificates(text: str) -> str:
    """Anything else in the file is left out, above all a key."""
    from cryptography import x509

    found = "".join(_written(label, body) for label, body in _blocks(text) if label == "CERTIFICATE")
    try:
        x509.load_pem_x509_certificates(found.encode())
    except (ValueError, x509.InvalidVersion):
        raise ValueError("expected whole certificates in PEM, each from -----BEGIN CERTIFICATE-----") from None
    return found


def private_key(text: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm

    found = [(label, body) for label, body in _blocks(text) if label.endswith("PRIVATE KEY")]
    if any("ENCRYPTED" in label or "Proc-Type:" in body for label, body in found):
        raise ValueError("the key has a passphrase; give what `openssl pkey -in FILE` prints")
    try:
        (key,) = (_written(*block) for block in found)
        load_key(key)
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("expected one whole private key in PEM, from -----BEGIN to -----END") from None
    return key


def load_key(key: str) -> "PrivateKeyTypes":
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    return load_pem_private_key(key.encode(), None)


def chain_for(key: str, chain: str) -> str:
    """With the key's own certificate first, where TLS expects it."""
    from cryptography import x509

    public = load_key(key).public_key()
    others = [_written(*block) for block in _blocks(chain)]
    for each in others:
        if x509.load_pem_x509_certificate(each.encode()).public_key() == public:
            others.remove(each)
            return "".join([each, *others])
    raise ValueError("clientKey is not the key of clientCertificate")


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    if len(text) > _MAX_CHARS:
        raise ValueError(f"expected at most {_MAX_CHARS:,} characters")
    return ((match[1], match[2]) for match in _BLOCK.finditer(text))


def _written(label: str, body: str) -> str:
    lines = re.findall(".{1,64}", _BREAKS.sub("", body))
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"])
