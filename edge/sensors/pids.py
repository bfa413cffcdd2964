"""Decodes SAE J1979 replies strictly: one that was not asked for, or has the wrong length, gives no value."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from edge.core.vehicle import FLEX_FUEL_CODES, FUELS, FuelType


class Field(NamedTuple):
    """One number in a PID's bytes."""

    channel: str
    size: int
    scale: float = 1.0
    offset: float = 0.0
    at: int = 0
    flag: int = 0
    """The bit of the first byte that says whether the car has this sensor."""
    signed: bool = False


class Pid(NamedTuple):
    size: int
    fields: tuple[Field, ...]
    summed: bool = False
    """Sensors of one channel are added up. Otherwise the first that exists is taken."""

    @property
    def channel(self) -> str:
        return self.fields[0].channel


def _plain(channel: str, size: int, scale: float = 1.0, offset: float = 0.0) -> Pid:
    return Pid(size, (Field(channel, size, scale, offset),))


def _thermometers(channel: str, count: int) -> Pid:
    return Pid(1 + count, tuple(Field(channel, 1, 1, -40, at=1 + n, flag=1 << n) for n in range(count)))


MONITORS, STATUS, LOAD, COOLANT, SHORT_TRIM, LONG_TRIM = 0x01, 0x03, 0x04, 0x05, 0x06, 0x07
MAP, RPM, SPEED, IAT, MAF, THROTTLE = 0x0B, 0x0C, 0x0D, 0x0F, 0x10, 0x11
BARO, ABSOLUTE_LOAD, LAMBDA, AMBIENT, PEDAL = 0x33, 0x43, 0x44, 0x46, 0x49
MAXIMA, MAF_MAXIMUM, FUEL_TYPE, ETHANOL, CHARGE, FUEL_LPH = 0x4F, 0x50, 0x51, 0x52, 0x5B, 0x5E
MAF_SENSORS, COOLANT_SENSORS, IAT_SENSORS, BATTERY, FUEL_GS, ODOMETER = 0x66, 0x67, 0x68, 0x9A, 0x9D, 0xA6

PIDS = {
    STATUS: Pid(2, (Field("fuel_status", 1),)),
    LOAD: _plain("load_pct", 1, 100 / 255),
    COOLANT: _plain("coolant_c", 1, offset=-40),
    SHORT_TRIM: _plain("short_trim_pct", 1, 100 / 128, -100),
    LONG_TRIM: _plain("long_trim_pct", 1, 100 / 128, -100),
    MAP: _plain("map_kpa", 1),
    RPM: _plain("rpm", 2, 1 / 4),
    SPEED: _plain("obd_speed_kmh", 1),
    IAT: _plain("iat_c", 1, offset=-40),
    MAF: _plain("maf_gs", 2, 1 / 100),
    THROTTLE: _plain("throttle_pct", 1, 100 / 255),
    BARO: _plain("baro_kpa", 1),
    ABSOLUTE_LOAD: _plain("absolute_load_pct", 2, 100 / 255),
    LAMBDA: _plain("lambda_ratio", 2, 2 / 65536),
    AMBIENT: _plain("ambient_c", 1, offset=-40),
    PEDAL: _plain("pedal_pct", 1, 100 / 255),
    ETHANOL: _plain("ethanol_pct", 1, 100 / 255),
    CHARGE: _plain("battery_pct", 1, 100 / 255),
    FUEL_LPH: _plain("ecu_fuel_lph", 2, 1 / 20),
    # An engine with two intakes has a sensor in each.
    MAF_SENSORS: Pid(5, tuple(Field("maf_gs", 2, 1 / 32, at=1 + 2 * n, flag=1 << n) for n in range(2)), summed=True),
    COOLANT_SENSORS: _thermometers("coolant_c", 2),
    IAT_SENSORS: _thermometers("iat_c", 6),
    BATTERY: Pid(
        6, (Field("battery_a", 2, 1 / 10, at=4, flag=4, signed=True), Field("battery_v", 2, 1 / 64, at=2, flag=2))
    ),
    # The engine's rate, then the whole vehicle's.
    FUEL_GS: Pid(4, (Field("ecu_fuel_gs", 2, 1 / 50),)),
    ODOMETER: _plain("odometer_km", 4, 1 / 10),
}
# Each of these is asked for only until the older PID for its channel has given a value.
NEWER_FORMS = {MAF_SENSORS: MAF, COOLANT_SENSORS: COOLANT, IAT_SENSORS: IAT}
SUPPORT_LISTS = range(0x00, 0xC0, 0x20)
SIZES = {pid: entry.size for pid, entry in PIDS.items()} | {MONITORS: 4, MAXIMA: 4, MAF_MAXIMUM: 4, FUEL_TYPE: 1}
SIZES |= dict.fromkeys(SUPPORT_LISTS, 4)
# Some ECUs stop after the second intake thermometer.
_SHORTER_SIZES = SIZES | {IAT_SENSORS: 3}

# How long a value stays true enough to use, where that is not two seconds.
_HOLD_S = {"fuel_status": 1.4, "pedal_pct": 1.4, "short_trim_pct": 3, "battery_v": 12}
_HOLD_S |= dict.fromkeys(("coolant_c", "iat_c", "long_trim_pct", "battery_pct", "odometer_km", "supply_v"), 30)
_HOLD_S |= dict.fromkeys(("baro_kpa", "ambient_c", "ethanol_pct"), 60)


def hold_s(channel: str) -> float:
    return _HOLD_S.get(channel, 2.0)


def every_s(channel: str) -> float:
    """How often a channel must be read so that it does not expire. A slow one can then miss a reply or two."""
    held_s = hold_s(channel)
    return held_s / 3 if held_s > 6 else min(held_s // 1, 2)


class Maximum(NamedTuple):
    """Where an ECU may state another PID's full scale. Zero there means the usual scale."""

    pid: int
    at: int
    unit: int


RESCALED_BY = {LAMBDA: Maximum(MAXIMA, 0, 1), MAP: Maximum(MAXIMA, 3, 10), MAF: Maximum(MAF_MAXIMUM, 0, 10)}


class Dialect(NamedTuple):
    """How a car is asked: by the classic modes, or by OBDonUDS (SAE J1979-2), which has the same PIDs."""

    service: int
    pid_prefix: bytes
    batch: int
    """The PIDs that fit into one CAN frame."""
    vin_request: str
    codes_request: str

    def request(self, wanted: Sequence[int]) -> str:
        before = self.pid_prefix.hex()
        return "".join([f"{self.service:02x}", *[f"{before}{pid:02x}" for pid in wanted]]).upper()


CLASSIC = Dialect(0x01, b"", 6, "0902", "03")
# Its request for codes reads the confirmed ones of the emissions group, of any severity.
ON_UDS = Dialect(0x22, b"\xf4", 3, "22F802", "19423308FF")


def split_reply(message: bytes, asked: Collection[int], dialect: Dialect = CLASSIC) -> dict[int, bytes]:
    """Each PID's bytes, in whatever order they came. Empty unless the whole message can be read in just one way."""
    if message[:1] != bytes([dialect.service + 0x40]):
        return {}
    found = _split(message, asked, dialect.pid_prefix, SIZES)
    if IAT_SENSORS in asked and (other := _split(message, asked, dialect.pid_prefix, _SHORTER_SIZES)):
        found = other if found in ({}, other) else {}
    # All ones is a fair load or throttle. In several values at once, it is the adapter filling in.
    return {} if len(found) > 1 and set(b"".join(found.values())) == {0xFF} else found


def _split(message: bytes, asked: Collection[int], prefix: bytes, sizes: Mapping[int, int]) -> dict[int, bytes]:
    found: dict[int, bytes] = {}
    at = 1
    while (start := at + len(prefix) + 1) < len(message):
        pid = message[start - 1]
        if pid not in asked or pid in found or not message.startswith(prefix, at):
            return {}
        at = start + sizes[pid]
        found[pid] = message[start:at]
    return found if at == len(message) else {}


def stated_scale(pid: int, maxima: Mapping[int, bytes]) -> float:
    """What one step of this PID is worth by the car's own word, or 0. `maxima` has its answers to PIDs 4F and 50."""
    maximum = RESCALED_BY.get(pid)
    if maximum is None or maximum.pid not in maxima:
        return 0
    return maxima[maximum.pid][maximum.at] * maximum.unit / ((1 << 8 * SIZES[pid]) - 1)


def values(pid: int, data: bytes, maxima: Mapping[int, bytes]) -> dict[str, float]:
    """The channels in one PID's bytes."""
    found: dict[str, float] = {}
    _, fields, summed = PIDS[pid]
    for channel, size, scale, offset, at, flag, signed in fields:
        if at + size <= len(data) and data[0] & flag == flag and (summed or channel not in found):
            step = (maxima and stated_scale(pid, maxima)) or scale
            value = int.from_bytes(data[at : at + size], signed=signed) * step + offset
            found[channel] = found.get(channel, 0) + value
    return found


def supported(first: int, bits: bytes) -> set[int]:
    flags = int.from_bytes(bits)
    return {first + 1 + place for place in range(32) if flags >> (31 - place) & 1}


def fuel_type(data: bytes, tells_ethanol: bool = False) -> FuelType | None:
    """A flex-fuel car names ethanol whatever is in its tank. With PID 52, that is petrol with a known share."""
    if tells_ethanol and data[0] in FLEX_FUEL_CODES:
        return "petrol"
    return next((name for name, fuel in FUELS.items() if data[0] in fuel.obd_codes), None)


def vin(messages: Iterable[bytes]) -> str | None:
    for message in messages:
        # After the header come a count on CAN, or padding on the older buses.
        match = re.fullmatch(rb"(?:\x49\x02|\x62\xf8\x02)[\x00\x01]{0,4}([A-HJ-NPR-Z0-9]{17})\x00*", message)
        if match and len(set(match[1])) > 1:
            return match[1].decode()
    return None


def fault_codes(messages: Iterable[bytes]) -> tuple[str, ...] | None:
    """The stored codes of every ECU, or None if none gave a whole answer."""
    answers = [codes for message in messages if (codes := _codes_in(message)) is not None]
    words = {int.from_bytes(code) for codes in answers for code in codes}
    return tuple(sorted(f"{'PCBU'[word >> 14]}{word & 0x3FFF:04X}" for word in words if word)) if answers else None


def _codes_in(message: bytes) -> list[bytes] | None:
    if message[:1] == b"\x43" and len(message) % 2 == 0 and len(message) >= 2 + 2 * message[1]:
        return [message[at : at + 2] for at in range(2, len(message), 2)]
    # Two masks and the format, where 4 is the usual codes. Then each has a severity, itself, a kind and a status.
    if message[:3] == b"\x59\x42\x33" and message[5:6] == b"\x04" and len(message) % 5 == 1:
        return [message[at + 1 : at + 3] for at in range(6, len(message), 5)]
    return None
