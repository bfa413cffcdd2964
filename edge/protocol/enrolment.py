"""What joins a unit to one trainer, as one vehicle."""

import hashlib
from typing import Annotated, Any, Literal

import msgspec

Hex32 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
ShortId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{12}\Z")]
URL_PATTERN = r"^https://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}\Z"


class Enrolment(msgspec.Struct, frozen=True):
    format: Literal[1]
    vehicle: str
    unit: ShortId
    credential: Hex32
    urls: Annotated[list[Annotated[str, msgspec.Meta(pattern=URL_PATTERN)]], msgspec.Meta(min_length=1)]
    fingerprint: Hex32
    """The SHA-256 of the trainer's certificate."""
    signing_keys: Annotated[list[Hex32], msgspec.Meta(min_length=1)]
    vin: str | None = None
    settings: dict[str, Any] = {}
    """Sections as in the settings file, which overrides them. A newer trainer may add some that the unit ignores."""
    lowest_software: int = 0
    """The lowest number of signed software that it takes, so that a new card cannot be given a retired version."""
    key_list: Annotated[int, msgspec.Meta(ge=0)] = 0
    """The number of the list of keys that this file states. With 0, it lacks the three below."""
    origin: Hex32 | None = None
    software_key: Hex32 | None = None
    recovery_key: Hex32 | None = None
    signed_settings: tuple[bytes, bytes] | None = None
    """What the first sync would bring, as body and signature. The unit keeps them apart from its enrolment."""

    @property
    def sends_proof(self) -> bool:
        """A trainer that states a list has also kept what checks a proof."""
        return self.key_list > 0


def shared_key(credential: str) -> bytes:
    """The hash of a credential, which is all that the trainer keeps of it. It also seals the files on a USB stick."""
    return hashlib.sha256(credential.encode()).digest()
