"""Deleting the positions of old trips, on no single clock's word.

Today is the earlier of this computer's clock and the newest trip that GPS dated. A trip is old only if both its own
date and its arrival here are. An operator who has seen what will go can vouch for today, and for the trips' dates.
"""

import logging
import time
from datetime import UTC, date, datetime
from itertools import compress
from pathlib import Path
from threading import Event
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.core.errors import LostTripError, SoftpedalError, UnreadableTripError
from edge.core.files import write_whole
from edge.core.measures import DAY_S, EARLIEST_S
from edge.core.readings import PLACING, without_positions
from edge.protocol.messages import decode, encode
from edge.protocol.packing import Upload
from edge.roads.passes import has_positions
from trainer.archive import positions
from trainer.archive.catalogue import Catalogue
from trainer.archive.conditions import dated_trips, placed_keys
from trainer.archive.positions import Aged, TripKey
from trainer.archive.samples import read_samples, to_parquet
from trainer.archive.trips import trips_with_id
from trainer.hub.erasure import erasing, withdraw_roads
from trainer.savings.adjusting import road_terms
from trainer.savings.trips import as_arrays, numbered
from trainer.services import conditions, needs

log = logging.getLogger(__name__)

SWEEP_EVERY_S = 3600
# So many of the newest trips are searched for one with positions.
WITNESSES = 200


class Plan(NamedTuple):
    """What a setting would delete now."""

    days: int
    clock_s: int
    today_s: int
    """The latest moment that is certainly past."""
    trips: list[Aged]
    held: list[TripKey]
    remaining: int
    unconfirmed: int
    """How many of the remaining trips are old by this computer's clock alone."""


class Deleted(NamedTuple):
    trips: int = 0
    failures: tuple[str, ...] = ()


def kept_days(catalogue: Catalogue) -> int | None:
    with catalogue.transaction(write=False):
        return positions.kept_days(catalogue)


def preview(catalogue: Catalogue, *, days: int, today: date | None = None) -> Plan:
    """Changes nothing. `today` is the operator's word for the date, and must agree with the clock."""
    clock_s = int(time.time())
    if today and abs((today - datetime.fromtimestamp(clock_s, UTC).date()).days) > 1:
        shown = datetime.fromtimestamp(clock_s, UTC).date()
        raise SoftpedalError(f"This computer's clock says {shown}, and not {today}. Correct whichever is wrong.")
    with catalogue.transaction(write=False):
        return _plan(catalogue, days, clock_s, clock_s if today else _witnessed(catalogue, clock_s), confirmed=True)


def keep_for(catalogue: Catalogue, plan: Plan) -> Deleted:
    """Turns the setting on, and deletes just what the operator has confirmed."""
    with catalogue.transaction():
        positions.save_kept_days(catalogue, plan.days)
        positions.confirm_dates(catalogue, positions.aged_trips(catalogue, plan.clock_s))
        positions.note_arrivals(catalogue, plan.clock_s)
    return _delete(catalogue, plan)


def keep_for_ever(catalogue: Catalogue) -> None:
    with catalogue.transaction():
        positions.save_kept_days(catalogue, None)


def sweep(catalogue: Catalogue) -> Deleted:
    """Deletes the positions that have grown too old, if the fleet has set a limit."""
    if (days := kept_days(catalogue)) is None or (clock_s := int(time.time())) < EARLIEST_S:
        return Deleted()
    with catalogue.transaction():
        positions.note_arrivals(catalogue, clock_s)
    with catalogue.transaction(write=False):
        plan = _plan(catalogue, days, clock_s, _witnessed(catalogue, clock_s), confirmed=False)
    return _delete(catalogue, plan)


def keep_sweeping(home: Path, stopped: Event) -> None:
    while not stopped.is_set():
        try:
            with Catalogue(home) as catalogue:
                for failure in sweep(catalogue).failures:
                    log.error("%s", failure)
        except (SoftpedalError, OSError) as error:
            log.error("%s", error)
        stopped.wait(SWEEP_EVERY_S)


def _witnessed(catalogue: Catalogue, clock_s: int) -> int:
    """The start of the newest trip with positions. A unit without GPS takes its date from this very clock."""
    for key, trip_id, start in list(positions.newest_dated(catalogue, clock_s, WITNESSES)):
        try:
            if has_positions(read_samples(catalogue.samples_path(catalogue.vehicle_by_key(key), trip_id))):
                return start
        except UnreadableTripError:
            continue
    return 0


def _plan(catalogue: Catalogue, days: int, clock_s: int, today_s: int, confirmed: bool) -> Plan:
    def is_old(end: int, arrived: int | None, now_s: int) -> bool:
        # Whole days, as each deletion rewrites the catalogue and makes the road memory afresh.
        cutoff = (now_s // DAY_S - days) * DAY_S
        return arrived is not None and arrived < cutoff and (end < cutoff or end > clock_s + DAY_S)

    def old_trips(now_s: int) -> list[Aged]:
        return [one for one in trips if is_old(one.end, (confirmed and one.believed_end) or one.arrived, now_s)]

    trips = positions.aged_trips(catalogue, clock_s)
    held = []
    for key, arrived, data in positions.held_with_positions(catalogue):
        upload = decode(data, Upload)
        end = upload.start + upload.seconds
        believed = upload.clock in ("gps", "log") and clock_s - positions.OLDEST_BELIEVED_S < end < clock_s
        if is_old(end, end if confirmed and believed else arrived, today_s):
            held.append(key)
    old = old_trips(today_s)
    return Plan(days, clock_s, today_s, old, held, len(trips) - len(old), len(old_trips(clock_s)) - len(old))


def _delete(catalogue: Catalogue, plan: Plan) -> Deleted:
    """It can be killed at any time, and the next sweep finishes it."""
    if plan.trips:
        _keep_figures(catalogue, [(trip.vehicle, trip.id) for trip in plan.trips])
    with catalogue.transaction(write=False):
        going = positions.going(catalogue)
    problems = {trip: _strip_samples(catalogue, trip) for trip in going}
    stripped = [trip for trip, problem in problems.items() if not problem]
    if stripped or plan.held:
        with erasing(catalogue):
            positions.finish_deleting(catalogue, stripped)
            _strip_held(catalogue, set(plan.held))
            if keys := {key for key, _ in stripped}:
                withdraw_roads(catalogue, {vehicle for vehicle in catalogue.vehicles() if vehicle.key in keys})
    catalogue.scrub()
    return Deleted(len(stripped) + len(plan.held), tuple(filter(None, problems.values())))


def _keep_figures(catalogue: Catalogue, trips: list[TripKey]) -> None:
    """Works out all that needs their positions, for the last time."""
    needs.update(catalogue)
    conditions.update(catalogue)
    with catalogue.transaction(write=False):
        rows = dated_trips(catalogue, placed_keys(catalogue))
    arrays, metered = as_arrays(rows)
    measured = arrays.only(metered)
    coached = np.array([bool(row.coached) for row in rows], bool)[metered]
    terms = road_terms(measured, numbered(2 * measured.series + coached)).tolist() if metered.any() else []
    keys = [(row.vehicle, row.id) for row in compress(rows, metered)]
    with catalogue.transaction():
        positions.begin_deleting(catalogue, trips, dict(zip(keys, terms, strict=True)))


def _strip_samples(catalogue: Catalogue, trip: TripKey) -> str | None:
    """Says what went wrong. Under the lock, so that a trip that is being erased is not written back."""
    with catalogue.transaction():
        vehicle = catalogue.vehicle_by_key(trip[0])
        path = catalogue.samples_path(vehicle, trip[1])
        try:
            if trips_with_id(catalogue, vehicle, trip[1]):
                write_whole(path, to_parquet(without_positions(read_samples(path))))
        except LostTripError:
            # Nothing can read a damaged file, and its bytes still hold positions.
            path.unlink(missing_ok=True)
        except UnreadableTripError as error:
            return f"Trip {trip[1]} of {vehicle.id} still has its positions. {error}"
    return None


def _strip_held(catalogue: Catalogue, trips: set[TripKey]) -> None:
    for trip, _, data in positions.held_with_positions(catalogue):
        if trip in trips:
            upload = decode(data, Upload)
            columns = {name: column for name, column in upload.columns.items() if name not in PLACING}
            positions.replace_held(catalogue, trip, encode(replace(upload, columns=columns)))
