"""What one of the keyring's keys encrypts with. It is imported on first use."""

import base64
import hmac

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESSIV


class Ciphers:
    def __init__(self, key: bytes) -> None:
        self.credentials = AESGCM(_derive(key, b"credentials"))
        # SIV needs no nonce, so a template that makes a link gives the same link every time.
        self.links = AESSIV(_derive(key, b"approvals"))

    def open_credential(self, nonce: bytes, ciphertext: bytes, bound_to: bytes) -> bytes | None:
        try:
            return self.credentials.decrypt(nonce, ciphertext, bound_to)
        except (InvalidTag, ValueError):
            return None

    def open_link(self, token: str, bound_to: list[bytes] | None) -> bytes | None:
        try:
            return self.links.decrypt(base64.urlsafe_b64decode(token + "=="), bound_to)
        except (InvalidTag, ValueError):
            return None


def _derive(key: bytes, purpose: bytes) -> bytes:
    return hmac.digest(key, b"cauce " + purpose, "sha256")
