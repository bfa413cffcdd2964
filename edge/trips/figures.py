"""Numbers and phrases as the driver reads them."""

from typing import NamedTuple

from edge.core.measures import Units
from edge.core.vehicle import POWERTRAINS
from edge.trips.views import Driving, Parked

UNKNOWN = "--"
# Any slower, and fuel per distance is huge and means nothing.
PER_DISTANCE_KMH = 8.0
MIN_TRIP_KM = 0.3
EVENT_NAMES = {
    "start": "harsh start",
    "brake": "hard braking",
    "corner": "fast corner",
    "fluctuation": "uneven speed",
    "speed": "high speed",
    "revs": "high revs",
}

MAP_CREDIT = "(c) OpenStreetMap"


class LiftWords(NamedTuple):
    big: str
    """Short enough for the screen's big letters."""
    whole: str


# By the sign's reason. A junction is all that is known: never say what a traffic light there shows.
LIFT_WORDS = {
    "junction": LiftWords("LIFT: JUNCTION", "LIFT OFF: JUNCTION"),
    "bend": LiftWords("LIFT: BEND", "LIFT OFF: BEND"),
    "lower_limit": LiftWords("LIFT: LOW LIMIT", "LIFT OFF: LOWER LIMIT"),
    "crest": LiftWords("LIFT: CREST", "LIFT OFF: CREST"),
}
# For big letters on a narrow screen. A first word would mislead: LIFT alone is the look-ahead sign.
SHORT_CUES = {"COLD GO GENTLY": "GO GENTLY", "LIFT EARLIER": "LIFT EARLY", "SLOW FOR BENDS": "SLOW BENDS"}


def advice(view: Driving) -> str | None:
    """The words of the look-ahead sign, or else of the cue."""
    return LIFT_WORDS[view.lift].whole if view.lift else view.cue


def speed(kmh: float | None, units: Units) -> str:
    return UNKNOWN if kmh is None else f"{kmh / units.km_per_unit:.0f}"


def short(value: float) -> str:
    """At most three digits. Coasting has no finite mpg, and shows as the top of the scale."""
    if value <= -9.95:
        return f"{max(value, -99):.0f}"
    return f"{round(value, 1) + 0.0:.1f}" if value < 99.95 else "99.9"


def instant(view: Driving, units: Units) -> tuple[str, str]:
    """The consumption right now, and its unit: per distance on the move, and per hour at a crawl."""
    units = units.electric if view.on_battery else units
    if view.recent is None:
        return UNKNOWN, units.economy
    kmh, rate = view.recent
    if kmh < PER_DISTANCE_KMH:
        return short(rate / units.litres_per_unit), "kW" if view.on_battery else f"{units.volume}/h"
    value = units.to_economy(rate, kmh)
    # A motor takes over 100 kWh/100 km whenever it pulls away.
    return (_up_to_999 if view.on_battery and units.per_100_km else short)(value), units.economy


def economy(litres: float | None, km: float, units: Units) -> str:
    if litres is None or km < MIN_TRIP_KM:
        return UNKNOWN
    return _up_to_999(units.to_economy(litres, km))


def _up_to_999(value: float) -> str:
    return short(value) if value < 99.95 else f"{min(value, 999):.0f}"


def trip_economy(view: Driving | Parked, units: Units) -> tuple[str, str]:
    """The trip's main figure and its unit: that of its fuel, or of its electricity while it has burnt none."""
    litres, kwh, km = (
        (view.trip_l, view.trip_kwh, view.trip_km) if isinstance(view, Driving) else (view.litres, view.kwh, view.km)
    )
    drivetrain = POWERTRAINS[view.powertrain]
    if not drivetrain.burns_fuel or (drivetrain.plugs_in and not litres and kwh is not None):
        return economy(kwh, km, units.electric), units.electric.economy
    return economy(litres, km, units), units.economy


def amounts(view: Driving, units: Units) -> list[str]:
    """The fuel and the electricity so far, of those that the vehicle is filled with."""
    drivetrain = POWERTRAINS[view.powertrain]
    fuel, battery = volume(view.trip_l, units), volume(view.trip_kwh, units.electric)
    return [fuel] * drivetrain.burns_fuel + [battery] * drivetrain.plugs_in


def gear_or_charge(view: Driving) -> tuple[str, str]:
    """A label and its figure. A vehicle with a motor has no gear to show."""
    if not POWERTRAINS[view.powertrain].has_motor:
        return "GEAR", gear(view.gear)
    return ("", "") if view.battery_pct is None else ("BATTERY %", f"{view.battery_pct:.0f}")


def distance(km: float, units: Units) -> str:
    return f"{km / units.km_per_unit:.1f} {units.distance}"


def volume(litres: float | None, units: Units) -> str:
    return f"{UNKNOWN if litres is None else f'{litres / units.litres_per_unit:.2f}'} {units.volume}"


def duration(seconds: int) -> str:
    if seconds < 60:
        return f"{seconds} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def gear(number: int | None) -> str:
    return "-" if number is None else "N" if number == 0 else str(number)


def totals(view: Parked, units: Units) -> str:
    return f"{distance(view.km, units)} in {duration(view.seconds)}"


def energy(view: Parked, units: Units) -> list[str]:
    """A phrase on the trip's fuel and one on its electricity, each with its cost and CO2."""
    drivetrain, bill, phrases = POWERTRAINS[view.powertrain], view.bill, []
    if drivetrain.burns_fuel:
        parts = [volume(view.litres, units), *costs(bill.fuel_cost, bill.fuel_co2_kg, view.currency)]
        phrases.append("fuel unknown" if view.litres is None else ", ".join(parts) + assumption(view))
    if drivetrain.plugs_in:
        parts = [volume(view.kwh, units.electric), *costs(bill.battery_cost, bill.battery_co2_kg, view.currency)]
        phrases.append("battery energy unknown" if view.kwh is None else ", ".join(parts))
    return phrases


def costs(money: float | None, co2_kg: float | None, currency: str) -> list[str]:
    return [f"{amount:.2f} {unit}" for amount, unit in ((money, currency or "in money"), (co2_kg, "kg CO2")) if amount]


def assumption(view: Driving | Parked) -> str:
    return ", petrol assumed" if view.petrol_assumed else ""


def grade(mark: int | None) -> str:
    return UNKNOWN if mark is None else str(mark)


def events(view: Parked) -> list[str]:
    return [f"{count} x {EVENT_NAMES.get(kind, kind)}" for kind, count in view.events] or ["no harsh events"]


def sentence(view: Parked, units: Units, silent: bool = False) -> str:
    """The whole summary, for a terminal's scrollback or a log."""
    if silent:
        return f"{totals(view, units)}, with the coach silent"
    parts = [totals(view, units)]
    figure, unit = trip_economy(view, units)
    if figure != UNKNOWN:
        parts.append(f"{figure} {unit}{' (estimate)' if view.estimate else ''}")
    parts += [*energy(view, units), *([] if view.grade is None else [f"grade {view.grade}"]), *events(view)]
    return ", ".join(parts)
