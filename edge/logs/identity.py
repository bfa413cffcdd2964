"""Fitting a drive in among stored trips, so that no second of driving is counted twice or lost."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edge.core.readings import CHANNELS, ENGINE_CHANNELS, GPS_CHANNELS, ORIGINAL_CHANNELS, Array, Columns, length, take
from edge.core.series import or_else
from edge.logs.log import Drive
from edge.signals import cuts

# Two records of one drive differ by no more than this on average, whichever apps made them.
SAME_DRIVE_KMH = 4.0
MIN_SHARED_S = 30
# Records of one drive start and stop a moment apart. Fewer new seconds than this do not change a stored trip.
NEWS_S = 10
# In choosing the fuller record, these channels outweigh any number of others.
_VITAL = ("obd_speed_kmh", "ecu_fuel_gs", "ecu_fuel_lph", "logged_fuel_lph", "maf_gs")


class Recorded(NamedTuple):
    id: str
    start: int
    readings: Columns
    fixed: bool = False
    """No log may change it, as when a unit recorded it."""


class Plan(NamedTuple):
    adds: list[Drive]
    replaces: list[str]
    same: str | None = None
    """A stored trip that is this drive, or part of it."""


def content_id(drive: Drive) -> str:
    """A log's trip id: the same for the same file, in any folder or time zone, and after channels are added."""
    readings = or_else(np.column_stack([drive.readings[name] for name in ORIGINAL_CHANNELS]), -1.0).astype("<f8")
    return hashlib.sha256(drive.file_digest.encode() + readings.tobytes()).hexdigest()[:12]


def exported_id(drive: Drive) -> str | None:
    return drive.trip_id if re.fullmatch(r"[0-9a-f]{12}", drive.trip_id or "") else None


def fingerprint(start: int, readings: Columns) -> str:
    """An id that is the same for one drive however its log was saved, with or without positions."""
    speeds = np.rint(or_else(_speeds(readings), -1.0)).astype("<i2")
    return hashlib.sha256(f"{start} ".encode() + speeds.tobytes()).hexdigest()[:12]


def ids_of(drive: Drive, own_id: str = "") -> set[str]:
    """Each id by which a stored or erased record of this drive may be known. `own_id` spares hashing it again."""
    return {own_id or content_id(drive), fingerprint(drive.start, drive.readings), *filter(None, [exported_id(drive)])}


def fit_in(drive: Drive, nearby: list[Recorded]) -> Plan:
    """Records of one drive are joined: a phone's track completes an adapter's log, and a whole log its parts."""
    own_id = content_id(drive)
    if itself := next((trip for trip in nearby if trip.id == own_id), None):
        redated = drive.dated and drive.start != itself.start
        # An earlier version read the same file, and dropped the columns that it had no channel for.
        richer = any(
            np.isnan(itself.readings[name]).all() and not np.isnan(drive.readings[name]).all()
            for name in CHANNELS.keys() - set(ORIGINAL_CHANNELS)
        )
        return Plan([drive], [own_id]) if redated or richer else Plan([], [], own_id)
    same = [trip for trip in nearby if _agree(drive, trip)]
    if not same:
        return Plan([drive], [])
    start = min(drive.start, *(trip.start for trip in same))
    count = max(drive.start + length(drive.readings), *(trip.start + length(trip.readings) for trip in same)) - start
    new = _placed(drive.readings, drive.start - start, count)
    old = [_placed(trip.readings, trip.start - start, count) for trip in same]
    if any(trip.fixed for trip in same):
        free = np.ones(count, bool)
        for trip in same:
            free[trip.start - start :][: length(trip.readings)] = False
        edges = np.flatnonzero(np.diff(free, prepend=False, append=False)).reshape(-1, 2).tolist()
        spans = ((start + first, take(new, slice(first, stop))) for first, stop in edges if stop - first > MIN_SHARED_S)
        parts = [
            drive._replace(start=at, readings=part, trip_id=None) for at, part in spans if cuts.worth_keeping(part)
        ]
        return Plan(parts, [], same[0].id)
    before, after = _joined(old), _joined([*old, new])
    news_s = max(int((np.isnan(before[name]) & ~np.isnan(after[name])).sum()) for name in CHANNELS)
    if len(same) == 1 and news_s <= NEWS_S:
        return Plan([], [], same[0].id)
    return Plan([drive._replace(start=start, readings=after, trip_id=None)], [trip.id for trip in same])


def coached_when_joined(records: Iterable[bool | None]) -> bool | None:
    """A drive was coached if any record of it was, as a phone's log knows nothing of the unit beside it."""
    return max((coached for coached in records if coached is not None), default=None)


def _speeds(readings: Columns) -> Array:
    return or_else(readings["obd_speed_kmh"], readings["gps_speed_kmh"])


def _agree(drive: Drive, trip: Recorded) -> bool:
    theirs, ours = _speeds(trip.readings), _speeds(drive.readings)
    enough = min(MIN_SHARED_S, len(theirs) / 2, len(ours) / 2)
    theirs, ours = theirs[max(drive.start - trip.start, 0) :], ours[max(trip.start - drive.start, 0) :]
    shared = min(len(theirs), len(ours))
    apart = np.abs(theirs[:shared] - ours[:shared])
    return shared > enough and not np.isnan(apart).all() and bool(np.nanmean(apart) <= SAME_DRIVE_KMH)


def _placed(readings: Columns, offset: int, count: int) -> Columns:
    margins = (offset, count - offset - length(readings))
    return {name: np.pad(values, margins, constant_values=np.nan) for name, values in readings.items()}


def _joined(records: list[Columns]) -> Columns:
    """For each sensor and second, the record with the most to say. Of equals, the first."""
    joined = dict(records[0])
    for record in records[1:]:
        for names in (ENGINE_CHANNELS, GPS_CHANNELS):
            theirs, ours = (
                np.sum([~np.isnan(source[name]) * (100 if name in _VITAL else 1) for name in names], axis=0)
                for source in (record, joined)
            )
            joined |= {name: np.where(theirs > ours, record[name], joined[name]) for name in names}
    return joined
