"""Closing stored trips, and correcting them when more is known."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from edge.core.parking import STOPPING_KMH
from edge.core.readings import Columns, take
from edge.core.trip import MOVED_KM, Profile, Trip
from edge.core.vehicle import Specs, resolve_vehicle
from edge.inference.runtime import Models
from edge.roads.known import NO_ROADS, KnownRoads
from edge.signals import cuts, powertrain
from edge.store import private_trips
from edge.store.folder import with_store
from edge.store.installed_bundles import InstalledBundles
from edge.store.store import Store
from edge.trips import pipeline, road_memory
from edge.trips.summary import learn, seeded, summarise

T = TypeVar("T")


def derive(trip: Trip, readings: Columns, models: Models, roads: KnownRoads = NO_ROADS) -> tuple[Trip, Columns]:
    """The trip with its summary, and its values."""
    values = pipeline.whole_trip(readings, trip.setup, models, roads)
    return replace(trip, bundle=models.id, summary=summarise(values, trip.setup.vehicle, models)), values


def derive_stored(store: Store, trip: Trip, readings: Columns, models: Models) -> tuple[Trip, Columns]:
    """`derive`, on the roads as they were known before the trip. Call it inside a transaction."""
    return derive(trip, readings, models, road_memory.known_to(store, trip, readings, models))


def as_if_closed(
    trip: Trip, readings: Columns, models: Models, roads: KnownRoads = NO_ROADS
) -> tuple[Trip, Columns] | None:
    """An open trip without its closing wait. None if it was never really a trip."""
    driven = take(readings, slice(cuts.without_wait(readings)))
    return derive(trip, driven, models, roads) if cuts.worth_keeping(driven) else None


def close_one(store: Store, models: Models, under_way: str | None = None, up_to: int = 2**62) -> bool:
    """Closes the oldest open trip, whether the driver or a power cut ended it. False if there is none."""
    with store.transaction():
        if (found := store.oldest_open_trip(under_way, up_to)) is None:
            return False
        readings = store.readings(found.id)
        closed = as_if_closed(found, readings, models, road_memory.known_to(store, found, readings, models))
        if found.private and _goes_on(closed):
            private_trips.pass_on(store, found.id)
        if closed is None:
            store.delete_trip(found.id)
            return True
        trip, values = closed
        store.trim_readings(trip.id, len(values["rpm"]))
        store.save_trip(trip)
        store.save_derived(trip.id, values)
        road_memory.learn(store, trip.id, take(readings, slice(len(values["rpm"]))))
        profile = seeded(store.profiles().get(trip.vehicle_id, Profile()), models)
        store.save_profile(trip.vehicle_id, learn(profile, values, trip.setup.vehicle))
    return True


def _goes_on(closed: tuple[Trip, Columns] | None) -> bool:
    """Whether the next trip is really this one: the vehicle has not set off yet, or the power failed on the move."""
    if closed is None:
        return True
    return bool(closed[1]["trip_km"][-1] < MOVED_KM or closed[1]["speed_kmh"][-1] > STOPPING_KMH)


def correct_one(store: Store, models: Models) -> bool:
    """Redoes one trip whose fuel or powertrain was a guess, now that more is known of its vehicle."""
    with store.transaction():
        for vehicle_id, profile in store.profiles().items():
            if _correct_powertrain(store, vehicle_id, profile, models):
                return True
            if profile.fuel and (found := store.newest_with_assumed_fuel(vehicle_id)):
                vehicle = replace(found.setup.vehicle, fuel=profile.fuel, fuel_basis="remembered")
                trip = replace(found, setup=replace(found.setup, vehicle=vehicle))
                # Where the guess was right, the trip keeps the values of the models that ran it.
                if profile.fuel != found.setup.vehicle.fuel:
                    trip, values = derive_stored(store, trip, store.readings(trip.id), models)
                    store.save_derived(trip.id, values)
                store.save_trip(trip)
                return True
    return False


def _correct_powertrain(store: Store, vehicle_id: str, profile: Profile, models: Models) -> bool:
    known = resolve_vehicle(
        Specs(),
        bundle=models.manifest.specs,
        signals_powertrain=powertrain.verdict(profile.powertrain_evidence),
        ecu_powertrain=profile.powertrain,
    )
    if known.powertrain_basis == "assumed" or known.powertrain == profile.trips_agree_on:
        return False
    if (found := store.newest_with_other_powertrain(vehicle_id, known.powertrain)) is None:
        store.save_profile(vehicle_id, replace(profile, trips_agree_on=known.powertrain))
        return False
    vehicle = replace(found.setup.vehicle, powertrain=known.powertrain, powertrain_basis=known.powertrain_basis)
    trip = replace(found, setup=replace(found.setup, vehicle=vehicle))
    trip, values = derive_stored(store, trip, store.readings(trip.id), models)
    store.save_trip(trip)
    store.save_derived(trip.id, values)
    return True


def current(store: Store, trip: Trip, models: Models) -> tuple[Trip, Columns] | None:
    """A trip with its readings and values. An open one is derived here, and left open. None for a pruned one."""
    with store.transaction(write=False):
        readings, shown = store.readings(trip.id), store.derived(trip.id)
        if trip.summary and shown and len(readings["rpm"]):
            return trip, readings | shown
        roads = road_memory.known_to(store, trip, readings, models)
    if trip.summary is None or not len(readings["rpm"]):
        return as_if_closed(trip, readings, models, roads)
    return derive(trip, readings, models, roads)


def all_values(store: Store, trip: Trip, models: Models) -> Columns | None:
    with store.transaction(write=False):
        readings = store.readings(trip.id)
        roads = road_memory.known_to(store, trip, readings, models)
    return pipeline.whole_trip(readings, trip.setup, models, roads) if len(readings["rpm"]) else None


def listing(store: Store, models: Models) -> list[tuple[Trip, bool]]:
    """Every trip with its summary, and whether it is still open."""
    with store.transaction(write=False):
        trips = store.trips()
    listed = []
    for trip in trips:
        if trip.summary:
            listed.append((trip, False))
        elif found := current(store, trip, models):
            listed.append((found[0], True))
    return listed


def fuel_price(store: Store) -> float | None:
    """The price of a litre, from the newest fill that has one."""
    with store.transaction(write=False):
        return next((fill.price for fill in reversed(store.fills()) if fill.price), None)


def sound_trips(store: Store, trip_id: str | None, placed: bool) -> list[Trip]:
    """All trips or one, after reading through their samples. `placed` keeps those with a position."""
    with store.transaction(write=False):
        trips = store.trips() if trip_id is None else list(filter(None, [store.trip(trip_id.strip().lower())]))
        for trip in trips:
            store.derived(trip.id)
        return [trip for trip in trips if (store.count_positions(trip.id) and not trip.private) or not placed]


def with_models(folder: Path, job: Callable[[Store, Models], T]) -> T:
    """`with_store`, on the active bundle."""
    return InstalledBundles(folder).run(lambda models: with_store(folder, lambda store: job(store, models)))
