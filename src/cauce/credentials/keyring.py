"""The cluster's keys, which seal credentials and approval links."""

import base64
import re
import secrets
from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Self

import msgspec

from cauce.workflow.values import Json, dumps, loads

if TYPE_CHECKING:
    from cauce.credentials.ciphers import Ciphers

_KEY_BYTES = 32
_NONCE_BYTES = 12
_ENTRY = re.compile(r"([\w.-]{1,64}):([A-Za-z0-9+/_-]{43})=?")


class KeyringError(ValueError):
    """A key is malformed or missing, or does not open what it was given."""


class _Sealed(msgspec.Struct, frozen=True, rename="camel"):
    """The stored form of a credential, as JSON."""

    type: str
    key_id: str
    nonce: bytes
    ciphertext: bytes


class Keyring:
    """The first key seals and any key opens, so a key can be replaced while the cluster runs."""

    def __init__(self, keys: Mapping[str, bytes]) -> None:
        self.key_id = next(iter(keys))
        self._keys = keys
        self._ciphers: dict[str, Ciphers] = {}
        self._prefix = ""

    def beneath(self, prefix: str) -> Self:
        """One that puts this before every name and purpose, so that nothing made beneath another prefix opens."""
        other = copy(self)
        other._prefix = prefix
        return other

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read comma-separated `id:base64key` entries."""
        keys: dict[str, bytes] = {}
        for position, entry in enumerate(text.split(","), 1):
            match = _ENTRY.fullmatch(entry.strip())
            if match is None:
                raise KeyringError(
                    f"entry {position} of CAUCE_CREDENTIAL_KEYS is not an id, a colon and {_KEY_BYTES} bytes in base64;"
                    f' make one with: echo "k1:$(openssl rand -base64 {_KEY_BYTES})"'
                )
            if match[1] in keys:
                raise KeyringError(f"CAUCE_CREDENTIAL_KEYS has two keys with the id {match[1]!r}")
            keys[match[1]] = base64.urlsafe_b64decode(match[2] + "=")
        return cls(keys)

    @staticmethod
    def generate() -> str:
        """A new entry for `parse`."""
        return f"k{secrets.token_hex(4)}:{base64.b64encode(secrets.token_bytes(_KEY_BYTES)).decode()}"

    def seal(self, name: str, fields: Mapping[str, Json]) -> bytes:
        """Encrypt a credential. It opens only under the same name."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        ciphertext = self._with(self.key_id).credentials.encrypt(
            nonce, dumps(dict(fields)), dumps([self._prefix + name, fields["type"]])
        )
        return dumps(_Sealed(fields["type"], self.key_id, nonce, ciphertext))

    def open(self, name: str, body: bytes) -> Mapping[str, Json]:
        sealed = _read(body)
        if sealed.key_id not in self._keys:
            raise KeyringError(f"the credential {name!r} needs the key {sealed.key_id!r} in CAUCE_CREDENTIAL_KEYS")
        bound_to = dumps([self._prefix + name, sealed.type])
        if (plain := self._with(sealed.key_id).open_credential(sealed.nonce, sealed.ciphertext, bound_to)) is None:
            raise KeyringError(
                f"the key {sealed.key_id!r} in CAUCE_CREDENTIAL_KEYS does not open the credential {name!r}"
            )
        fields: Mapping[str, Json] = loads(plain)
        return fields

    def link_token(self, purpose: str | None, value: Json) -> str:
        """Text for a link, which can be neither guessed, read nor altered, nor used for another purpose."""
        sealed = self._with(self.key_id).links.encrypt(dumps(value), self._bound_to(purpose))
        return base64.urlsafe_b64encode(sealed).decode().rstrip("=")

    def read_link(self, purpose: str | None, token: str) -> Json:
        for key_id in self._keys:
            if (plain := self._with(key_id).open_link(token, self._bound_to(purpose))) is not None:
                return loads(plain)
        raise KeyringError("this link is not valid")

    def _with(self, key_id: str) -> "Ciphers":
        if key_id not in self._ciphers:
            from cauce.credentials.ciphers import Ciphers

            self._ciphers[key_id] = Ciphers(self._keys[key_id])
        return self._ciphers[key_id]

    def _bound_to(self, purpose: str | None) -> list[bytes] | None:
        return [text.encode()] if (text := self._prefix + (purpose or "")) else None


def describe(body: bytes) -> dict[str, str]:
    """What can be told of a sealed credential without a key."""
    sealed = _read(body)
    return {"type": sealed.type, "keyId": sealed.key_id}


def _read(body: bytes) -> _Sealed:
    try:
        return msgspec.json.decode(body, type=_Sealed)
    except msgspec.DecodeError:
        raise KeyringError("the stored credential is damaged") from None
