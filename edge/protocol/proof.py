"""How a unit proves who it is without giving its credential away.

It signs the hash of the trainer's certificate. So what the thief of one certificate hears is no use with the next.
"""

import hashlib
from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_PURPOSE = b"softpedal unit\0"


def proof(credential: str, certificate: str) -> str:
    return _key(credential).sign(_PURPOSE + certificate.encode()).hex()


def proof_key(credential: str) -> bytes:
    """What the trainer keeps to check a proof. It cannot make one."""
    return _key(credential).public_key().public_bytes_raw()


def proves(shown: str, key: bytes, certificate: str) -> bool:
    with suppress(InvalidSignature, ValueError):
        Ed25519PublicKey.from_public_bytes(key).verify(bytes.fromhex(shown), _PURPOSE + certificate.encode())
        return True
    return False


def _key(credential: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(_PURPOSE + credential.encode()).digest())
