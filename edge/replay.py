"""Recorded drives, through the pipeline and into the store."""

import hashlib
import re

import numpy as np
from msgspec.structs import asdict, replace

from edge import journal
from edge.inference.runtime import Models
from edge.logs.log import Drive
from edge.pipeline import Setup
from edge.readings import length, to_matrix
from edge.signals import cuts, derive, fuel_type
from edge.signals.history import or_else
from edge.store.store import Store
from edge.trip import Profile, Trip, learn
from edge.vehicle import Specs, resolve_vehicle

# Two records of one drive differ by no more than this on average, whichever apps made them.
SAME_DRIVE_KMH = 4.0


def store_drives(store: Store, drives: list[Drive], settings: Specs, models: Models) -> list[tuple[Trip, bool]]:
    """Each drive's trip, in time order, and whether it is new."""
    # A later drive may show the fuel type of an earlier one, so trips are read back at the end.
    added = [_add_drive(store, drive, settings, models) for drive in sorted(drives, key=lambda drive: drive.start)]
    while journal.correct_one(store, models):
        pass
    with store.transaction(write=False):
        found = [(store.trip(trip_id), new) for trip_id, new in added]
    return [(trip, new) for trip, new in found if trip and trip.summary]


def _add_drive(store: Store, drive: Drive, settings: Specs, models: Models) -> tuple[str, bool]:
    """Stores the drive unless it is there already. A longer record of it replaces a shorter."""
    moved = derive.movement(drive.readings)[2]
    votes = moved["diesel_vote"]
    by_signals = fuel_type.verdict(int((votes > 0).sum()), int((votes < 0).sum()))
    with store.transaction():
        stored = store.trip(_content_id(drive)) or _same_drive(store, drive)
        if stored and not _outgrows(drive, stored):
            _refresh(store, stored, settings, models)
            return stored.id, False
        if stored:
            store.delete_trip(stored.id)
        profile = store.profiles().get(drive.vehicle_id, Profile())
        vehicle = resolve_vehicle(settings, log=drive.specs, signals=by_signals, remembered=profile.fuel)
        profile = learn(profile, moved, vehicle)
        exported = drive.trip_id if re.fullmatch(r"[0-9a-f]{12}", drive.trip_id or "") else None
        trip = Trip(
            id=exported if exported and not store.trip(exported) else _content_id(drive),
            origin="log",
            vehicle_id=drive.vehicle_id,
            setup=Setup(vehicle, profile.gear_evidence, studied=True),
            start=drive.start,
            clock="log" if drive.dated else "file",
        )
        trip, values = journal.derive(trip, drive.readings, models)
        store.save_trip(trip)
        store.add_readings(trip.id, 0, to_matrix(drive.readings))
        store.save_derived(trip.id, values)
        store.save_profile(trip.vehicle_id, profile)
    return trip.id, True


def _refresh(store: Store, stored: Trip, settings: Specs, models: Models) -> None:
    """A log's trip takes up the settings and models of its latest replay. A live trip stays as it was."""
    vehicle = stored.setup.vehicle
    stated = {name: value for name, value in asdict(settings).items() if value}
    vehicle = replace(vehicle, **stated, fuel_basis="settings" if settings.fuel else vehicle.fuel_basis)
    if stored.origin == "live" or (vehicle, models.id) == (stored.setup.vehicle, stored.bundle):
        return
    trip = replace(stored, setup=replace(stored.setup, vehicle=vehicle))
    trip, values = journal.derive(trip, store.readings(trip.id), models)
    store.save_trip(trip)
    store.save_derived(trip.id, values)
    if settings.fuel:
        profile = store.profiles().get(trip.vehicle_id, Profile())
        store.save_profile(trip.vehicle_id, replace(profile, fuel=settings.fuel))


def _content_id(drive: Drive) -> str:
    # A file's modification time changes when it is copied, so it is no part of the drive.
    digest = hashlib.sha256(str(drive.start if drive.dated else None).encode())
    digest.update(or_else(to_matrix(drive.readings), -1.0).astype("<f8").tobytes())
    return digest.hexdigest()[:12]


def _same_drive(store: Store, drive: Drive) -> Trip | None:
    """A stored trip that covers mostly the same seconds at the same speeds."""
    end = drive.start + length(drive.readings)
    for trip in store.trips("start BETWEEN ? AND ?", [drive.start - cuts.MAX_TRIP_S, end]):
        if trip.summary and trip.start + trip.summary.duration_s <= drive.start:
            continue
        if trip.vehicle_id and drive.vehicle_id and trip.vehicle_id != drive.vehicle_id:
            continue
        theirs, ours = (
            or_else(r["obd_speed_kmh"], r["gps_speed_kmh"]) for r in (store.readings(trip.id), drive.readings)
        )
        shorter = min(len(theirs), len(ours))
        theirs, ours = theirs[max(drive.start - trip.start, 0) :], ours[max(trip.start - drive.start, 0) :]
        shared = min(len(theirs), len(ours))
        apart = np.abs(theirs[:shared] - ours[:shared])
        if shared > shorter / 2 and not np.isnan(apart).all() and np.nanmean(apart) <= SAME_DRIVE_KMH:
            return trip
    return None


def _outgrows(drive: Drive, stored: Trip) -> bool:
    """The drive spans the stored trip and more: its log was copied before the drive was over."""
    if stored.origin != "log" or stored.summary is None or not drive.dated:
        return False
    before = stored.start - drive.start
    after = length(drive.readings) - before - stored.summary.duration_s
    return min(before, after) >= -2 and before + after > 10
