"""Recorded drives, through the pipeline and into the store."""

from msgspec.structs import asdict, replace

from edge import fills, journal
from edge.inference.runtime import Models
from edge.logs.identity import Recorded, content_id, exported_id, fit_in
from edge.logs.log import Drive
from edge.pipeline import Setup
from edge.readings import length, to_matrix
from edge.signals import cuts, derive, fuel_type
from edge.store.store import Store
from edge.trip import Profile, Trip, learn, seeded
from edge.vehicle import Specs, resolve_vehicle


def store_drives(store: Store, drives: list[Drive], settings: Specs, models: Models) -> list[tuple[Trip, bool]]:
    """Each drive's trip, in time order, and whether it is new."""
    # A later drive may show the fuel type of an earlier one, so trips are read back at the end.
    added = [
        found
        for drive in sorted(drives, key=lambda drive: drive.start)
        for found in _add(store, drive, settings, models)
    ]
    while journal.correct_one(store, models):
        pass
    fills.recalibrate(store, models)
    with store.transaction(write=False):
        found = [(store.trip(trip_id), new) for trip_id, new in added]
    return [(trip, new) for trip, new in found if trip and trip.summary]


def _add(store: Store, drive: Drive, settings: Specs, models: Models) -> list[tuple[str, bool]]:
    with store.transaction():
        nearby = {trip.id: trip for trip in _nearby(store, drive)}
        recorded = [Recorded(t.id, t.start, store.readings(t.id), t.origin == "live") for t in nearby.values()]
        # A trip that was pruned to its summary is left as it is.
        if pruned := next((trip.id for trip in recorded if not length(trip.readings)), None):
            return [(pruned, False)]
        plan = fit_in(drive, recorded)
        if plan.same and not plan.adds:
            stored = replace(nearby[plan.same], driver=drive.driver or nearby[plan.same].driver)
            if drive.driver:
                store.save_trip(stored)
            _refresh(store, stored, settings, models)
            return [(plan.same, False)]
        place = min(map(store.sequence_numbers().__getitem__, plan.replaces)) if plan.replaces else None
        for trip_id in plan.replaces:
            store.delete_trip(trip_id)
        replaced = next(map(nearby.get, plan.replaces), None)
        return [(_store(store, part, replaced, place, settings, models), True) for part in plan.adds]


def _store(
    store: Store, drive: Drive, replaced: Trip | None, place: int | None, settings: Specs, models: Models
) -> str:
    """What was known of a trip that this one replaces carries over to it."""
    vehicle_id, stated = drive.vehicle_id, drive.specs
    if replaced:
        old = replaced.setup.vehicle
        vehicle_id = vehicle_id or replaced.vehicle_id
        fuel = old.fuel if old.fuel_basis in ("settings", "log") else None
        stated = Specs(fuel, old.gearbox, old.mass_kg, old.displacement_l).updated(stated)
    moved = derive.movement(drive.readings)[2]
    by_signals = fuel_type.verdict(*fuel_type.tally(moved["diesel_vote"]))
    profile, manifest = seeded(store.profiles().get(vehicle_id, Profile()), models), models.manifest
    vehicle = resolve_vehicle(settings, log=stated, bundle=manifest.specs, signals=by_signals, remembered=profile.fuel)
    profile = learn(profile, moved, vehicle)
    calibration = manifest.calibration | store.calibrations().get(vehicle_id, {}) | drive.calibration
    exported = exported_id(drive)
    trip = Trip(
        id=exported if exported and not store.trip(exported) else content_id(drive),
        origin="log",
        vehicle_id=vehicle_id,
        setup=Setup(vehicle, profile.gear_evidence, calibration, studied=True),
        start=drive.start,
        clock="log" if drive.dated else "file",
        driver=drive.driver or (replaced.driver if replaced else None),
    )
    trip, values = journal.derive(trip, drive.readings, models)
    store.save_trip(trip, place)
    store.add_readings(trip.id, 0, to_matrix(drive.readings))
    store.save_derived(trip.id, values)
    store.save_profile(vehicle_id, profile)
    return trip.id


def _refresh(store: Store, stored: Trip, settings: Specs, models: Models) -> None:
    """A log's trip takes up the settings and models of its latest replay. A live trip stays as it was."""
    vehicle, brought = stored.setup.vehicle, models.manifest.specs
    if vehicle.fuel_basis == "assumed" and brought.fuel:
        vehicle = replace(vehicle, fuel=brought.fuel, fuel_basis="remembered")
    gaps = {name: value for name, value in asdict(brought).items() if not getattr(vehicle, name)}
    stated = {name: value for name, value in asdict(settings).items() if value}
    vehicle = replace(vehicle, **gaps | stated, fuel_basis="settings" if settings.fuel else vehicle.fuel_basis)
    if stored.origin == "live" or (vehicle, models.id) == (stored.setup.vehicle, stored.bundle):
        return
    calibration = models.manifest.calibration | stored.setup.calibration
    trip = replace(stored, setup=replace(stored.setup, vehicle=vehicle, calibration=calibration))
    trip, values = journal.derive(trip, store.readings(trip.id), models)
    store.save_trip(trip)
    store.save_derived(trip.id, values)
    if settings.fuel:
        profile = store.profiles().get(trip.vehicle_id, Profile())
        store.save_profile(trip.vehicle_id, replace(profile, fuel=settings.fuel))


def _nearby(store: Store, drive: Drive) -> list[Trip]:
    """The trips of this vehicle that are under way at some time in the drive, or that came from the same file."""
    own_id, end = content_id(drive), drive.start + length(drive.readings)
    return [
        trip
        for trip in store.trips("id = ? OR start BETWEEN ? AND ?", [own_id, drive.start - cuts.MAX_TRIP_S, end])
        if trip.id == own_id
        or (
            (trip.summary is None or trip.start + trip.summary.duration_s > drive.start)
            and (trip.vehicle_id == drive.vehicle_id or not trip.vehicle_id or not drive.vehicle_id)
        )
    ]
