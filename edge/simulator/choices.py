"""What a bench car can be asked to be and to get wrong."""

from typing import Literal

FuelSignal = Literal["ecu", "maf", "map", "none"]
PROTOCOLS = {"can": "6", "can-29": "7", "k-line": "3", "can-uds": "6"}

# Each of these spoils one reply, and leaves the link up.
BAD_REPLIES = (
    *("refusal", "late", "cut", "all-ones", "wait", "junk"),
    *("no-data", "can-error", "bus-init", "stopped", "buffer-full"),
)
LINK_FAULTS = ("silent", "reset")
# Each of these is permanent, and sets that field of the fake adapter.
QUIRKS: dict[str, tuple[str, object]] = {
    "no-checksum": ("prints_checksum", False),
    "doubled": ("doubles_frames", True),
    "search-fails": ("search", "fails"),
    "search-refused": ("search", "refused"),
    "deaf": ("deaf_s", 0.15),
    "j1939": ("j1939", True),
}
BENCH_FAULTS = (
    *BAD_REPLIES,
    "bad-replies",
    *LINK_FAULTS,
    "gps-dropout",
    "gps-silent",
    "check-engine",
    "clone",
    "split",
    *QUIRKS,
)
