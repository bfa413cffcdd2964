"""What joins a unit to one trainer, as one vehicle."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from edge.errors import ConfigError
from edge.files import read_at_most, recall, remember
from edge.names import VIN_PATTERN, name_hash

FILE_NAME = "enrolment.json"
MAX_BYTES = 100_000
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
    settings: dict[str, dict[str, Any]] = {}
    """As in the settings file, which overrides them."""


def shared_key(credential: str) -> bytes:
    """All that the trainer keeps of a credential. It also seals the files on a USB stick."""
    return hashlib.sha256(credential.encode()).digest()


def read_enrolment(path: Path) -> Enrolment:
    try:
        if len(data := read_at_most(path, MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
        return msgspec.json.decode(data.decode(json.detect_encoding(data)), type=Enrolment)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is no enrolment ({error}). Write one with `softpedal-trainer enrol`.") from error


def enrolment_of(data: Path) -> Enrolment | None:
    return read_enrolment(data / FILE_NAME) if (data / FILE_NAME).exists() else None


class Whereabouts:
    """Whether the unit is still in the vehicle that it was enrolled for. The first VIN that it reads is that one's.

    It keeps hashes of VINs, so that it goes on working after the vehicle has been erased.
    """

    def __init__(self, data: Path) -> None:
        self._enrolment, self._home, self._seen = data / FILE_NAME, data / "vin-enrolled.json", data / "vin-seen.json"

    def moved(self) -> bool:
        home, seen = _hash_in(self._home), _hash_in(self._seen)
        return bool(home and seen and home != seen)

    def is_home(self, vin: str) -> bool:
        return _hash_in(self._home) == name_hash("vin", vin)

    def is_elsewhere(self, label: str) -> bool:
        """Whether this is the VIN of another vehicle than the enrolled one."""
        return bool(re.fullmatch(VIN_PATTERN, label) and _hash_in(self._home)) and not self.is_home(label)

    def see(self, vin: str) -> None:
        if self._enrolment.exists():
            remember(self._seen, name_hash("vin", vin))
            remember(self._home, _hash_in(self._home) or name_hash("vin", vin))

    def belong_to(self, vin: str) -> None:
        remember(self._home, name_hash("vin", vin))

    def hide_vins(self) -> None:
        """Version 0.1.0 kept the VINs themselves."""
        for path in (self._home, self._seen):
            if found := _hash_in(path):
                remember(path, found)

    def forget(self) -> None:
        for path in (self._home, self._seen):
            path.unlink(missing_ok=True)


def _hash_in(path: Path) -> str | None:
    kept = recall(path, str)
    return name_hash("vin", kept) if kept and len(kept) != 64 else kept
