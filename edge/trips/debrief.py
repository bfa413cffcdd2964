"""After a trip: its worst moments, what each habit cost, what to try, and how it compares."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from edge.coach.words import EVENT_TIPS, HABIT_WORDS, reason
from edge.core.measures import UNITS, Units
from edge.core.settings import Config
from edge.core.trip import Summary, Trip
from edge.inference.grid import standing
from edge.inference.runtime import Models
from edge.trips.habits import habits, label
from edge.trips.views import Parked

WORST_MOMENTS, TREND_TRIPS, HABIT_TRIPS = 3, 10, 60
# Below these a loss is within the models' error, and no habit to work on.
MIN_LITRES, MIN_SHARE = 0.005, 0.02


class Terms(NamedTuple):
    """The units, fuel price and currency in which figures are shown."""

    units: Units = UNITS["l/100km"]
    price: float | None = None
    """The price of a litre."""
    currency: str = ""


def terms_of(config: Config, newest_price: float | None = None) -> Terms:
    return Terms(UNITS[config.display.units], config.coach.fuel_price or newest_price, config.coach.currency)


class Loss(NamedTuple):
    habit: str
    litres: float
    cost: float | None
    co2_kg: float | None


class Trend(NamedTuple):
    trips: int
    usual_grade: int


def losses(summary: Summary, price: float | None) -> list[Loss]:
    co2_per_litre = summary.co2_kg / summary.fuel_l if summary.co2_kg and summary.fuel_l else None
    return [
        Loss(habit, litres, price and round(price * litres, 3), co2_per_litre and round(co2_per_litre * litres, 4))
        for habit, litres in summary.lost_l.items()
    ]


def tip(summary: Summary, trips: int = 1) -> str | None:
    """One piece of advice: on the habit that wasted most fuel, or on the commonest harsh event if that matters more."""
    kinds = Counter(event.kind for event in summary.events if not event.emergency).most_common(1)
    habit, litres = next(iter(summary.lost_l.items()), ("", 0.0))
    share = litres / (summary.fuel_l or 1)
    if kinds and share < MIN_SHARE * kinds[0][1] / trips:
        return EVENT_TIPS[kinds[0][0]]
    return HABIT_WORDS[habit].tip if share >= MIN_SHARE and litres >= MIN_LITRES else None


def usual(trips: Sequence[Trip]) -> Trend | None:
    """The grade of the newest of these, weighed by their time."""
    graded = [(t.summary.grade, t.summary.duration_s) for t in trips if t.summary and t.summary.grade is not None]
    if not (graded := graded[-TREND_TRIPS:]):
        return None
    return Trend(len(graded), mean_grade(graded))


def mean_grade(graded: list[tuple[int, int]]) -> int:
    return round(sum(grade * seconds for grade, seconds in graded) / sum(seconds for _, seconds in graded))


def trends(trips: Sequence[Trip], shared: bool) -> list[Trend | None]:
    """For each trip, the usual grade of its driver's earlier trips under the same grade version.

    Trips without a name count as one driver's only if the vehicle is not `shared` and never had a named driver.
    """
    named = {trip.vehicle_id for trip in trips if trip.driver}
    earlier: dict[tuple[str | None, ...], list[Trip]] = {}
    found: list[Trend | None] = []
    for trip in trips:
        summary = trip.summary
        unknown = not trip.driver and (shared or trip.vehicle_id in named)
        if unknown or summary is None or summary.grade is None:
            found.append(None)
            continue
        own = earlier.setdefault((summary.grade_version, trip.driver, None if trip.driver else trip.vehicle_id), [])
        found.append(usual(own[-TREND_TRIPS:]))
        own.append(trip)
    return found


def fleet_lines(trips: Sequence[Trip], models: Models) -> list[str]:
    """The vehicle's zone on the fleet's grid, by its newest trips where they are enough, and else by its record."""
    if models.grid is None or not trips:
        return []
    own = [trip.summary for trip in trips if trip.summary and trip.vehicle_id == trips[-1].vehicle_id]
    zone, lever = standing(models.grid, habits(own[-HABIT_TRIPS:]))
    levels = ", ".join(f"{level} {axis}" for level, axis in zip(zone.split("-"), ("frequency", "cost"), strict=False))
    words = "".join(filter(str.isprintable, label(lever or ""))).removesuffix(" (%)")
    return [f"Repair zone: {levels}" + (f". Lever: {words}" if words else "")]


def lines(trip: Trip, trend: Trend | None, terms: Terms) -> list[str]:
    summary, units = trip.summary, terms.units
    assert summary is not None
    notes = []
    if summary.obd_disbelieved_s:
        notes.append("GPS contradicted the OBD speed, and was used instead")
    if trend and summary.grade is not None:
        change = summary.grade - trend.usual_grade
        moved = f"{abs(change)} {'above' if change > 0 else 'below'}" if change else "level with"
        whose = f"{trip.driver}'s" if trip.driver else "the"
        notes.append(f"Grade {moved} {whose} last {f'{trend.trips} trips' if trend.trips > 1 else 'trip'}")
    if advice := tip(summary):
        notes.append(f"Try: {advice}")
    for loss in losses(summary, terms.price):
        if loss.litres / units.litres_per_unit >= MIN_LITRES:
            figures = [f"{loss.litres / units.litres_per_unit:.2f} {units.volume}"]
            figures += [f"{loss.cost:.2f} {terms.currency or 'in money'}"] if loss.cost else []
            figures += [f"{loss.co2_kg:.2f} kg CO2"] if loss.co2_kg else []
            notes.append(f"Lost to {HABIT_WORDS[loss.habit].name}: {', '.join(figures)}")
    worst = sorted(summary.events, key=lambda event: (event.emergency, -event.severity))[:WORST_MOMENTS]
    return notes + [f"Minute {event.second // 60 + 1}: {reason(event, units)}" for event in worst]


def parked(trip: Trip, title: str, notes: Sequence[str] = ()) -> Parked:
    summary = trip.summary
    assert summary is not None
    return Parked(
        title=title,
        km=summary.distance_km,
        seconds=summary.duration_s,
        litres=summary.fuel_l,
        estimate=summary.fuel_estimated,
        petrol_assumed=trip.setup.vehicle.petrol_assumed,
        co2_kg=summary.co2_kg,
        idle_s=summary.idle_s,
        grade=summary.grade,
        events=tuple(Counter(event.kind for event in summary.events).most_common()),
        fault_codes=(),
        notes=tuple(notes),
    )
