"""Recorded drives, through the pipeline and into the store."""

import secrets
from functools import reduce
from typing import NamedTuple

from msgspec.structs import asdict, replace

from edge.core.readings import length, to_matrix
from edge.core.settings import strictest
from edge.core.trip import Profile, Setup, Trip
from edge.core.vehicle import Specs, resolve_vehicle
from edge.inference.runtime import Models
from edge.logs.identity import NEWS_S, Recorded, coached_when_joined, content_id, exported_id, fit_in, ids_of
from edge.logs.log import Drive
from edge.signals import cuts, derive, fuel_type, powertrain
from edge.store import outbox
from edge.store.store import Store
from edge.trips import fills, journal, road_memory
from edge.trips.summary import learn, seeded

# Of the trips that another version stored. More would hold up the replay, and the next one goes on.
LEARNT_AT_ONCE = 100


class Replayed(NamedTuple):
    trips: list[tuple[Trip, bool]]
    """Each drive's trip, in time order, and whether it is new."""
    erased: int
    """How many drives were left out because they have been erased."""


class Options(NamedTuple):
    settings: Specs
    boot: str
    monotonic_s: float
    """With `boot`, the moment of the replay. It tells the trainer which erasures came later."""
    restore_erased: bool = False
    silent: bool = False


def store_drives(store: Store, models: Models, drives: list[Drive], options: Options) -> Replayed:
    added, erased = [], 0
    road_memory.catch_up(store, LEARNT_AT_ONCE)
    for drive in sorted(drives, key=lambda drive: drive.start):
        with store.transaction():
            ids = ids_of(drive)
            if not store.is_erased(ids):
                added += _add(store, drive, ids, options, models)
            elif options.restore_erased:
                store.allow_again(ids)
                # Under its old ids, the next sync would erase it again.
                anew = drive._replace(trip_id=secrets.token_hex(6))
                added += _add(store, anew, set(), options, models)
            else:
                erased += 1
    while journal.correct_one(store, models):
        pass
    fills.recalibrate(store, models)
    # A later drive may show the fuel type or powertrain of an earlier one, so trips are read back at the end.
    with store.transaction(write=False):
        found = [(store.trip(trip_id), new) for trip_id, new in added]
    return Replayed([(trip, new) for trip, new in found if trip and trip.summary], erased)


def _add(store: Store, drive: Drive, ids: set[str], options: Options, models: Models) -> list[tuple[str, bool]]:
    nearby = {trip.id: trip for trip in _nearby(store, drive)}
    recorded = [Recorded(t.id, t.start, store.readings(t.id), t.origin == "live") for t in nearby.values()]
    plan = fit_in(drive, [trip for trip in recorded if length(trip.readings)])
    for pruned in (nearby[trip.id] for trip in recorded if not length(trip.readings)):
        if _is_same_drive(store, pruned, drive, ids):
            return [(pruned.id, _give_back_readings(store, pruned, drive, models))]
    if plan.same:
        store.add_aliases(plan.same, ids if not plan.adds and ids.isdisjoint([plan.same]) else ())
    if plan.same and not plan.adds:
        stored = nearby[plan.same]
        if stored.origin == "log" and drive.vehicle_id and not store.custody(stored.id).sent:
            stored = replace(stored, vehicle_id=drive.vehicle_id)
        if drive.driver not in (None, stored.driver):
            stored = replace(stored, driver=drive.driver)
            outbox.count_rename(store)
        if stored != nearby[plan.same]:
            store.save_trip(stored)
        _refresh(store, stored, options, models)
        return [(plan.same, False)]
    if not plan.replaces:
        return [(_store(store, part, None, None, options, models), True) for part in plan.adds]
    replaced, place = nearby[plan.replaces[0]], min(map(store.sequence_numbers().__getitem__, plan.replaces))
    replaced = replace(replaced, private=any(nearby[trip_id].private for trip_id in plan.replaces))
    limit = reduce(strictest, (store.custody(trip_id).positions or "full" for trip_id in plan.replaces))
    custody = replace(store.custody(replaced.id), sent=False, other_trainer=False, positions=limit)
    for trip_id in plan.replaces:
        ids = ids | set(store.ids_of(trip_id))
        store.delete_trip(trip_id)
    coached = coached_when_joined([drive.coached, *(nearby[trip_id].coached for trip_id in plan.replaces)])
    joined = _store(store, plan.adds[0]._replace(coached=coached), replaced, place, options, models)
    store.save_custody(joined, custody)
    store.add_aliases(joined, ids)
    return [(joined, True)]


def _is_same_drive(store: Store, pruned: Trip, drive: Drive, ids: set[str]) -> bool:
    """Whether a log is the drive of a trip whose readings were pruned: by its id, or by sure dates that overlap."""
    assert pruned.summary is not None
    end = min(pruned.start + pruned.summary.duration_s, drive.start + length(drive.readings))
    mostly_shared = end - max(pruned.start, drive.start) > length(drive.readings) / 2
    dates_are_sure = drive.dated and pruned.clock not in ("system", "file")
    return not ids.isdisjoint(store.ids_of(pruned.id)) or (mostly_shared and dates_are_sure)


def _give_back_readings(store: Store, pruned: Trip, drive: Drive, models: Models) -> bool:
    """Restores a trip that made way on a full card. A part of one that the trainer has is not worth its summary."""
    assert pruned.summary is not None
    sent = store.custody(pruned.id).sent
    if sent and length(drive.readings) < pruned.summary.duration_s - NEWS_S:
        return False
    trip, values = journal.derive_stored(store, replace(pruned, start=drive.start), drive.readings, models)
    store.save_trip(trip)
    store.add_readings(trip.id, 0, to_matrix(drive.readings))
    road_memory.learn(store, trip.id, drive.readings)
    store.save_derived(trip.id, values)
    outbox.count_dropped(store, 0 if sent else -1)
    return True


def _store(
    store: Store, drive: Drive, replaced: Trip | None, place: int | None, options: Options, models: Models
) -> str:
    """Stores a drive as a trip, and returns its id. What was known of the trip that it replaces carries over."""
    vehicle_id, stated = drive.vehicle_id, drive.specs
    if replaced:
        old = replaced.setup.vehicle
        vehicle_id = vehicle_id or replaced.vehicle_id
        fuel = old.fuel if old.fuel_basis in ("settings", "log") else None
        stated = replace(old.stated, fuel=fuel).updated(stated)
    moved = derive.movement(drive.readings)[2]
    by_signals = fuel_type.verdict(*fuel_type.tally(moved["diesel_vote"]))
    profile, manifest = seeded(store.profiles().get(vehicle_id, Profile()), models), models.manifest
    vehicle = resolve_vehicle(
        options.settings,
        log=stated,
        bundle=manifest.specs,
        signals=by_signals,
        remembered=profile.fuel,
        signals_powertrain=powertrain.verdict(profile.powertrain_evidence + powertrain.evidence_of(drive.readings)),
        ecu_powertrain=None if stated.powertrain else profile.powertrain,
    )
    profile = learn(profile, moved, vehicle)
    calibration = manifest.calibration | store.calibrations().get(vehicle_id, {}) | drive.calibration
    exported = exported_id(drive)
    # The driver of another app's log saw nothing of this coach. An export says for itself.
    coached = drive.coached if drive.trip_id else drive.coached or False
    trip = Trip(
        id=exported if exported and not store.trip(exported) else content_id(drive),
        origin="log",
        vehicle_id=vehicle_id,
        setup=Setup(vehicle, profile.gear_evidence, calibration, studied=True, silent=options.silent, coached=coached),
        start=drive.start,
        clock="log" if drive.dated else "file",
        boot=options.boot,
        monotonic_s=options.monotonic_s,
        driver=drive.driver or (replaced.driver if replaced else None),
        private=bool(replaced and replaced.private),
    )
    trip, values = journal.derive_stored(store, trip, drive.readings, models)
    store.save_trip(trip, place)
    store.add_readings(trip.id, 0, to_matrix(drive.readings))
    road_memory.learn(store, trip.id, drive.readings)
    store.save_derived(trip.id, values)
    store.save_profile(vehicle_id, profile)
    return trip.id


def _refresh(store: Store, stored: Trip, options: Options, models: Models) -> None:
    """Derives a log's trip again if the settings or models have changed. A live trip stays as it was."""
    settings, vehicle, brought = options.settings, stored.setup.vehicle, models.manifest.specs
    if vehicle.fuel_basis == "assumed" and brought.fuel:
        vehicle = replace(vehicle, fuel=brought.fuel, fuel_basis="remembered")
    gaps = {name: value for name, value in asdict(brought).items() if not getattr(vehicle, name)}
    stated = {name: value for name, value in asdict(settings).items() if value}
    if settings.powertrain:
        stated["powertrain_basis"] = "settings"
    vehicle = replace(vehicle, **gaps | stated, fuel_basis="settings" if settings.fuel else vehicle.fuel_basis)
    setup = replace(stored.setup, vehicle=vehicle, silent=options.silent)
    if stored.origin == "live" or (setup, models.id) == (stored.setup, stored.bundle):
        return
    calibration = models.manifest.calibration | stored.setup.calibration
    trip = replace(stored, setup=replace(setup, calibration=calibration))
    trip, values = journal.derive_stored(store, trip, store.readings(trip.id), models)
    store.save_trip(trip)
    store.save_derived(trip.id, values)
    if settings.fuel:
        profile = store.profiles().get(trip.vehicle_id, Profile())
        store.save_profile(trip.vehicle_id, replace(profile, fuel=settings.fuel))


def _nearby(store: Store, drive: Drive) -> list[Trip]:
    """The trips of this vehicle that are under way at some time in the drive, or that came from the same file."""
    own, end = [content_id(drive), exported_id(drive)], drive.start + length(drive.readings)
    return [
        trip
        for trip in store.trips_starting(drive.start - cuts.MAX_TRIP_S, end, or_ids=own)
        if trip.id in own
        or (
            (trip.summary is None or trip.start + trip.summary.duration_s > drive.start)
            and (trip.vehicle_id == drive.vehicle_id or not trip.vehicle_id or not drive.vehicle_id)
        )
    ]
