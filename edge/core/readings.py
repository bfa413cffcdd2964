"""Tables of raw readings, at one row a second."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edge.core.channels import CHANNELS as CHANNELS
from edge.core.channels import ENGINE_CHANNELS as ENGINE_CHANNELS
from edge.core.channels import GPS_CHANNELS as GPS_CHANNELS
from edge.core.series import Array as Array
from edge.core.series import Mask as Mask
from edge.core.series import anywhere, missing, scalar, where

Columns = dict[str, Array]
"""A series for each name: a table, or a single second."""

# With speed, the heading leads to the door as surely as the position does, and the height tells which street.
PLACING = tuple(name for name in GPS_CHANNELS if name != "gps_speed_kmh")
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
