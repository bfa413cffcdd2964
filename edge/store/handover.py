"""The folder in which a sync leaves new software for the updater: the wheels by their hashes, and last the order."""

import time
from pathlib import Path

import msgspec

from edge.core.files import write_whole
from edge.protocol.messages import SoftwareOrder
from edge.protocol.software import Wheel
from edge.sensors.clock import boot_id

# A unit that has driven out of reach would not hear that the rollout has stopped.
GO_AHEAD_S = 600


class GoAhead(msgspec.Struct, frozen=True):
    order: SoftwareOrder
    boot: str
    monotonic_s: float
    by_stick: bool

    def stands(self, boot: str, monotonic_s: float) -> bool:
        """One that came by stick stands until the next sync."""
        return self.by_stick or (self.boot == boot and monotonic_s - self.monotonic_s < GO_AHEAD_S)


class Handover:
    def __init__(self, data: Path) -> None:
        self.root = data / "software"
        self.files, self.order_file = self.root / "files", self.root / "order.json"

    def file(self, wheel: Wheel) -> Path:
        return self.files / wheel.sha256

    def give(self, order: SoftwareOrder, by_stick: bool) -> None:
        """Call it once all wheels are on the disk, and again whenever the trainer repeats the order."""
        write_whole(self.order_file, msgspec.json.encode(GoAhead(order, boot_id(), time.monotonic(), by_stick)))

    def withdraw(self) -> None:
        self.order_file.unlink(missing_ok=True)
