"""Drives into the archive. Samples are on disk before their row is committed, so a kill loses and doubles nothing."""

from typing import NamedTuple

import numpy as np

from edge.core.errors import LostTripError, UnreadableTripError
from edge.core.files import write_whole
from edge.core.readings import Columns, length, without_positions
from edge.core.trip import Summary
from edge.logs import identity
from edge.logs.identity import Plan, Recorded, coached_when_joined, content_id, exported_id, fingerprint, fit_in
from edge.logs.log import Drive
from edge.signals import derive, fuel_type, powertrain
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.samples import read_samples, to_parquet
from trainer.archive.summaries import save_summaries
from trainer.archive.trips import (
    TripRow,
    add_aliases,
    add_trip,
    delete_trip,
    ids_of,
    set_coached,
    set_driver,
    trips_near,
    trips_with_id,
)


class Packed(NamedTuple):
    """A drive as it will be stored. Making one is most of the work, and needs no catalogue."""

    drive: Drive
    """Without its readings, which are in `samples`."""
    row: TripRow
    samples: bytes
    summary: Summary | None
    ids: set[str]
    """Each id by which a stored or erased record of this drive may be known."""
    basis: str = ""
    """What the summary rests on."""


def pack(
    drive: Drive, samples: bytes = b"", values: Columns | None = None, summary: Summary | None = None, basis: str = ""
) -> Packed:
    """What the caller has of the drive already is not worked out again."""
    row = trip_row(drive, values)
    ids = identity.ids_of(drive, row.id)
    return Packed(drive._replace(readings={}), row, samples or to_parquet(drive.readings), summary, ids, basis)


def trip_row(drive: Drive, values: Columns | None = None) -> TripRow:
    moved = values or derive.movement(drive.readings)[2]
    km = round(float((moved["driven_m"] + moved["bridged_m"]).sum()) / 1000, 3)
    facts = drive.specs, drive.calibration, *fuel_type.tally(moved["diesel_vote"]), drive.driver, drive.dated
    row = TripRow(content_id(drive), drive.start, length(moved), km, *facts, powertrain.evidence_of(drive.readings))
    return row._replace(coached=drive.coached, odometer_km=_last_odometer(drive.readings))


def _last_odometer(readings: Columns) -> float | None:
    read = readings.get("odometer_km", np.empty(0))
    read = read[~np.isnan(read)]
    return float(read[-1]) if len(read) else None


def add_packed(catalogue: Catalogue, vehicle: VehicleRow, packed: Packed) -> list[TripRow]:
    """Stores a drive inside the caller's transaction, and gives the new trips."""
    if nearby := trips_near(catalogue, vehicle, packed.row, exported_id(packed.drive)):
        drive = packed.drive._replace(readings=read_samples(packed.samples))
        return _fit_in(catalogue, vehicle, drive, packed.ids, nearby)
    return [_store(catalogue, vehicle, packed)]


def add_recording(catalogue: Catalogue, vehicle: VehicleRow, drive: Drive, trimmed: bool = False) -> None:
    """Stores a unit's trip, inside the caller's transaction. It is joined with others only if its time is trusted."""
    path = catalogue.samples_path(vehicle, drive.trip_id or "")
    if not (known := trips_with_id(catalogue, vehicle, drive.trip_id)):
        # Left by a kill before its commit, or by a restore of the catalogue alone.
        path.unlink(missing_ok=True)
        packed = pack(drive)
        packed = packed._replace(row=packed.row._replace(trimmed=trimmed))
        if drive.dated:
            add_packed(catalogue, vehicle, packed)
        else:
            _store(catalogue, vehicle, packed)
        return
    try:
        read_samples(path)
    except LostTripError:
        _write_again(catalogue, vehicle, known[0], drive)


def _write_again(catalogue: Catalogue, vehicle: VehicleRow, trip: TripRow, drive: Drive) -> None:
    """Replaces a trip's lost samples."""
    readings = without_positions(drive.readings) if trip.must_stay_unplaced else drive.readings
    write_whole(catalogue.samples_path(vehicle, trip.id), to_parquet(readings))


def _without_giving_positions(plan: Plan, stored: list[Recorded]) -> Plan:
    """No other record of a drive gives positions to a trip that must have none, or to the minutes around it."""
    unplaced = {trip.id for trip in stored if trip.fixed}
    if itself := unplaced.intersection(plan.replaces):
        return Plan([], [], min(itself))
    if plan.same and unplaced:
        return plan._replace(adds=[part._replace(readings=without_positions(part.readings)) for part in plan.adds])
    return plan


def _fit_in(
    catalogue: Catalogue, vehicle: VehicleRow, drive: Drive, ids: set[str], nearby: list[TripRow]
) -> list[TripRow]:
    """Joins a drive with the trips that it overlaps. An unreadable one gives way only to its own log, if it is lost."""
    stored, lost = [], []
    for trip in nearby:
        try:
            readings = read_samples(catalogue.samples_path(vehicle, trip.id))
            stored.append(Recorded(trip.id, trip.start, readings, fixed=trip.must_stay_unplaced))
        except UnreadableTripError as error:
            if not isinstance(error, LostTripError) or ids.isdisjoint(ids_of(catalogue, vehicle, trip.id)):
                raise UnreadableTripError(
                    f"it overlaps trip {trip.id}, and cannot be compared with it. {error}"
                ) from error
            if trip.must_stay_unplaced:
                _write_again(catalogue, vehicle, trip, drive)
                return []
            lost.append(trip.id)
    plan = _without_giving_positions(fit_in(drive, stored), stored)
    if plan.same and drive.driver:
        set_driver(catalogue, vehicle, [plan.same], drive.driver)
    driver = drive.driver or next((trip.driver for trip in nearby if trip.id in (*plan.replaces, *lost)), None)
    joining = (trip.coached for trip in nearby if trip.id in (plan.same, *plan.replaces, *lost))
    coached = coached_when_joined([drive.coached, *joining])
    if plan.same:
        set_coached(catalogue, vehicle, plan.same, coached)
    for trip_id in (*plan.replaces, *lost):
        delete_trip(catalogue, vehicle, trip_id)
    added = [_store(catalogue, vehicle, pack(part._replace(driver=driver, coached=coached))) for part in plan.adds]
    gone = {*plan.replaces, *lost} - {trip.id for trip in added}
    if joined := plan.same or (added[0].id if plan.replaces or lost else None):
        parts = (fingerprint(trip.start, trip.readings) for trip in stored if trip.id in gone)
        add_aliases(catalogue, vehicle, {*gone, *parts, *ids} - {joined, *(trip.id for trip in added)}, joined)
    catalogue.remove_after_commit(catalogue.samples_path(vehicle, trip_id) for trip_id in gone)
    return added


def _store(catalogue: Catalogue, vehicle: VehicleRow, packed: Packed) -> TripRow:
    trip, exported = packed.row, exported_id(packed.drive)
    # A file of that name may be a trip that this one replaces, and must outlive a kill before the commit.
    if exported and not catalogue.samples_path(vehicle, exported).exists():
        trip = trip._replace(id=exported)
    add_trip(catalogue, vehicle, trip)
    catalogue.write_before_commit(catalogue.samples_path(vehicle, trip.id), packed.samples)
    if packed.summary:
        save_summaries(catalogue, vehicle, packed.basis, {trip.id: packed.summary})
    return trip
