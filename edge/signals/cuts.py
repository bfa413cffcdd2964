"""Where trips start and end."""

from typing import NamedTuple

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.parking import PARKED_AFTER_S, STOPPING_KMH
from edge.core.readings import Array, Columns, Mask
from edge.core.series import each, fmin, missing, series_like
from edge.signals.track import moves_m

# When the car itself stops answering at a standstill, the key is off.
KEY_OFF_AFTER_S = 12
# Keeps a unit's memory bounded if the engine is never stopped.
MAX_TRIP_S = 24 * 3600
MIN_TRIP_S = 3
# A parked receiver's wander stays below this.
GPS_MOVING_KMH = 6.0
# A fix that is lost above this speed went into a tunnel, not a garage. The trip waits this long for the next.
TUNNEL_KMH, MAX_BLIND_S = 25.0, 3600
# A gap was driven if the straight line across it needs this share of the last speed, and no impossible speed.
KEPT_UP, MAX_MEAN_KMH = 0.3, 200.0
_SILENCE_MEANS_NOTHING = -1

Place = tuple[float, float]


class CutState(NamedTuple):
    trip_s: int = 0
    """Seconds of the trip so far; 0 between trips."""
    quiet_s: int = 0
    silent_s: int = 0
    last_kmh: float = 0.0
    place: Place = (np.nan, np.nan)
    """The position in the newest second."""
    lost_at: Place | None = None
    """Where all readings stopped at speed, as in a tunnel. None again once a reading comes."""


def active(readings: Columns) -> Mask:
    """The seconds in which the engine runs or the vehicle moves."""
    return _active_by_obd(readings) | (readings["gps_speed_kmh"] >= GPS_MOVING_KMH)


def step(state: CutState, readings: Columns) -> tuple[CutState, Columns]:
    """Counts `trip_s`: from 1 within a trip, including the wait that shows it has ended, and 0 between trips."""
    trip_s, quiet_s, silent_s, last_kmh, place, lost_at = state
    speeds = _lower_speed(readings)
    # Element 0 is the second before the chunk.
    lat, lon = [place[0], *each(readings["lat"])], [place[1], *each(readings["lon"])]
    no_readings = each(missing(speeds) & missing(readings["lat"]) & missing(readings["rpm"]))
    counts: list[int] = []
    seconds = zip(each(active(readings)), each(readings["ecu_silent"] == 1), each(speeds), strict=True)
    for row, (is_active, silent, speed) in enumerate(seconds):
        if lost_at and not no_readings[row]:
            left, lost_at = lost_at, None
            if quiet_s >= PARKED_AFTER_S:
                if not _drove_on(left, (lat[row + 1], lon[row + 1]), quiet_s + 1, last_kmh):
                    trip_s = quiet_s = 0
                    counts.append(0)
                    continue
                quiet_s = 0
        last_kmh = speed if speed == speed else last_kmh
        if is_active and not silent and trip_s < MAX_TRIP_S:
            trip_s, quiet_s, silent_s = trip_s + 1, 0, 0
            counts.append(trip_s)
            continue
        quiet_s = 0 if is_active else quiet_s + 1
        if quiet_s == 1 and last_kmh >= TUNNEL_KMH and no_readings[row] and not np.isnan(lat[row]):
            lost_at = lat[row], lon[row]
        if not silent:
            silent_s = 0
        elif silent_s == _SILENCE_MEANS_NOTHING or (is_active and silent_s > 3):
            # The vehicle drives on while the ECU is silent, so silence no longer means that the key is off.
            silent_s = _SILENCE_MEANS_NOTHING
        else:
            silent_s += 1
        key_off = min(silent_s, quiet_s) >= KEY_OFF_AFTER_S and last_kmh < STOPPING_KMH
        wait_s = MAX_BLIND_S if lost_at and silent_s <= 0 else PARKED_AFTER_S
        if key_off or quiet_s >= wait_s or trip_s >= MAX_TRIP_S:
            trip_s, lost_at = 0, None
        elif trip_s or is_active:
            trip_s += 1
        counts.append(trip_s)
    state = CutState(trip_s, quiet_s, silent_s, last_kmh, (lat[-1], lon[-1]), lost_at)
    return state, {"trip_s": series_like(speeds, counts)}


def _active_by_obd(readings: Columns) -> Mask:
    return (readings["rpm"] > 300) | (readings["obd_speed_kmh"] > 0)


def _lower_speed(readings: Columns) -> Array:
    return fmin(readings["obd_speed_kmh"], readings["gps_speed_kmh"])


def _drove_on(left: Place, found: Place, seconds: int, last_kmh: float) -> bool:
    lat, lon = np.array((left, found)).T
    mean_kmh = np.hypot(*moves_m(lat, lon))[0] / seconds * KMH_PER_MS
    return bool(max(STOPPING_KMH, KEPT_UP * last_kmh) <= mean_kmh <= MAX_MEAN_KMH)


def without_wait(readings: Columns) -> int:
    """The trip's length without the wait at its end: up to the last active second and the one in which it stopped."""
    rows = np.flatnonzero(active(readings))
    if not len(rows):
        return 0
    after = rows[-1] + 1
    speeds = _lower_speed(readings)
    return int(after + (after < len(speeds) and not np.isnan(speeds[after])))


def worth_keeping(readings: Columns) -> bool:
    """Whether this is a real trip, and not a stray reading or a parked receiver's drift."""
    if _active_by_obd(readings).sum() >= MIN_TRIP_S:
        return True
    return bool((readings["gps_speed_kmh"] > STOPPING_KMH).sum() >= MIN_TRIP_S)
