"""After a trip: its worst moments, what each habit cost, what to try, and how it compares."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from edge.coach.losses import LONG_IDLE_S
from edge.coach.words import EVENT_TIPS, HABIT_WORDS, LIMIT_TIP, RECOVERY_TIP, reason
from edge.core.measures import METRIC, UNITS, Units
from edge.core.settings import Config
from edge.core.trip import Summary, Trip
from edge.core.vehicle import MAINS_CO2_KG_PER_KWH, POWERTRAINS
from edge.inference.grid import standing
from edge.inference.runtime import Models
from edge.trips import figures
from edge.trips.energy import Tariff, habit_bill, trip_bill
from edge.trips.habits import habits, label
from edge.trips.views import Parked

WORST_MOMENTS, TREND_TRIPS, HABIT_TRIPS = 3, 10, 60
# Below these a loss is within the models' error, and no habit to work on.
MIN_LITRES, MIN_KWH, MIN_SHARE = 0.005, 0.015, 0.01


class Terms(NamedTuple):
    """The units, prices and currency in which figures are shown."""

    units: Units = METRIC
    price: float | None = None
    """The price of a litre."""
    currency: str = ""
    kwh_price: float | None = None
    kwh_co2_kg: float = MAINS_CO2_KG_PER_KWH

    @property
    def tariff(self) -> Tariff:
        return Tariff(self.price, self.kwh_price, self.kwh_co2_kg)


def terms_of(config: Config, newest_price: float | None = None) -> Terms:
    coach, units = config.coach, UNITS[config.display.units]
    price = coach.fuel_price or newest_price
    return Terms(units, price, coach.currency, coach.electricity_price, coach.electricity_co2_kg)


class Loss(NamedTuple):
    habit: str
    litres: float | None
    cost: float | None
    co2_kg: float | None
    kwh: float | None = None


class Trend(NamedTuple):
    trips: int
    usual_grade: int


def losses(summary: Summary, tariff: Tariff) -> list[Loss]:
    """What each habit lost, largest first. Its cost and CO2 are those of its fuel and its electricity together."""
    bills = {habit: habit_bill(summary, habit, tariff) for habit in _shares_lost(summary)}
    return [
        Loss(
            habit,
            summary.lost_l.get(habit),
            bill.cost and round(bill.cost, 3),
            bill.co2_kg,
            summary.lost_kwh.get(habit),
        )
        for habit, bill in bills.items()
    ]


def _shares_lost(summary: Summary) -> dict[str, float]:
    """The share of the trip's fuel, or of its electricity if that is more, that each habit lost. Largest first."""
    shares = {habit: litres / (summary.fuel_l or 1) for habit, litres in summary.lost_l.items()}
    for habit, kwh in summary.lost_kwh.items():
        shares[habit] = max(shares.get(habit, 0), kwh / max(summary.battery_kwh or 0, kwh))
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def tip(summary: Summary) -> str | None:
    """One piece of advice, on the dearest habit. With no loss worth listing, it is on idling or the commonest event."""
    kinds = Counter(event.kind for event in summary.harsh_events).most_common(1)
    habit, share = next(iter(_shares_lost(summary).items()), ("", 0.0))
    if summary.lost_l.get(habit, 0) >= MIN_LITRES or summary.lost_kwh.get(habit, 0) >= MIN_KWH:
        if share < MIN_SHARE and not kinds:
            return None
        advice = HABIT_WORDS[habit].tip
    elif summary.fuel_l is None and summary.idle_s > max(LONG_IDLE_S, summary.duration_s / 2):
        advice = HABIT_WORDS["idling"].tip
    elif kinds:
        advice = EVENT_TIPS[kinds[0][0]]
    else:
        return None
    if advice == HABIT_WORDS["speed"].tip and any(event.limit_kmh for event in summary.events):
        return LIMIT_TIP
    recovers = POWERTRAINS[summary.powertrain].has_motor
    return RECOVERY_TIP if recovers and advice == HABIT_WORDS["late_lift"].tip else advice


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
    if summary.on_e85:
        notes.append("The fuel is E85, which takes more litres than petrol")
    if trend and summary.grade is not None:
        change = summary.grade - trend.usual_grade
        moved = f"{abs(change)} {'above' if change > 0 else 'below'}" if change else "level with"
        whose = f"{trip.driver}'s" if trip.driver else "the"
        notes.append(f"Grade {moved} {whose} last {f'{trend.trips} trips' if trend.trips > 1 else 'trip'}")
    if summary.idling_points:
        notes.append(f"Long idling took {summary.idling_points} off the grade")
    if advice := tip(summary):
        notes.append(f"Try: {advice}")
    for loss in losses(summary, terms.tariff):
        amounts = [figures.volume(loss.litres, units)] * ((loss.litres or 0) / units.litres_per_unit >= MIN_LITRES)
        amounts += [figures.volume(loss.kwh, units.electric)] * ((loss.kwh or 0) >= MIN_KWH)
        if amounts:
            amounts += figures.costs(loss.cost, loss.co2_kg, terms.currency)
            notes.append(f"Lost to {HABIT_WORDS[loss.habit].name}: {', '.join(amounts)}")
    worst = summary.ranked_events[:WORST_MOMENTS]
    return notes + [f"Minute {event.second // 60 + 1}: {reason(event, units)}" for event in worst]


def parked(trip: Trip, title: str, terms: Terms, notes: Sequence[str] = ()) -> Parked:
    summary = trip.summary
    assert summary is not None
    return Parked(
        title=title,
        km=summary.distance_km,
        seconds=summary.duration_s,
        litres=summary.fuel_l,
        estimate=summary.fuel_estimated,
        petrol_assumed=trip.setup.vehicle.petrol_assumed and not summary.ethanol_pct and summary.fuel_l != 0,
        bill=trip_bill(summary, terms.tariff),
        idle_s=summary.idle_s,
        grade=summary.grade,
        events=tuple(Counter(event.kind for event in summary.harsh_events).most_common()),
        fault_codes=(),
        notes=tuple(notes),
        powertrain=summary.powertrain,
        kwh=summary.battery_kwh,
        currency=terms.currency,
    )
