"""The keys that a unit trusts, and how it follows their changes. No I/O happens here, and no clock is read.

As with TUF's root role, each numbered list of keys is signed by the recovery key of the list before. Unlike
there, a number may be skipped, so that a trainer which was restored from a backup can overtake its lost lists.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import msgspec

from edge.core.errors import SyncError
from edge.protocol.enrolment import Enrolment, Hex32
from edge.protocol.messages import Sequence, Signed

Role = Literal["models", "software", "recovery"]
LIST_PURPOSE = b"softpedal keys\0"


class Trust(msgspec.Struct, frozen=True):
    """One list of keys. Number 0 stands for an enrolment that had no list."""

    number: Sequence
    origin: Hex32
    """The trainer's first models key, which names it whatever is replaced later."""
    certificate: Hex32
    models: Hex32
    software: Hex32 | None
    recovery: Hex32

    @property
    def id(self) -> str:
        """Tells apart two lists with one number, as a restored trainer can make."""
        keys = (self.number, self.certificate, self.models, self.software, self.recovery)
        return hashlib.sha256(msgspec.json.encode(keys)).hexdigest()[:12]


def verified(signed: Signed, trust: Trust, role: Role, purpose: bytes) -> bytes:
    """The body, if the role's key signed it for this purpose. A purpose ends in a zero byte, and has no other."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    if key := getattr(trust, role):
        with suppress(InvalidSignature):
            Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signed.signature, purpose + signed.body)
            return signed.body
    raise SyncError(f"it is not signed by the {role} key of this unit's trainer")


def first_trust(enrolment: Enrolment) -> Trust:
    """What the enrolment file states. Where that has no list, its one key vouches for the first."""
    models = enrolment.signing_keys[0]
    return Trust(
        enrolment.key_list,
        enrolment.origin or models,
        enrolment.fingerprint,
        models,
        enrolment.software_key,
        enrolment.recovery_key or models,
    )


def follow(trust: Trust, lists: Iterable[Signed]) -> tuple[Trust, list[Signed]]:
    """The newest list that these lead to, and those that led there. Older and forged ones are passed over."""
    steps = []
    for signed in lists:
        with suppress(SyncError, ValueError):
            newer = msgspec.json.decode(verified(signed, trust, "recovery", LIST_PURPOSE), type=Trust)
            if newer.number > trust.number:
                trust = newer
                steps.append(signed)
    return trust, steps
