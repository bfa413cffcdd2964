"""Noticing that a unit has been moved to another vehicle than it is enrolled for."""

import re
from pathlib import Path

from edge.core.files import recall, remember
from edge.core.names import VIN_PATTERN, name_hash
from edge.store.enrolment_file import FILE_NAME


class VinCheck:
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
        """Replaces stored VINs with their hashes. Version 0.1.0 kept the VINs themselves."""
        for path in (self._home, self._seen):
            if found := _hash_in(path):
                remember(path, found)

    def forget(self) -> None:
        for path in (self._home, self._seen):
            path.unlink(missing_ok=True)


def _hash_in(path: Path) -> str | None:
    kept = recall(path, str)
    return name_hash("vin", kept) if kept and len(kept) != 64 else kept
