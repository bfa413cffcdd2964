"""Withholding the positions near where a trip, or one just before or after it, began or ended."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pymap3d

from edge.core.measures import KMH_PER_MS
from edge.core.readings import PLACING, Columns, Mask, length, without_positions
from edge.core.settings import Positions
from edge.core.trip import Trip
from edge.signals.cuts import GPS_MOVING_KMH
from edge.store import private_trips
from edge.store.store import Store
from edge.sync.trip_ends import End, Place, ends_of, latest_marked

PRIVATE_M = 250.0
# The fix at the door is itself a little off.
FIX_ERROR_M = 15.0
# The trips around a private one would else show the street where it began or ended.
AROUND_PRIVATE_TRIP_M = 1000.0
# On each side. Hiding every stop that a delivery van ever made would hide its whole town.
NEIGHBOURS = 3
# Driving that a recording missed, where nothing tells how long: a receiver's cold start, or the way into a garage.
UNRECORDED_S = 60.0
# A trip that begins this soon after the unit's boot may have set off with the ignition that powered the unit.
JUST_BOOTED_S = 300.0
# A Pi's firmware runs before its monotonic clock does.
FIRMWARE_S = 10.0


class _Door(NamedTuple):
    """Where a trip really began or ended: at most `unrecorded_m` from that end of its recording."""

    end: End
    unrecorded_m: float

    def places(self) -> list[Place]:
        return [place._replace(within_m=place.within_m + self.unrecorded_m) for place in self.end.places]


def readings_to_share(store: Store, trip: Trip, readings: Columns, positions: Positions) -> Columns:
    """A stored trip's readings as they may leave the unit. Call it inside a transaction."""
    if trip.private or positions == "none":
        return without_positions(readings)
    around = store.with_neighbours(trip, NEIGHBOURS)
    # For each stop, from the one before the first trip to the one after the last: whether a private trip touches it.
    marked = [False, *(one.private for one in around), private_trips.is_marked(store, private_trips.NEXT)]
    private_stops = [before or after for before, after in pairwise(marked)]
    if positions == "full" and not any(private_stops):
        return readings
    return shareable(readings, "trimmed", _private_places(store, trip, around, private_stops))


def shareable(readings: Columns, positions: Positions, also_private: Iterable[Place] = ()) -> Columns:
    """The readings without any position near the recording's own two ends, or near the other places."""
    if positions == "trimmed":
        return trimmed(readings, ends_of(readings), also_private)
    return readings if positions == "full" else _without(readings, True)


def trimmed(readings: Columns, ends: tuple[End, End], also_private: Iterable[Place]) -> Columns:
    return _without(readings, _private_seconds(readings, ends, also_private))


def doors_of_log(ends: tuple[End, End]) -> list[Place]:
    """The places where a log's trip may have begun and ended."""
    doors = [_Door(end, _unrecorded_m("log", end)) for end in ends]
    return [place for door in doors for place in (door.end.outermost_fix, *door.places()) if place]


def _without(readings: Columns, private: Mask | bool) -> Columns:
    return readings | {name: np.where(private, np.nan, readings[name]) for name in PLACING}


def _private_seconds(readings: Columns, ends: tuple[End, End], also_private: Iterable[Place]) -> Mask:
    (start, end), lat, lon, seconds = ends, readings["lat"], readings["lon"], np.arange(length(readings))
    private = (seconds < start.unsure_s) | (seconds[::-1] < end.unsure_s)
    own = *start.places, *end.places, start.outermost_fix, end.outermost_fix
    if places := [place for place in {*own, *also_private} if place]:
        place_lat, place_lon, within_m = np.array(places).T
        # Straight through the earth, which is never further than along it.
        track, spots = (np.array(pymap3d.geodetic2ecef(*at, 0.0)) for at in ((lat, lon), (place_lat, place_lon)))
        for spot, reach_m in zip(spots.T, PRIVATE_M + FIX_ERROR_M + within_m, strict=True):
            private |= ((track - spot[:, None]) ** 2).sum(axis=0) <= reach_m**2
    # A heading or height without a position goes only where the positions on both sides of it go.
    placed = ~np.isnan(lat)
    return private[latest_marked(placed)] | private[::-1][latest_marked(placed[::-1])][::-1]


def _private_places(store: Store, trip: Trip, around: list[Trip], private_stops: list[bool]) -> list[Place]:
    """Both ends of this trip and of its neighbours."""
    doors = [door for one in around for door in _doors(store, one)]
    places: list[Place] = []
    # Each stop is seen from two sides: as one trip's end, and as the next one's start.
    for (arrival, departure), private in zip(list(pairwise([None, *doors, None]))[::2], private_stops, strict=True):
        fixes = [door.end.outermost_fix for door in (arrival, departure) if door and door.end.outermost_fix]
        sides = [door.places() for door in (arrival, departure) if door and door.end.places]
        # A unit records every trip, so the two are one place. Between two logs there can be any number of drives.
        if trip.origin == "live" and len(sides) == 2:
            closer, wider = sorted(sides, key=lambda side: max(place.within_m for place in side))
            if all(_overlap(one, other) for one in closer for other in wider):
                sides = [closer]
        wider_m = AROUND_PRIVATE_TRIP_M - PRIVATE_M if private else 0
        places += [place._replace(within_m=place.within_m + wider_m) for side in (fixes, *sides) for place in side]
    return places


def _overlap(one: Place, other: Place) -> bool:
    return bool(one.metres_to(other.lat, other.lon) <= one.within_m + other.within_m + 2 * FIX_ERROR_M)


def _doors(store: Store, trip: Trip) -> tuple[_Door | None, _Door | None]:
    """None where the readings were pruned, and for the end of a trip that is still under way."""
    ends = _ends_of_closed(store, trip.id, trip.summary.duration_s) if trip.summary else _stored_ends(store, trip.id)
    if ends is None:
        return None, None
    start, end = (_Door(one, _unrecorded_m(trip.origin, one)) for one in ends)
    if trip.origin == "live" and trip.monotonic_s is not None and trip.monotonic_s < JUST_BOOTED_S:
        # Standing at the first reading proves nothing: that may be the first red light.
        start = _Door(start.end, (trip.monotonic_s + FIRMWARE_S) * start.end.pace_ms)
    elif trip.origin == "live" and start.end.gps_only:
        start = _Door(start.end, UNRECORDED_S * start.end.pace_ms)
    return start, end if trip.summary else None


def _unrecorded_m(origin: str, end: End) -> float:
    """How far the vehicle may have gone beyond an end at which the unit lost power, or the receiver the sky."""
    if origin == "log" and not end.gps_only:
        return 0.0
    return UNRECORDED_S * (end.pace_ms if end.speed_ms * KMH_PER_MS >= GPS_MOVING_KMH else end.speed_ms)


def _stored_ends(store: Store, trip_id: str) -> tuple[End, End] | None:
    readings = store.readings(trip_id)
    return ends_of(readings) if length(readings) else None


@lru_cache(maxsize=8 * NEIGHBOURS)
def _ends_of_closed(store: Store, trip_id: str, _duration_s: int) -> tuple[End, End] | None:
    """Cached, so that a sync reads each neighbour once. A trip that a replay has lengthened has another duration."""
    return _stored_ends(store, trip_id)
