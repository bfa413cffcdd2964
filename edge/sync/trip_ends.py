"""Where a recording shows that its trip began and ended, and how far off that may be."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.core.measures import KMH_PER_MS
from edge.core.parking import STOPPING_KMH
from edge.core.readings import Array, Columns, Mask
from edge.signals.track import moves_m, north_east_m

Rows = NDArray[np.intp]

# Where no speed is known, the vehicle is taken to speed up this briskly, to the trip's top speed or a town's limit.
BRISK_MS2 = 3.0
TOWN_MS = 50 / KMH_PER_MS
# Worn tyres and whole km/h make the measured distance a little short.
DISTANCE_ALLOWANCE = 1.05
# Fixes are believed once this many in a row have followed the vehicle's speed over this distance.
PROOF_FIXES, PROOF_M = 5, 40.0
MAX_FIX_GAP_S = 5
# Lag and noise let a fix outrun the distance driven by this factor and these metres. More is a correction, or a leap.
OUTRUN, NOISE_M, LEAP_M = 1.3, 8.0, 40.0
# A receiver that has just found or is losing the sky can follow the vehicle at a wrong place for this long.
SETTLING_S = 120
# The top speed of this many seconds at a recording's end stands for the speed beyond it.
PACE_S = 30


class Place(NamedTuple):
    """A spot that is at most `within_m` from this position."""

    lat: float
    lon: float
    within_m: float = 0.0

    def metres_to(self, lat: Array | float, lon: Array | float) -> Array:
        return np.hypot(*north_east_m(np.asarray(lat), np.asarray(lon), np.asarray(self.lat), np.asarray(self.lon)))


class End(NamedTuple):
    """The first or the last moment of a recording."""

    places: list[Place]
    """Where the vehicle was: one place, more if the receiver changed its mind, none if no fix can be believed."""
    outermost_fix: Place | None
    """Believed or not. A stale fix is usually an earlier parking place."""
    unsure_s: int
    """The seconds at this end whose fixes are not believed."""
    gps_only: bool
    speed_ms: float
    pace_ms: float
    """How fast the vehicle may have gone beyond this end, if it was on the road."""


def ends_of(readings: Columns) -> tuple[End, End]:
    lat, lon = readings["lat"], readings["lon"]
    fixes = np.flatnonzero(~np.isnan(lat))
    # A receiver or an app repeats its last position when it has no new one.
    fixes = fixes[(np.diff(lat[fixes], prepend=np.inf) != 0) | (np.diff(lon[fixes], prepend=np.inf) != 0)]
    moves = np.hypot(*moves_m(lat[fixes], lon[fixes])) if len(fixes) > 1 else np.empty(0)
    obd, gps = _speeds_ms(readings, fixes, moves)
    return (
        _start(lat, lon, obd, gps, fixes, moves),
        _start(lat[::-1], lon[::-1], obd[::-1], gps[::-1], len(lat) - 1 - fixes[::-1], moves[::-1]),
    )


def _speeds_ms(readings: Columns, fixes: Rows, moves: Array) -> tuple[Array, Array]:
    """The vehicle's speed and the receiver's, missing where they would understate the distance."""
    obd, gps = readings["obd_speed_kmh"] / KMH_PER_MS, readings["gps_speed_kmh"] / KMH_PER_MS
    placed = ~np.isnan(readings["lat"])
    repeated = placed.copy()
    repeated[fixes] = False
    # Nothing stops dead within a second, so a position that freezes at speed is a lost fix.
    fast = np.fmax(gps, np.append(np.nan, gps[:-1])) > STOPPING_KMH / KMH_PER_MS
    frozen = repeated & fast[latest_marked(~repeated)]
    gps = np.where(frozen | (~placed & (gps == 0)), np.nan, gps)

    by_fixes, by_obd = moves / np.diff(fixes), obd[fixes[1:]]
    compared = (by_fixes > STOPPING_KMH / KMH_PER_MS) & ~np.isnan(by_obd)
    if compared.sum() >= PROOF_FIXES:
        # A dead sensor reads zero, and one in mph reads too little.
        share = float(np.median(by_obd[compared] / by_fixes[compared]))
        obd = obd / min(share, 1.0) if share > 0.3 else obd * np.nan
    return obd, gps


def _start(lat: Array, lon: Array, obd: Array, gps: Array, fixes: Rows, moves: Array) -> End:
    """The trip's start. Given everything backwards, its end."""
    speed = np.fmax(obd, gps)
    filled = _filled(speed)
    along = filled.cumsum()[fixes]
    driven = np.diff(along)
    excess = moves - OUTRUN * driven
    proven = _proven(along, moves, faulty=(excess > NOISE_M) | (np.diff(fixes) > MAX_FIX_GAP_S) & (driven > NOISE_M))
    believed = proven[:1].tolist()

    def place(fix: int, within_m: float = 0.0) -> Place:
        return Place(float(lat[fixes[fix]]), float(lon[fixes[fix]]), within_m)

    if believed:
        leaps = np.flatnonzero((excess > LEAP_M) & (fixes[:-1] < fixes[believed[0]] + SETTLING_S)) + 1
        # While the receiver had the wrong place, it may have had the wrong speed.
        if wrong_s := fixes[leaps[leaps <= believed[0]]].max(initial=0):
            filled = _filled(np.append(obd[: wrong_s + 1], speed[wrong_s + 1 :]))
        resumed = believed[0]
        for leap in leaps[leaps <= proven[-1]].tolist():
            if leap > resumed:
                before, resumed = leap - 1, int(proven[np.searchsorted(proven, leap)])
                apart_m = place(before).metres_to(*place(resumed)[:2])
                came_back = apart_m <= OUTRUN * (along[resumed] - along[before]) + NOISE_M
                if not came_back or fixes[resumed] - fixes[before] > MAX_FIX_GAP_S:
                    believed.append(resumed)
    return End(
        places=[place(fix, DISTANCE_ALLOWANCE * float(filled[: fixes[fix]].sum())) for fix in believed],
        outermost_fix=place(0) if len(fixes) else None,
        unsure_s=int(fixes[believed[-1]]) if believed else len(lat),
        gps_only=bool(np.isnan(obd[:MAX_FIX_GAP_S]).all()),
        # A zero right beside a high speed is a lost reading, and no standstill.
        speed_ms=max(ms - BRISK_MS2 * second for second, ms in enumerate(filled[:3].tolist())),
        pace_ms=float(filled[:PACE_S].max(initial=TOWN_MS)),
    )


def _proven(along: Array, moves: Array, faulty: Mask) -> Rows:
    """The fixes from which the track goes on without a fault, and about as far as the vehicle does."""
    first = np.arange(len(along))
    last = np.maximum(np.searchsorted(along, along + PROOF_M), first + PROOF_FIXES)
    first, last = first[last < len(along)], last[last < len(along)]
    faults, track = (np.append(0, steps.cumsum()) for steps in (faulty, moves))
    sound = (faults[last] == faults[first]) & (track[last] - track[first] > 0.5 * (along[last] - along[first]))
    proven: Rows = first[sound]
    return proven


def _filled(speed: Array) -> Array:
    """Each missing speed as the highest that is likely between the known ones on either side."""
    known = ~np.isnan(speed)
    if known.all():
        return speed
    rows = np.arange(len(speed))
    before, after = latest_marked(known), rows[-1] - latest_marked(known[::-1])[::-1]
    reachable = np.fmin(speed[before] + BRISK_MS2 * (rows - before), speed[after] + BRISK_MS2 * (after - rows))
    filled: Array = np.fmin(reachable, speed[known].max(initial=TOWN_MS))
    return filled


def latest_marked(marked: Mask) -> Rows:
    """For each row, the last marked one up to it, or row 0."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))
