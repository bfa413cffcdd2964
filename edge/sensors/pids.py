"""Decodes SAE J1979 replies strictly: one that was not asked for, or has the wrong length, gives no value."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from edge.core.vehicle import FUELS, FuelType


class Pid(NamedTuple):
    channel: str
    size: int
    scale: float = 1.0
    offset: float = 0.0
    hold_s: float = 2.0
    """How long a value stays true enough to use."""
    used_bytes: int = 2

    def value(self, data: bytes) -> float:
        return int.from_bytes(data[: self.used_bytes]) * self.scale + self.offset


MONITORS, STATUS, LOAD, COOLANT, SHORT_TRIM, LONG_TRIM = 0x01, 0x03, 0x04, 0x05, 0x06, 0x07
MAP, RPM, SPEED, IAT, MAF, THROTTLE = 0x0B, 0x0C, 0x0D, 0x0F, 0x10, 0x11
BARO, LAMBDA, PEDAL, FUEL_TYPE, FUEL_LPH, FUEL_GS = 0x33, 0x44, 0x49, 0x51, 0x5E, 0x9D

PIDS = {
    STATUS: Pid("fuel_status", 2, used_bytes=1, hold_s=1.4),
    LOAD: Pid("load_pct", 1, 100 / 255),
    COOLANT: Pid("coolant_c", 1, offset=-40, hold_s=30),
    SHORT_TRIM: Pid("short_trim_pct", 1, 100 / 128, -100, hold_s=3),
    LONG_TRIM: Pid("long_trim_pct", 1, 100 / 128, -100, hold_s=30),
    MAP: Pid("map_kpa", 1),
    RPM: Pid("rpm", 2, 1 / 4),
    SPEED: Pid("obd_speed_kmh", 1),
    IAT: Pid("iat_c", 1, offset=-40, hold_s=30),
    MAF: Pid("maf_gs", 2, 1 / 100),
    THROTTLE: Pid("throttle_pct", 1, 100 / 255),
    BARO: Pid("baro_kpa", 1, hold_s=60),
    LAMBDA: Pid("lambda_ratio", 2, 2 / 65536),
    PEDAL: Pid("pedal_pct", 1, 100 / 255, hold_s=1.4),
    FUEL_LPH: Pid("ecu_fuel_lph", 2, 1 / 20),
    # The engine's rate, then the whole vehicle's.
    FUEL_GS: Pid("ecu_fuel_gs", 4, 1 / 50),
}
SUPPORT_LISTS = range(0x00, 0xA0, 0x20)
SIZES = {pid: entry.size for pid, entry in PIDS.items()} | {MONITORS: 4, FUEL_TYPE: 1} | dict.fromkeys(SUPPORT_LISTS, 4)


def split_reply(message: bytes, asked: Collection[int]) -> dict[int, bytes]:
    """Each PID's bytes, in whatever order they came. Empty unless the whole message is in order."""
    if message[:1] != b"\x41":
        return {}
    found, at = {}, 1
    while at < len(message):
        pid = message[at]
        if pid not in asked or pid in found or at + 1 + SIZES[pid] > len(message):
            return {}
        found[pid] = message[at + 1 : at + 1 + SIZES[pid]]
        at += 1 + SIZES[pid]
    # All ones is a fair load or throttle. In several values at once, it is the adapter filling in.
    return {} if len(found) > 1 and set(b"".join(found.values())) == {0xFF} else found


def supported(first: int, bits: bytes) -> set[int]:
    flags = int.from_bytes(bits)
    return {first + 1 + place for place in range(32) if flags >> (31 - place) & 1}


def fuel_type(data: bytes) -> FuelType | None:
    return next((name for name, fuel in FUELS.items() if data[0] in fuel.obd_codes), None)


def vin(messages: Iterable[bytes]) -> str | None:
    for message in messages:
        # After the header come a count on CAN, or padding on the older buses.
        match = re.fullmatch(rb"\x49\x02[\x00\x01]{0,4}([A-HJ-NPR-Z0-9]{17})\x00*", message)
        if match and len(set(match[1])) > 1:
            return match[1].decode()
    return None


def fault_codes(messages: Iterable[bytes]) -> tuple[str, ...] | None:
    """The stored codes of every ECU, or None if none gave a whole answer."""
    whole = [m[2:] for m in messages if m[:1] == b"\x43" and len(m) % 2 == 0 and len(m) >= 2 + 2 * m[1]]
    words = {int.from_bytes(codes[at : at + 2]) for codes in whole for at in range(0, len(codes), 2)}
    return tuple(sorted(f"{'PCBU'[word >> 14]}{word & 0x3FFF:04X}" for word in words if word)) if whole else None
