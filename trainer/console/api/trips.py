"""Trips, and one trip's samples and events."""

from typing import Annotated

import msgspec
from fastapi import Query

from edge.coach.words import reason
from edge.core.errors import SoftpedalError
from edge.core.measures import METRIC, iso_time
from edge.core.readings import length
from edge.core.trip import Event
from edge.trips import debrief
from edge.trips.debrief import Loss
from edge.trips.energy import trip_bill
from edge.trips.export import sample_columns
from trainer.archive import rollups
from trainer.archive.rollups import Listed, Scope
from trainer.archive.trips import spelling_of
from trainer.console.api.routing import LIMIT, During, Limit, Offset, Open, Page, Routes, next_offset, page_of, paged
from trainer.console.api.totals import rounded
from trainer.console.pages.trip import load_trip
from trainer.console.trip_events import ranked

routes = Routes("Trips")
SAMPLES, MAX_SAMPLES = 3600, 20_000


class ListedTrip(msgspec.Struct):
    """`dated` is false where the date is a guess. A trip that is not graded yet has null figures."""

    vehicle_key: int
    vehicle: str
    id: str
    start: str
    dated: bool
    driver: str | None
    private: bool
    duration_s: int
    distance_km: float
    fuel_l: float | None
    fuel_estimated: bool
    battery_kwh: float | None
    grade: int | None
    harsh_events: int | None


class HabitLoss(msgspec.Struct):
    habit: str
    lost_l: float | None
    lost_kwh: float | None
    cost: float | None
    co2_kg: float | None


class TripInFull(ListedTrip):
    """`coached` is null where that is not known."""

    coached: bool | None
    powertrain: str
    fuel_source: str | None
    idle_s: int
    cost: float | None
    co2_kg: float | None
    grade_axes: dict[str, float]
    losses: list[HabitLoss]
    tip: str | None


class TripEvent(msgspec.Struct):
    """Rank 1 is the worst. An emergency stop has no rank, and is not counted as harsh."""

    rank: int | None
    time: str
    kind: str
    reason: str
    severity: float
    duration_s: int
    speed_kmh: float
    limit_kmh: float | None
    lat: float | None
    lon: float | None
    road: str | None
    emergency: bool


class Samples(msgspec.Struct):
    """One list for each column that has values, with an entry a second. The columns are those of the CSV export."""

    columns: dict[str, list[float | str | None]]
    total: int
    next_offset: int | None


@routes.get("/trips")
def trips(
    view: Open,
    period: During,
    vehicle: Annotated[int | None, Query(description="A vehicle's key.")] = None,
    driver: str | None = None,
    limit: Limit = LIMIT,
    offset: Offset = 0,
) -> Page[ListedTrip]:
    """The trips of the fleet, a vehicle or a driver, newest first."""
    if vehicle is not None and driver is not None:
        raise SoftpedalError("Give a vehicle or a driver, and not both.")
    key = None if vehicle is None else view.vehicle(vehicle).key
    with view.reading():
        scope = Scope(key, driver and spelling_of(view.catalogue, driver))
        found = rollups.trips(view.catalogue, scope, limit, offset, period)
        total = rollups.count_listed(view.catalogue, scope, period)
    return page_of(list(map(_listed, found)), total, offset, period)


@routes.get("/trips/{key}/{trip_id}")
def trip(view: Open, key: int, trip_id: str) -> TripInFull:
    """One trip, with its cost and what each habit lost."""
    found, tariff = load_trip(view, key, trip_id)[0], view.words.terms.tariff
    summary = found.summary
    assert summary is not None
    bill = trip_bill(summary, tariff)
    return TripInFull(
        vehicle_key=key,
        vehicle=found.vehicle_id,
        id=found.id,
        start=iso_time(found.start),
        dated=found.clock != "system",
        driver=found.driver,
        duration_s=summary.duration_s,
        distance_km=summary.distance_km,
        fuel_l=summary.fuel_l,
        fuel_estimated=summary.fuel_estimated,
        battery_kwh=summary.battery_kwh if found.setup.vehicle.drivetrain.plugs_in else None,
        grade=summary.grade,
        harsh_events=len(summary.harsh_events),
        private=found.private,
        coached=found.coached,
        powertrain=summary.powertrain,
        fuel_source=summary.fuel_source,
        idle_s=summary.idle_s,
        cost=rounded(bill.cost),
        co2_kg=rounded(bill.co2_kg),
        grade_axes=summary.grade_axes,
        losses=list(map(habit_loss, debrief.losses(summary, tariff))),
        tip=debrief.tip(summary),
    )


@routes.get("/trips/{key}/{trip_id}/events")
def events(view: Open, key: int, trip_id: str, limit: Limit = LIMIT, offset: Offset = 0) -> Page[TripEvent]:
    """A trip's events, the worst first."""
    found = load_trip(view, key, trip_id)[0]
    assert found.summary is not None
    return paged([trip_event(found.start, event, rank) for rank, event in ranked(found.summary)], limit, offset)


@routes.get("/trips/{key}/{trip_id}/samples")
def samples(
    view: Open, key: int, trip_id: str, limit: Annotated[int, Query(ge=1, le=MAX_SAMPLES)] = SAMPLES, offset: Offset = 0
) -> Samples:
    """A trip's readings, and what was worked out from them."""
    found, values = load_trip(view, key, trip_id)
    columns, total = sample_columns(found, values, slice(offset, offset + limit)), length(values)
    return Samples(columns, total, next_offset(len(columns["time"]), total, offset))


def trip_event(start: int, event: Event, rank: int | None) -> TripEvent:
    facts = {name: getattr(event, name) for name in TripEvent.__struct_fields__ if name in Event.__struct_fields__}
    return TripEvent(rank=rank, time=iso_time(start + event.second), reason=reason(event, METRIC), **facts)


def habit_loss(loss: Loss) -> HabitLoss:
    return HabitLoss(loss.habit, *map(rounded, (loss.litres, loss.kwh, loss.cost, loss.co2_kg)))


def _listed(row: Listed) -> ListedTrip:
    return ListedTrip(
        vehicle_key=row.vehicle,
        vehicle=row.vehicle_id,
        id=row.id,
        start=iso_time(row.start),
        dated=bool(row.dated),
        driver=row.driver,
        private=bool(row.private),
        duration_s=row.duration_s,
        distance_km=row.distance_km,
        fuel_l=row.fuel_l,
        fuel_estimated=bool(row.estimated),
        battery_kwh=row.battery_kwh,
        grade=row.grade,
        harsh_events=row.events,
    )
