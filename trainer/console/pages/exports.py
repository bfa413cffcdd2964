"""Tables as CSV and xlsx. Each column's header names its unit."""

from datetime import UTC, date, datetime

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from trainer.archive import rollups
from trainer.archive.records import RepairLine
from trainer.archive.rollups import Grades, Scope, Totals
from trainer.console.export_units import with_own_units
from trainer.console.spreadsheets import Rows, as_csv, as_xlsx
from trainer.console.view import Open, View
from trainer.grid.results import Analysis
from trainer.services.notes import list_repairs

router = APIRouter()
TABLES = ("vehicles", "drivers", "trips", "repairs")
_TOTALS = ("trips", "distance_km", "fuel_l", "co2_kg", "grade", "events", "lost_l")
# These come last, so that the earlier columns keep their places.
_BATTERY = ("battery_kwh", "lost_kwh")
_BASIS = ("estimated_fuel_l", "first_day", "last_day")
_TYPES = {
    "csv": "text/csv",
    "gpx": "application/gpx+xml",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def download(content: str | bytes, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return Response(content, headers=headers, media_type=_TYPES[name.rpartition(".")[2]])


def _battery(totals: Totals) -> list[float | None]:
    return [round(kwh, 2) if totals.charged_km else None for kwh in (totals.kwh, totals.lost_kwh)]


def _basis(view: View, totals: Totals) -> list[object]:
    """How much of the fuel is an estimate, and the days that the totals cover. Those are empty for all time."""
    days = [None, None] if view.period.all_time else [view.period.first, view.period.last]
    return [round(totals.estimated_l, 2), *days]


def _figures(view: View, totals: Totals, grades: Grades) -> list[float | None]:
    figures = (
        totals.trips,
        totals.km,
        totals.litres,
        view.words.bill_of(totals).co2_kg,
        grades.now,
        totals.events,
        totals.lost_l,
    )
    return [figure and round(figure, 2) for figure in figures]


def _rows(view: View, table: str) -> Rows:
    """The one definition of each table, for every format."""
    catalogue, analysis = view.catalogue, view.analysis() if table == "vehicles" else ""
    # Lists are cut only by a period that the user chose. Totals are always those of the pages.
    chosen = view.period if view.period.choice else view.period._replace(all_time=True)
    if table == "repairs":
        since, until = chosen.since_s, chosen.until_s
        repairs = (one for one in list_repairs(catalogue) if since <= one.time < until)
        return [
            ("vehicle", "date", *RepairLine._fields[2:]),
            *((one.vehicle, date.fromisoformat(view.words.day(one.time)), *one[2:]) for one in repairs),
        ]
    with view.reading():
        if table == "trips":
            listed = rollups.trips(catalogue, Scope(), -1, period=chosen)
            return [
                ("vehicle", *rollups.Listed._fields[2:]),
                *(
                    (t.vehicle_id, t.id, datetime.fromtimestamp(t.start, UTC).astimezone(view.words.zone), *t[4:])
                    for t in listed
                ),
            ]
        if table == "drivers":
            return [
                ("driver", *_TOTALS, *_BATTERY, *_BASIS),
                *(
                    (name, *_figures(view, own, grades), *_battery(own), *_basis(view, own))
                    for name, own in rollups.by_driver(catalogue, view.period).items()
                    for grades in [rollups.grades_of(catalogue, Scope(driver=name))]
                ),
            ]
        recent, vehicles = rollups.by_vehicle(catalogue, view.period), catalogue.vehicles()
        grades = {row.key: rollups.grades_of(catalogue, Scope(row.key)) for row in vehicles}
    rows: list[list[object]] = [["vehicle", *_TOTALS]]
    rows += [[row.id, *_figures(view, recent.get(row.key, Totals()), grades[row.key])] for row in vehicles]
    if isinstance(analysis, Analysis):
        rows[0] += ["zone", *(f"{axis}_a_year" for axis in analysis.axes), "repair_in_90_days"]
        for row, vehicle in zip(rows[1:], vehicles, strict=True):
            own = analysis.vehicles.get(vehicle.id)
            if own:
                row += [analysis.grids["all"].zones[vehicle.id], *own.yearly.values(), own.repair_in_90_days]
            row += [None] * (len(rows[0]) - len(row))
    rows[0] += [*_BATTERY, "powertrain", *_BASIS]
    for row, vehicle in zip(rows[1:], vehicles, strict=True):
        totals = recent.get(vehicle.key, Totals())
        row += [*_battery(totals), vehicle.known_powertrain, *_basis(view, totals)]
    return rows


@router.get("/export/{table}.{ending}")
def export(view: Open, table: str, ending: str) -> Response:
    if table not in TABLES or ending not in ("csv", "xlsx"):
        raise HTTPException(404)
    rows = with_own_units(_rows(view, table), view.words.units)
    return download(as_csv(rows) if ending == "csv" else as_xlsx(rows, table), f"{table}.{ending}")
