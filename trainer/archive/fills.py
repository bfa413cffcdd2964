"""A vehicle's fuel fills."""

from typing import NamedTuple

from trainer.archive.catalogue import Catalogue, VehicleRow


class FillRow(NamedTuple):
    time: int
    place: int
    """Tells apart the fills of one vehicle that have the same time."""
    litres: float
    cost: float | None
    odometer_km: float | None
    partial: bool
    missed: bool


def fills_of(catalogue: Catalogue, vehicle: VehicleRow) -> list[FillRow]:
    query = f"SELECT {', '.join(FillRow._fields)} FROM fills WHERE vehicle = ? ORDER BY time, place"
    return [FillRow(*row) for row in catalogue.db.execute(query, [vehicle.key])]
