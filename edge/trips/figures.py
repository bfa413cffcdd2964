"""Numbers and phrases as the driver reads them."""

from edge.core.measures import Units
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


def short(value: float) -> str:
    """At most three digits. Coasting has no finite mpg, and shows as the top of the scale."""
    return f"{value:.1f}" if value < 99.95 else "99.9"


def instant(view: Driving, units: Units) -> tuple[str, str]:
    """The consumption right now, and its unit: per distance on the move, and per hour at a crawl."""
    if view.recent is None:
        return UNKNOWN, units.economy
    kmh, lph = view.recent
    if kmh < PER_DISTANCE_KMH:
        return short(lph / units.litres_per_unit), f"{units.volume}/h"
    return short(units.to_economy(lph, kmh)), units.economy


def economy(litres: float | None, km: float, units: Units) -> str:
    if litres is None or km < MIN_TRIP_KM:
        return UNKNOWN
    value = units.to_economy(litres, km)
    return short(value) if value < 99.95 else f"{min(value, 999):.0f}"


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


def fuel(view: Parked, units: Units) -> str:
    if view.litres is None:
        return "fuel unknown"
    co2 = "" if view.co2_kg is None else f", {view.co2_kg:.2f} kg CO2"
    return f"{volume(view.litres, units)}{co2}{assumption(view)}"


def assumption(view: Driving | Parked) -> str:
    return ", petrol assumed" if view.petrol_assumed else ""


def grade(mark: int | None) -> str:
    return UNKNOWN if mark is None else str(mark)


def events(view: Parked) -> list[str]:
    return [f"{count} x {EVENT_NAMES.get(kind, kind)}" for kind, count in view.events] or ["no harsh events"]


def sentence(view: Parked, units: Units) -> str:
    """The whole summary, for a terminal's scrollback or a log."""
    parts = [totals(view, units)]
    if (figure := economy(view.litres, view.km, units)) != UNKNOWN:
        parts.append(f"{figure} {units.economy}{' (estimate)' if view.estimate else ''}")
    parts += [fuel(view, units), *([] if view.grade is None else [f"grade {view.grade}"]), *events(view)]
    return ", ".join(parts)
