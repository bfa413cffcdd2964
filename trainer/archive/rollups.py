"""Sums over graded trips and repairs, by time, vehicle and driver. Indexes answer them without reading a trip."""

from calendar import monthrange
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from edge.trips.debrief import TREND_TRIPS, mean_grade
from trainer.archive.catalogue import Catalogue
from trainer.archive.periods import Period, day_of

# SQL for each field of `Totals`, in its order.
_SUM_OF = {
    "trips": "count(*)",
    "seconds": "total(duration_s)",
    "km": "total(distance_km)",
    "litres": "total(fuel_l)",
    "fuelled_km": "total(distance_km * (fuel_l NOTNULL))",
    "co2_kg": "total(co2_kg)",
    "grade_s": "total(grade * duration_s)",
    "graded_s": "total(duration_s * (grade NOTNULL))",
    "events": "total(events)",
    "lost_l": "total(lost_l)",
    "kwh": "total(battery_kwh)",
    "charged_km": "total(distance_km * (battery_kwh NOTNULL))",
    "lost_kwh": "total(lost_kwh)",
    "estimated_l": "total(fuel_l * estimated)",
}
_SUMS = ", ".join(_SUM_OF.values())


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
    estimated_l: float = 0
    """The part of `litres` from trips whose fuel is an estimate."""

    @property
    def estimated_share(self) -> float:
        return self.estimated_l / self.litres if self.litres else 0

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
    """The totals of the whole period."""
    last_day: date | None
    """The day of the newest trip, in or out of the period."""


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
    private: bool
    coached: bool | None


def added(parts: Iterable[Totals]) -> Totals:
    return Totals(*map(sum, zip(*parts, strict=True)))


def grades_of(catalogue: Catalogue, scope: Scope) -> Grades:
    """A driver's or vehicle's grades. The fleet has none, and nor have unknown drivers, who may be many people."""
    if scope == Scope():
        return Grades()
    query = f"SELECT grade, duration_s FROM trips WHERE {_condition(scope)} AND day NOTNULL AND grade NOTNULL"
    newest = catalogue.db.execute(f"{query} ORDER BY start DESC LIMIT {2 * TREND_TRIPS}", scope._asdict()).fetchall()
    return Grades(*(mean_grade(part) for part in (newest[:TREND_TRIPS], newest[TREND_TRIPS:]) if part))


def totals_of(catalogue: Catalogue, scope: Scope, period: Period) -> Totals:
    query = f"SELECT {_SUMS} FROM trips WHERE {_condition(scope)} AND day NOTNULL AND {period.condition()}"
    return Totals(*catalogue.db.execute(query, scope._asdict()).fetchone())


def timeline(catalogue: Catalogue, scope: Scope, period: Period) -> Timeline:
    dated = period._replace(all_time=False)
    step, totals = "day", {}
    if span := _span(catalogue, scope, dated):
        first, last = (day_of(moment, period.zone) for moment in span)
        step, parts = _steps(first, last)
        for begins, ends in parts:
            part = totals_of(catalogue, scope, Period(max(begins, first), min(ends, last), period.zone))
            if part.trips:
                totals[begins] = part
    summed = list(totals.values())
    if period.all_time:
        # Trips with absurd dates count, but would stretch the charts over decades.
        outside = f"{_condition(scope)} AND day NOTNULL AND start"
        for side in (f"< {dated.since_s}", f">= {dated.until_s}"):
            query = f"SELECT {_SUMS} FROM trips WHERE {outside} {side}"
            summed.append(Totals(*catalogue.db.execute(query, scope._asdict()).fetchone()))
    newest = last_start(catalogue, scope)
    return Timeline(step, totals, added(summed), None if newest is None else day_of(newest, period.zone))


def last_start(catalogue: Catalogue, scope: Scope) -> int | None:
    """When the newest trip began."""
    query = f"SELECT max(start) FROM trips WHERE {_condition(scope)}"
    start: int | None = catalogue.db.execute(query, scope._asdict()).fetchone()[0]
    return start


def by_vehicle(catalogue: Catalogue, period: Period, fields: Sequence[str] = Totals._fields) -> dict[int, Totals]:
    """Each vehicle's totals, by its key. Fewer `fields` are quicker, and leave the others at 0."""
    return _grouped(catalogue, "vehicle", period, fields)


def by_driver(catalogue: Catalogue, period: Period, fields: Sequence[str] = Totals._fields) -> dict[str | None, Totals]:
    """Each driver's totals. None has the unknown drivers' trips. Other totals than `fields` are 0."""
    totals = _grouped(catalogue, "driver", period, fields)
    return {name: totals.get(name, Totals()) for (name,) in catalogue.db.execute("SELECT DISTINCT driver FROM trips")}


def trips(catalogue: Catalogue, scope: Scope, count: int, skip: int = 0, period: Period | None = None) -> list[Listed]:
    """The trips, newest first. A count of -1 is all."""
    columns, during = ", ".join(Listed._fields[3:]), period.condition() if period else "1"
    query = f"SELECT vehicle, vehicles.id, trips.id, {columns} FROM trips JOIN vehicles ON vehicles.key = vehicle"
    # Chosen apart, so that the trips that are skipped are read from an index alone.
    chosen = f"SELECT key FROM trips WHERE {_condition(scope)} AND {during} ORDER BY start DESC"
    rows = catalogue.db.execute(
        f"{query} WHERE trips.key IN ({chosen} LIMIT :count OFFSET :skip) ORDER BY start DESC",
        scope._asdict() | {"count": count, "skip": skip},
    )
    return [Listed(*row) for row in rows]


def count_listed(catalogue: Catalogue, scope: Scope, period: Period) -> int:
    """How many trips `trips` has to list."""
    query = f"SELECT count(*) FROM trips WHERE {_condition(scope)} AND {period.condition()}"
    return int(catalogue.db.execute(query, scope._asdict()).fetchone()[0])


def repairs_by_month(catalogue: Catalogue, period: Period) -> dict[date, float]:
    """The cost of the period's repairs, by month."""
    query = f"SELECT time, total(cost) FROM repairs WHERE {period.condition('time')} GROUP BY 1"
    months: dict[date, float] = {}
    for moment, cost in catalogue.db.execute(query):
        month = day_of(moment, period.zone).replace(day=1)
        months[month] = months.get(month, 0) + cost
    return months if any(months.values()) else {}


def repair_cost(catalogue: Catalogue) -> float:
    """The cost of all repairs on record."""
    return float(catalogue.db.execute("SELECT total(cost) FROM repairs").fetchone()[0])


def fuel_price(catalogue: Catalogue) -> float | None:
    """The price of a litre, over the last fills imported or, if none has a cost, the last entered on units."""
    mean = "SELECT sum(cost) / sum(litres) FROM (SELECT litres, {} WHERE cost > 0 ORDER BY rowid DESC LIMIT 200)"
    query = (
        f"SELECT coalesce(({mean.format('cost FROM fills')}), ({mean.format('litres * price cost FROM unit_fills')}))"
    )
    price: float | None = catalogue.db.execute(query).fetchone()[0]
    return price


def _grouped(
    catalogue: Catalogue, field: Literal["vehicle", "driver"], period: Period, fields: Sequence[str] = Totals._fields
) -> dict[Any, Totals]:
    sums = ", ".join(sql if name in fields else "0" for name, sql in _SUM_OF.items())
    query = f"SELECT {field}, {sums} FROM trips INDEXED BY trips_by_{field} WHERE day NOTNULL AND {period.condition()}"
    return {owner: Totals(*row) for owner, *row in catalogue.db.execute(f"{query} GROUP BY 1")}


def _condition(scope: Scope) -> str:
    """SQL for the scope's trips, with its fields as named parameters."""
    if scope.driver is not None:
        return "driver = :driver"
    return "1" if scope.vehicle is None else "vehicle = :vehicle"


def _span(catalogue: Catalogue, scope: Scope, period: Period) -> tuple[int, int] | None:
    """The starts of the period's first and last trip."""
    among = f"FROM trips WHERE {_condition(scope)} AND {period.condition()}"
    query = f"SELECT (SELECT min(start) {among}), (SELECT max(start) {among})"
    first, last = catalogue.db.execute(query, scope._asdict()).fetchone()
    return None if first is None else (first, last)


def _steps(first: date, last: date) -> tuple[str, list[tuple[date, date]]]:
    """The step that suits a chart of these days, and the first and last day of each."""
    if (last - first).days <= 35:
        step, begins, length = "day", first, 1
    elif (last - first).days <= 250:
        step, begins, length = "week", first - timedelta(first.weekday()), 7
    else:
        step, begins, length = "month", first.replace(day=1), None
    parts = []
    while begins <= last:
        following = begins + timedelta(length or monthrange(begins.year, begins.month)[1])
        parts.append((begins, following - timedelta(1)))
        begins = following
    return step, parts
