"""Sums over graded trips and repairs, by time, vehicle and driver. Indexes answer them without reading a trip."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from edge.core.measures import DAY_S
from edge.trips.debrief import TREND_TRIPS, mean_grade
from trainer.archive.catalogue import LOCAL_S, Catalogue

RECENT_DAYS, SHOWN_DAYS = 90, 730
_EPOCH = date(1970, 1, 1)
_SUMS = """count(*), total(duration_s), total(distance_km), total(fuel_l), total(distance_km * (fuel_l NOTNULL)),
    total(co2_kg), total(grade * duration_s), total(duration_s * (grade NOTNULL)), total(events), total(lost_l),
    total(battery_kwh), total(distance_km * (battery_kwh NOTNULL)), total(lost_kwh)"""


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
    kwh: float = 0
    """Out of batteries that plug in. What a hybrid's gives came from its fuel, and is not counted again."""
    charged_km: float = 0
    lost_kwh: float = 0

    @property
    def mean_grade(self) -> float | None:
        """The mean of a period, for charts and the fleet. A driver's or vehicle's own grade is in `Grades`."""
        return self.grade_s / self.graded_s if self.graded_s else None

    @property
    def events_per_hour(self) -> float | None:
        return 3600 * self.events / self.seconds if self.seconds else None


class Scope(NamedTuple):
    """Which trips count: the fleet's, a vehicle's or a driver's."""

    vehicle: int | None = None
    driver: str | None = None


class Grades(NamedTuple):
    """A driver's or a vehicle's grade, as every page, export and command gives it."""

    now: int | None = None
    """The mean of the newest TREND_TRIPS graded trips, weighed by their time."""
    before: int | None = None
    """The same, of as many trips before those."""


class Timeline(NamedTuple):
    step: str
    totals: dict[date, Totals]
    """The totals of each step, by its first day."""
    recent: Totals
    earlier: Totals
    """The totals of the newest RECENT_DAYS, and of as many before."""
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
    battery_kwh: float | None


def added(parts: Iterable[Totals]) -> Totals:
    return Totals(*map(sum, zip(*parts, strict=True)))


def grades_of(catalogue: Catalogue, scope: Scope) -> Grades:
    """A driver's or vehicle's grades. The fleet has none, and nor have unknown drivers, who may be many people."""
    if scope == Scope():
        return Grades()
    query = f"SELECT grade, duration_s FROM trips WHERE {_condition(scope)} AND day NOTNULL AND grade NOTNULL"
    newest = catalogue.db.execute(
        f"{query} ORDER BY day DESC, start DESC LIMIT {2 * TREND_TRIPS}", scope._asdict()
    ).fetchall()
    return Grades(*(mean_grade(part) for part in (newest[:TREND_TRIPS], newest[TREND_TRIPS:]) if part))


def timeline(catalogue: Catalogue, scope: Scope) -> Timeline:
    last = _newest_day(catalogue, scope)
    query = f"SELECT day, {_SUMS} FROM trips WHERE {_condition(scope)} AND day > {last - SHOWN_DAYS} GROUP BY day"
    days = {day: Totals(*sums) for day, *sums in catalogue.db.execute(query, scope._asdict())}
    step, first_of = _steps(last - min(days, default=last))
    steps: dict[date, list[Totals]] = {}
    for day, totals in days.items():
        steps.setdefault(first_of(_EPOCH + timedelta(day)), []).append(totals)
    recent, earlier = (added(t for day, t in days.items() if (last - day) // RECENT_DAYS == n) for n in (0, 1))
    last_day = _EPOCH + timedelta(last) if days else None
    return Timeline(step, {first: added(parts) for first, parts in steps.items()}, recent, earlier, last_day)


def by_vehicle(catalogue: Catalogue) -> dict[int, Totals]:
    """Each vehicle's totals over the fleet's newest RECENT_DAYS, by its key."""
    return _recent(catalogue, "vehicle")


def by_driver(catalogue: Catalogue) -> dict[str | None, tuple[Totals, Grades]]:
    """Each driver's totals over the fleet's newest RECENT_DAYS, and grades. None has the unknown drivers' trips."""
    recent, names = _recent(catalogue, "driver"), catalogue.db.execute("SELECT DISTINCT driver FROM trips").fetchall()
    return {name: (recent.get(name, Totals()), grades_of(catalogue, Scope(driver=name))) for (name,) in names}


def trips(catalogue: Catalogue, scope: Scope, count: int, skip: int = 0) -> list[Listed]:
    """The trips, newest first. A count of -1 is all."""
    columns = ", ".join(Listed._fields[3:])
    query = f"SELECT vehicle, vehicles.id, trips.id, {columns} FROM trips JOIN vehicles ON vehicles.key = vehicle"
    rows = catalogue.db.execute(
        f"{query} WHERE {_condition(scope)} ORDER BY start DESC LIMIT :count OFFSET :skip",
        scope._asdict() | {"count": count, "skip": skip},
    )
    return [Listed(*row) for row in rows]


def repairs_by_month(catalogue: Catalogue) -> dict[date, float]:
    """The cost of repairs in each month, over the newest SHOWN_DAYS of the records."""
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
    """The price of a litre, over the last fills imported."""
    query = "SELECT sum(cost) / sum(litres) FROM (SELECT * FROM fills WHERE cost > 0 ORDER BY rowid DESC LIMIT 200)"
    price: float | None = catalogue.db.execute(query).fetchone()[0]
    return price


def _recent(catalogue: Catalogue, field: Literal["vehicle", "driver"]) -> dict[Any, Totals]:
    query = f"SELECT {field}, {_SUMS} FROM trips INDEXED BY trips_by_{field} WHERE day > ? GROUP BY 1"
    rows = catalogue.db.execute(query, [_newest_day(catalogue, Scope()) - RECENT_DAYS])
    return {owner: Totals(*sums) for owner, *sums in rows}


def _condition(scope: Scope) -> str:
    """SQL for the scope's trips, with its fields as named parameters."""
    if scope.driver is not None:
        return "driver = :driver"
    return "1" if scope.vehicle is None else "vehicle = :vehicle"


def _newest_day(catalogue: Catalogue, scope: Scope) -> int:
    query = f"SELECT max(day) FROM trips WHERE {_condition(scope)}"
    return catalogue.db.execute(query, scope._asdict()).fetchone()[0] or 0


def _steps(span_days: int) -> tuple[str, Callable[[date], date]]:
    if span_days <= 35:
        return "day", lambda day: day
    if span_days <= 250:
        return "week", lambda day: day - timedelta(day.weekday())
    return "month", lambda day: day.replace(day=1)
