"""Raw readings: the channels, their believable ranges, and tables of them at one row a second."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.series import Array as Array
from edge.core.series import Mask as Mask
from edge.core.series import anywhere, missing, scalar, where

Columns = dict[str, Array]
"""A series for each name: a table, or a single second."""


class Channel(NamedTuple):
    low: float
    high: float
    decimals: int


# To add a channel, add its line to one of these two tables. Storage, uploads, plain CSV and exports follow.
# Upper limits sit below the all-ones bytes (255 km/h, 655 g/s, 3277 L/h) that lying adapters send.
# Air flow and pressure start above zero, which is what a missing sensor reads.
ENGINE_CHANNELS = {
    "obd_speed_kmh": Channel(0, 254, 2),
    "rpm": Channel(0, 10_000, 2),
    "load_pct": Channel(0, 100, 2),
    "maf_gs": Channel(0.05, 600, 2),
    "map_kpa": Channel(5, 400, 1),
    "iat_c": Channel(-39, 150, 1),
    "coolant_c": Channel(-39, 150, 1),
    "throttle_pct": Channel(0, 100, 2),
    "pedal_pct": Channel(0, 100, 2),
    "baro_kpa": Channel(45, 115, 1),
    "short_trim_pct": Channel(-50, 50, 2),
    "long_trim_pct": Channel(-50, 50, 2),
    "lambda_ratio": Channel(0.5, 2, 3),
    "fuel_status": Channel(1, 16, 0),
    "ecu_fuel_gs": Channel(0, 45, 3),
    "ecu_fuel_lph": Channel(0, 200, 3),
    # A figure that a log worked out for itself, with its index in FUEL_SOURCES.
    "logged_fuel_lph": Channel(0, 200, 3),
    "logged_fuel_source": Channel(0, 4, 0),
    # Air per intake stroke, as a share of the displacement. Boost takes it past 100.
    "absolute_load_pct": Channel(0, 400, 2),
    "ambient_c": Channel(-39, 65, 1),
    "ethanol_pct": Channel(0, 100, 1),
    "odometer_km": Channel(0.1, 5_000_000, 1),
    # Of the battery that drives the vehicle. The current is positive on discharge.
    "battery_a": Channel(-1500, 1500, 2),
    "battery_v": Channel(30, 1000, 2),
    "battery_pct": Channel(0, 100, 2),
    # Of the 12 or 24 V system, as the adapter measures it at the socket.
    "supply_v": Channel(5, 36, 1),
}
GPS_CHANNELS = {
    "gps_speed_kmh": Channel(0, 320, 2),
    "lat": Channel(-90, 90, 7),
    "lon": Channel(-180, 180, 7),
    "alt_m": Channel(-450, 6000, 2),
    "heading_deg": Channel(0, 360, 2),
}
# With speed, the heading leads to the door as surely as the position does, and the height tells which street.
PLACING = tuple(name for name in GPS_CHANNELS if name != "gps_speed_kmh")
# `ecu_silent` is 1 while the adapter works and the car does not answer it: the key is off.
CHANNELS = ENGINE_CHANNELS | GPS_CHANNELS | {"ecu_silent": Channel(0, 1, 0)}
# The channels of the first release, in their order. Stored trip ids are hashed from these, so never change the list.
ORIGINAL_CHANNELS = (
    *("obd_speed_kmh", "rpm", "load_pct", "maf_gs", "map_kpa", "iat_c", "coolant_c", "throttle_pct", "pedal_pct"),
    *("baro_kpa", "short_trim_pct", "long_trim_pct", "lambda_ratio", "fuel_status", "ecu_fuel_gs", "ecu_fuel_lph"),
    *("logged_fuel_lph", "logged_fuel_source", "gps_speed_kmh", "lat", "lon", "alt_m", "heading_deg", "ecu_silent"),
)

FUEL_SOURCES = ("ecu", "app", "maf", "map", "model")

# Hybrids drive with the engine stopped, but not this fast. An electric car, known by its battery, may.
MAX_ENGINE_OFF_KMH = 160

_UNREAD = dict.fromkeys(CHANNELS, scalar(np.nan))


def in_range(channel: str, value: float) -> bool:
    return CHANNELS[channel].low <= value <= CHANNELS[channel].high


def length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def take(columns: Columns, rows: slice | Mask | NDArray[np.intp]) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def join(parts: Sequence[Columns]) -> Columns:
    """Tables, or single seconds, one after the other."""
    return {name: np.concatenate([part[name] for part in parts], axis=None) for name in parts[0]}


def as_floats(second: Columns) -> dict[str, float]:
    return dict(zip(second, map(float, second.values()), strict=True))


def without_positions(readings: Columns) -> Columns:
    return readings | {name: np.full(length(readings), np.nan) for name in PLACING}


def to_matrix(readings: Columns) -> Array:
    """One row a second, in the order of CHANNELS."""
    return np.array([readings[name] for name in CHANNELS]).T


def from_matrix(matrix: Array) -> Columns:
    return dict(zip(CHANNELS, np.ascontiguousarray(matrix.T), strict=True))


def believable_given(values: Columns, rows: int) -> Columns:
    """`believable` for only the channels that were given, which keeps a long table small."""
    cleaned = _cleaned(with_every_channel({}, rows), {name: np.asarray(values[name], float) for name in values})
    return {name: cleaned[name] for name in values}


def with_every_channel(values: Columns, rows: int) -> Columns:
    """The absent channels are missing throughout. They take no memory, and cannot be written to."""
    return dict.fromkeys(CHANNELS, np.broadcast_to(np.nan, rows)) | values


def believable(values: Mapping[str, Array] | Mapping[str, float], rows: int) -> Columns:
    """Every channel, rounded as it is stored, with absent and impossible values missing."""
    unread = dict(zip(CHANNELS, np.full((len(CHANNELS), rows), np.nan), strict=True))
    return _cleaned(unread, {name: np.full(rows, column, float) for name, column in values.items()})


def believable_second(values: Mapping[str, float]) -> Columns:
    """`believable` for a single second, as scalars."""
    return _cleaned(_UNREAD, {name: scalar(value) for name, value in values.items()})


def _cleaned(unread: Columns, given: Columns) -> Columns:
    readings = unread | given
    engine_off_at_speed = (readings["rpm"] == 0) & (readings["obd_speed_kmh"] > MAX_ENGINE_OFF_KMH)
    engine_off_at_speed &= ~(readings["battery_a"] > 0)
    for name, values in given.items():
        low, high, decimals = CHANNELS[name]
        in_its_range = where((values < low) | (values > high), np.nan, values)
        readings[name] = np.rint(in_its_range * 10.0**decimals) / 10.0**decimals + 0.0
    # Apps write 0,0 before the first fix, and zeros for all that comes with it.
    null_island = (readings["lat"] == 0) & (readings["lon"] == 0)
    half_a_position = missing(readings["lat"]) ^ missing(readings["lon"])
    for impossible, names in (
        (engine_off_at_speed, ("rpm", "obd_speed_kmh")),
        (null_island, GPS_CHANNELS),
        (half_a_position, ("lat", "lon")),
    ):
        if anywhere(impossible):
            readings |= {name: where(impossible, np.nan, readings[name]) for name in names}
    return readings
