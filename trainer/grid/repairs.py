"""Repair lines with their systems, for listing."""

from typing import NamedTuple

from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.settings import Settings
from trainer.repair_notes.review import corrections
from trainer.repair_notes.sorter import sort_notes

SHOWN = 25


class Line(NamedTuple):
    vehicle: str
    time: int
    description: str
    system: str
    cost: float | None
    odometer_km: float | None
    downtime_h: float | None
    invoice: str | None


def all_repairs(
    catalogue: Catalogue, settings: Settings, where: str = "1 ORDER BY time", *arguments: object
) -> list[Line]:
    query = (
        f"SELECT id, {', '.join(Line._fields[1:])} FROM repairs JOIN vehicles ON vehicles.key = vehicle WHERE {where}"
    )
    rows = catalogue.db.execute(query, arguments).fetchall()
    notes = list({row[2] for row in rows if not row[3]})
    guesses = dict(zip(notes, sort_notes(notes, corrections(catalogue), settings.fleet.language_model), strict=True))
    return [line._replace(system=line.system or guesses[line.description].system) for line in map(Line._make, rows)]


def newest_repairs(catalogue: Catalogue, vehicle: VehicleRow, settings: Settings) -> list[Line]:
    return all_repairs(catalogue, settings, f"vehicle = ? ORDER BY time DESC LIMIT {SHOWN}", vehicle.key)
