"""What trips did at each place, as sums. So a new trip is added to the norms without reading the old ones."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.series import or_else
from edge.core.trip import Summary
from trainer.roads.matching import Match
from trainer.roads.places import NOWHERE, places_of
from trainer.roads.road_map import Indices

# `kmh_m` is speed times metres, so that its mean is by distance and a wait at a red light does not count in it.
# `gain` is the kinetic energy put into each kilogram, in joules. `north` and `east` are as in `places_of`.
FIELDS = ("trips", "seconds", "metres", "kmh_m", "kmh2_m", "gain", "events", "lost_l", "lost_kwh", "north", "east")


@dataclass(frozen=True)
class Sums:
    places: Indices
    """In rising order."""
    table: Array
    """A row for each of FIELDS, and a column for each place."""

    def __getitem__(self, field: str) -> Array:
        row: Array = self.table[FIELDS.index(field)]
        return row

    def at(self, places: Indices) -> "Sums":
        """The sums of these places, in their order, with zeros where there are none."""
        found = np.searchsorted(self.places, places)
        known = np.searchsorted(self.places, places, side="right") > found
        table = np.zeros((len(FIELDS), len(places)))
        table[:, known] = self.table[:, found[known]]
        return Sums(places, table)

    def per(self, field: str, divisor: str) -> Array:
        """NaN where there is nothing to divide by."""
        return self[field] / np.where(self[divisor] > 0, self[divisor], np.nan)


def sums_of_trip(values: Columns, summary: Summary, matched: Match | None) -> Sums:
    places, north, east = places_of(values, matched)
    kmh, metres = or_else(values["speed_kmh"], 0.0), np.maximum(values["driven_m"], 0)
    harsh = np.array([event.second for event in summary.harsh_events], np.int64)
    seconds = {
        "seconds": np.ones(len(places)),
        "metres": metres,
        "kmh_m": kmh * metres,
        "kmh2_m": kmh**2 * metres,
        "gain": np.fmax(values["smooth_accel_ms2"], 0) * kmh / KMH_PER_MS,
        "events": np.bincount(harsh, minlength=len(places)),
        "lost_l": _by_second(values, summary.lost_l),
        "lost_kwh": _by_second(values, summary.lost_kwh),
        "north": north,
        "east": east,
    }
    sums = by_place(places, np.array([seconds.get(field, 0 * metres) for field in FIELDS]))
    sums["trips"][:] = 1
    return sums


def _by_second(values: Columns, lost: Mapping[str, float]) -> Array:
    """Shares out each habit's loss among the seconds that caused it, so that the places add up to the trip."""
    shared = np.zeros(len(values["lat"]))
    for habit, amount in lost.items():
        rate = np.fmax(values[f"lost_{habit}"], 0)
        shared += amount * rate / (rate.sum() or 1)
    return shared


def by_place(places: Indices, table: Array) -> Sums:
    """Adds up the columns that have the same place."""
    kept, column = np.unique(places, return_inverse=True)
    added = np.array([np.bincount(column, row, len(kept)) for row in table], float)
    return Sums(kept[kept != NOWHERE], added[:, kept != NOWHERE])


def total(parts: Iterable[Sums]) -> Sums:
    listed = [Sums(np.empty(0, np.int64), np.empty((len(FIELDS), 0), np.float32)), *parts]
    return by_place(np.concatenate([one.places for one in listed]), np.hstack([one.table for one in listed]))


def pack(sums: Sums) -> bytes:
    return zlib.compress(sums.places.astype("<i8").tobytes() + sums.table.astype("<f4").tobytes(), 1)


def unpack(content: bytes) -> Sums:
    raw = zlib.decompress(content)
    count = len(raw) // (8 + 4 * len(FIELDS))
    return Sums(np.frombuffer(raw, "<i8", count), np.frombuffer(raw[8 * count :], "<f4").reshape(len(FIELDS), count))
