"""Tables as CSV. They are metric, as their headers say."""

import csv
import io
from collections.abc import Iterable, Sequence

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from edge.core.measures import iso_time
from edge.tabular.cells import as_text_cell
from trainer.archive import rollups
from trainer.archive.records import RepairLine
from trainer.archive.rollups import Grades, Scope, Totals
from trainer.console.view import Open, View
from trainer.grid.results import Analysis
from trainer.services.notes import list_repairs

router = APIRouter()
TABLES = ("vehicles", "drivers", "trips", "repairs")
_TOTALS = ("trips", "distance_km", "fuel_l", "co2_kg", "grade", "events", "lost_l")
# These come last, so that the earlier columns keep their places.
_BATTERY = ("battery_kwh", "lost_kwh")
_TYPES = {"csv": "text/csv", "gpx": "application/gpx+xml", "json": "application/json"}


def download(text: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return Response(text, headers=headers, media_type=_TYPES[name.rpartition(".")[2]])


def _battery(totals: Totals) -> list[float | None]:
    return [round(kwh, 2) if totals.charged_km else None for kwh in (totals.kwh, totals.lost_kwh)]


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


def _rows(view: View, table: str) -> Iterable[Sequence[object]]:
    catalogue, analysis = view.catalogue, view.analysis() if table == "vehicles" else ""
    if table == "repairs":
        return [
            ("vehicle", "date", *RepairLine._fields[2:]),
            *((one.vehicle, view.words.day(one.time), *one[2:]) for one in list_repairs(catalogue)),
        ]
    with view.reading():
        if table == "trips":
            listed = rollups.trips(catalogue, Scope(), -1)
            return [
                ("vehicle", *rollups.Listed._fields[2:]),
                *((t.vehicle_id, t.id, iso_time(t.start), *t[4:]) for t in listed),
            ]
        if table == "drivers":
            return [
                ("driver", *_TOTALS, *_BATTERY),
                *(
                    (name, *_figures(view, *own), *_battery(own[0]))
                    for name, own in rollups.by_driver(catalogue).items()
                ),
            ]
        recent, vehicles = rollups.by_vehicle(catalogue), catalogue.vehicles()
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
    rows[0] += [*_BATTERY, "powertrain"]
    for row, vehicle in zip(rows[1:], vehicles, strict=True):
        row += [*_battery(recent.get(vehicle.key, Totals())), vehicle.known_powertrain]
    return rows


@router.get("/export/{table}.csv")
def export(view: Open, table: str) -> Response:
    if table not in TABLES:
        raise HTTPException(404)
    # The mark tells Excel that the file is UTF-8.
    out = io.StringIO("\ufeff")
    out.seek(1)
    csv.writer(out).writerows([as_text_cell(c) if isinstance(c, str) else c for c in row] for row in _rows(view, table))
    return download(out.getvalue(), f"{table}.csv")
