"""Sums over graded trips and repairs, by time, vehicle and driver. Indexes answer them without reading a trip."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import NamedTuple

from edge.core.measures import DAY_S
from trainer.archive.catalogue import LOCAL_S, Catalogue

RECENT_DAYS, SHOWN_DAYS = 90, 730
_EPOCH = date(1970, 1, 1)
_SUMS = """count(*), total(duration_s), total(distance_km), total(fuel_l), total(distance_km * (fuel_l NOTNULL)),
    total(co2_kg), total(grade * duration_s), total(duration_s * (grade NOTNULL)), total(events), total(lost_l)"""


class Totals(NamedTuple):
    trips: float = 0
    seconds: float = 0
    km: float = 0
    litres: float = 0
    fuelled_km: float = 0
    co2_kg: float = 0
    grade_s: float = 0
    graded_s: float = 0
    events: float = 0
    lost_l: float = 0

    @property
    def grade(self) -> float | None:
        return self.grade_s / self.graded_s if self.graded_s else None

    @property
    def events_per_hour(self) -> float | None:
        return 3600 * self.events / self.seconds if self.seconds else None


class Scope(NamedTuple):
    """Which trips count: the fleet's, a vehicle's or a driver's."""

    where: str = "1"
    arguments: tuple[object, ...] = ()

    @classmethod
    def of(cls, vehicle: int | None = None, driver: str | None = None) -> "Scope":
        if driver is not None:
            return cls("driver = ?", (driver,))
        return cls() if vehicle is None else cls("vehicle = ?", (vehicle,))


class Timeline(NamedTuple):
    step: str
    totals: dict[date, Totals]
    """By each step's first day."""
    recent: Totals
    earlier: Totals
    """Those of the newest RECENT_DAYS, and of as many before."""
    last_day: date | None


class Listed(NamedTuple):
    vehicle: int
    vehicle_id: str
    id: str
    start: int
    dated: bool
    duration_s: int
    distance_km: float
    fuel_l: float | None
    estimated: bool
    grade: int | None
    events: int | None
    driver: str | None


def added(parts: Iterable[Totals]) -> Totals:
    return Totals(*map(sum, zip(*parts, strict=True)))


def newest_day(catalogue: Catalogue, scope: Scope = Scope()) -> int:  # noqa: B008 - immutable
    return catalogue.db.execute(f"SELECT max(day) FROM trips WHERE {scope.where}", scope.arguments).fetchone()[0] or 0


def timeline(catalogue: Catalogue, scope: Scope = Scope()) -> Timeline:  # noqa: B008
    last = newest_day(catalogue, scope)
    query = f"SELECT day, {_SUMS} FROM trips WHERE {scope.where} AND day > ? GROUP BY day"
    days = {day: Totals(*sums) for day, *sums in catalogue.db.execute(query, [*scope.arguments, last - SHOWN_DAYS])}
    step, first_of = _steps(last - min(days, default=last))
    steps: dict[date, list[Totals]] = {}
    for day, totals in days.items():
        steps.setdefault(first_of(_EPOCH + timedelta(day)), []).append(totals)
    recent, earlier = (added(t for day, t in days.items() if (last - day) // RECENT_DAYS == n) for n in (0, 1))
    last_day = _EPOCH + timedelta(last) if days else None
    return Timeline(step, {first: added(parts) for first, parts in steps.items()}, recent, earlier, last_day)


def by_vehicle(catalogue: Catalogue) -> dict[int, Totals]:
    """Over the fleet's newest RECENT_DAYS."""
    query = f"SELECT vehicle, {_SUMS} FROM trips INDEXED BY trips_by_vehicle WHERE day > ? GROUP BY vehicle"
    return {key: Totals(*sums) for key, *sums in catalogue.db.execute(query, [newest_day(catalogue) - RECENT_DAYS])}


def by_driver(catalogue: Catalogue) -> dict[str | None, tuple[Totals, Totals]]:
    """The fleet's newest RECENT_DAYS, and as many before. None has the trips of unknown drivers."""
    query = f"SELECT driver, {_SUMS} FROM trips INDEXED BY trips_by_driver WHERE day > ? AND day <= ? GROUP BY driver"
    last = newest_day(catalogue)
    recent, earlier = (
        {name: Totals(*sums) for name, *sums in catalogue.db.execute(query, [end - RECENT_DAYS, end])}
        for end in (last, last - RECENT_DAYS)
    )
    names = [row[0] for row in catalogue.db.execute("SELECT DISTINCT driver FROM trips")]
    return {name: (recent.get(name, Totals()), earlier.get(name, Totals())) for name in names}


def trips(catalogue: Catalogue, scope: Scope, count: int, skip: int = 0) -> list[Listed]:
    """Newest first. A count of -1 is all."""
    columns = ", ".join(Listed._fields[3:])
    query = f"SELECT vehicle, vehicles.id, trips.id, {columns} FROM trips JOIN vehicles ON vehicles.key = vehicle"
    rows = catalogue.db.execute(
        f"{query} WHERE {scope.where} ORDER BY start DESC LIMIT ? OFFSET ?", [*scope.arguments, count, skip]
    )
    return [Listed(*row) for row in rows]


def repairs_by_month(catalogue: Catalogue) -> dict[date, float]:
    """Over the newest SHOWN_DAYS of the records."""
    recent = "SELECT time, total(cost) AS cost FROM repairs WHERE time > (SELECT max(time) FROM repairs) - ? GROUP BY 1"
    query = f"SELECT {LOCAL_S.format('time')} / {DAY_S}, cost FROM ({recent})"
    months: dict[date, float] = {}
    for day, cost in catalogue.db.execute(query, [SHOWN_DAYS * DAY_S]):
        month = (_EPOCH + timedelta(day)).replace(day=1)
        months[month] = months.get(month, 0) + cost
    return months if any(months.values()) else {}


def repair_cost(catalogue: Catalogue) -> float:
    """The cost of all repairs on record."""
    return float(catalogue.db.execute("SELECT total(cost) FROM repairs").fetchone()[0])


def fuel_price(catalogue: Catalogue) -> float | None:
    """Of a litre, over the last fills imported."""
    query = "SELECT sum(cost) / sum(litres) FROM (SELECT * FROM fills WHERE cost > 0 ORDER BY rowid DESC LIMIT 200)"
    price: float | None = catalogue.db.execute(query).fetchone()[0]
    return price


def _steps(span_days: int) -> tuple[str, Callable[[date], date]]:
    if span_days <= 35:
        return "day", lambda day: day
    if span_days <= 250:
        return "week", lambda day: day - timedelta(day.weekday())
    return "month", lambda day: day.replace(day=1)
