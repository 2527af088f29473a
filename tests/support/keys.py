"""Private keys and certificates, as text."""

from functools import cache

import trustme
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


@cache
def rsa_key():
    return rsa.generate_private_key(65537, 2048)


def pem_of(key, form=PrivateFormat.PKCS8, encryption=None):
    return key.private_bytes(Encoding.PEM, form, encryption or NoEncryption()).decode()


def service_account(token_url="https://id.example/token"):
    """The file that Google gives."""
    return {
        "type": "service_account",
        "project_id": "shop",
        "private_key_id": "key-7",
        "private_key": pem_of(rsa_key()),
        "client_email": "robot@shop.example",
        "client_id": "1234",
        "token_uri": token_url,
    }


def client_identity(authority=None):
    """A credential's fields."""
    issued = (authority or trustme.CA()).issue_cert("client.example")
    return {
        "clientCertificate": "".join(each.bytes().decode() for each in issued.cert_chain_pems),
        "clientKey": issued.private_key_pem.bytes().decode(),
    }
