"""The folder in which a sync leaves new software for the updater: the wheels by their hashes, and last the order."""

import time
from pathlib import Path

import msgspec

from edge.core.files import recall, write_whole
from edge.protocol.messages import SoftwareOrder
from edge.protocol.software import Wheel
from edge.sensors.clock import boot_id

# A unit that has driven out of reach would not hear that the rollout has stopped.
GO_AHEAD_S = 600


class _GoAhead(msgspec.Struct, frozen=True):
    order: SoftwareOrder
    boot: str
    monotonic_s: float
    by_stick: bool


class Handover:
    def __init__(self, data: Path) -> None:
        self.root = data / "software"
        self.files, self._go_ahead = self.root / "files", self.root / "order.json"

    def file(self, wheel: Wheel) -> Path:
        return self.files / wheel.sha256

    def ready(self) -> SoftwareOrder | None:
        """The order that the unit may switch to now. One that came by stick stands until the next sync."""
        if (given := recall(self._go_ahead, _GoAhead)) is None:
            return None
        is_fresh = given.boot == boot_id() and time.monotonic() - given.monotonic_s < GO_AHEAD_S
        return given.order if is_fresh or given.by_stick else None

    def give(self, order: SoftwareOrder, by_stick: bool) -> None:
        """Call it once all wheels are on the disk, and again whenever the trainer repeats the order."""
        write_whole(self._go_ahead, msgspec.json.encode(_GoAhead(order, boot_id(), time.monotonic(), by_stick)))

    def withdraw(self) -> None:
        self._go_ahead.unlink(missing_ok=True)
