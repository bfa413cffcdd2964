"""The fleet: what needs attention, the trends, and the vehicles."""

from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from edge.tabular.cells import squash
from trainer.archive import rollups
from trainer.console.charts import trends
from trainer.console.paging import PAGE_ROWS
from trainer.console.view import Open, View
from trainer.grid.results import Analysis
from trainer.services.alerts import Alert, ZoneWorsened
from trainer.services.overview import overview
from trainer.services.recipients import list_recipients
from trainer.wording.alerts import lines_of_alerts

router = APIRouter()
# The columns of totals, and the sums that each rests on.
TOTALS = {
    "trips": ("trips",),
    "km": ("km",),
    "economy": ("litres", "fuelled_km"),
    "battery": ("kwh", "charged_km"),
    "events": ("events", "seconds"),
}
SORTABLE = ("vehicle", "grade", "zone", "repairs", "seen", *TOTALS)


class Row(NamedTuple):
    vehicle: str
    powertrain: str | None
    zone: str | None
    repairs: float | None
    """A year, on the grid's last axis."""
    seen: str | None
    alerts: list[str]
    raised: list[Alert]
    """The same alerts, as values."""
    rank: int
    """That of its most urgent alert."""
    grade: int | None = None
    trips: float = 0
    km: float = 0
    economy: float | None = None
    battery: float | None = None
    events: float | None = None
    estimated: bool = False
    """Some of its fuel is an estimate."""
    drove: int | None = None
    """The start of its last trip, if it has none in the period."""


def rows_of(view: View, analysis: Analysis | str) -> list[Row]:
    """Every vehicle, without its driving. That is dear, so a page adds it only to the rows that it shows or sorts."""
    with view.reading():
        statuses = overview(view.catalogue)
    found = analysis if isinstance(analysis, Analysis) else None
    rows = []
    for status in statuses:
        alerts, zone, yearly = status.alerts, None, None
        if found and (zone := (grid := found.grids["all"]).zones.get(status.id)):
            yearly = found.vehicles[status.id].yearly[found.axes[-1]]
            if before := grid.worsened.get(status.id):
                alerts = [*alerts, ZoneWorsened(before, zone)]
        rank = min((alert.rank for alert in alerts), default=0)
        words = lines_of_alerts(alerts, view.words.units), alerts
        rows.append(Row(status.id, status.powertrain, zone, yearly, status.last_seen, *words, rank))
    return rows


def with_totals(view: View, rows: list[Row]) -> list[Row]:
    found = []
    with view.reading():
        for row in rows:
            totals = rollups.totals_of(view.catalogue, scope := _scope(view, row), view.period)
            drove = None if totals.trips else rollups.last_start(view.catalogue, scope)
            found.append(row._replace(**_figures(view, totals), drove=drove))
    return found


def _with_column(view: View, rows: list[Row], field: str) -> list[Row]:
    """One column for all rows, which is much quicker than all their totals."""
    with view.reading():
        sums = rollups.by_vehicle(view.catalogue, view.period, TOTALS[field])
    totals = (sums.get(view.keys.get(row.vehicle, 0), rollups.Totals()) for row in rows)
    return [row._replace(**{field: _figures(view, own)[field]}) for row, own in zip(rows, totals, strict=True)]


def _figures(view: View, totals: rollups.Totals) -> dict[str, Any]:
    return {
        "trips": totals.trips,
        "km": totals.km,
        "economy": view.words.economy_of(totals),
        "battery": view.words.battery_economy_of(totals),
        "events": totals.events_per_hour,
        "estimated": totals.estimated_l > 0,
    }


def with_grades(view: View, rows: list[Row]) -> list[Row]:
    with view.reading():
        return [row._replace(grade=rollups.grades_of(view.catalogue, _scope(view, row)).now) for row in rows]


def _scope(view: View, row: Row) -> rollups.Scope:
    return rollups.Scope(view.keys.get(row.vehicle, 0))


def values(view: View, analysis: Analysis | str) -> dict[str, Any]:
    rows = rows_of(view, analysis)
    with view.reading():
        timeline = rollups.timeline(view.catalogue, rollups.Scope(), view.period)
        repairs = rollups.repairs_by_month(view.catalogue, view.period)
    attention = sorted((row for row in rows if row.alerts), key=lambda row: (row.rank, -(row.repairs or 0)))
    axis = analysis.axes[-1] if isinstance(analysis, Analysis) else None
    charts = trends.over_time(timeline, repairs, view.words)
    return {"rows": rows, "attention": attention, "timeline": timeline, "charts": charts, "repair_axis": axis}


@router.get("/")
def fleet(
    view: Open, q: str = "", zone: str = "", sort: str = "vehicle", page: Annotated[int, Query(ge=1)] = 1
) -> HTMLResponse:
    found = values(view, view.analysis())
    if not found["rows"]:
        return view.page("welcome")
    field = sort.lstrip("-") if sort.lstrip("-") in SORTABLE else "vehicle"
    rows = [
        r
        for r in found["rows"]
        if zone in ("", r.zone) and (not q or squash(q) in squash(f"{r.vehicle} {r.powertrain or ''} {r.alerts}"))
    ]
    if field == "grade":
        rows = with_grades(view, rows)
    elif field in TOTALS:
        rows = _with_column(view, rows, field)
    known = sorted(
        (row for row in rows if getattr(row, field) is not None),
        key=lambda row: _order(row, field),
        reverse=sort.startswith("-"),
    )
    rows = known + [row for row in rows if getattr(row, field) is None]
    shown = {
        "rows": with_grades(view, with_totals(view, rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS])),
        "matches": len(rows),
        "more": len(rows) > page * PAGE_ROWS,
    }
    return view.page(
        "fleet", **found | shown, recipients=list_recipients(view.catalogue), q=q, zone=zone, sort=sort, page=page
    )


def _order(row: Row, field: str) -> Any:
    """The sort key. Van 2 comes before Van 10, and a low zone before a high one."""
    if field == "zone":
        return (row.zone or "").count("medium") + 2 * (row.zone or "").count("high")
    if field == "vehicle":
        name = row.vehicle.casefold().rstrip("0123456789")
        return name, len(row.vehicle), row.vehicle
    return getattr(row, field)
