"""An import of logs as text."""

from edge.core.errors import Choose, SoftpedalError
from edge.core.measures import METRIC, Units, counted
from trainer.services.importing import ImportedFleet, ImportedLogs


def lines_of_import(result: ImportedLogs, units: Units = METRIC) -> list[str]:
    line = f"{result.vehicle_id}{' (new vehicle)' if result.is_new else ''}: {_totals([result], units)}."
    if result.known_files:
        line += f" {counted(result.known_files, 'file')} held nothing new."
    return [line]


def lines_of_fleet(fleet: ImportedFleet, units: Units = METRIC) -> list[str]:
    """A line for each vehicle, and their total."""
    lines = [
        line + (f" {counted(len(one.failures), 'error')}." if one.failures else "")
        for one in fleet.vehicles
        for line in lines_of_import(one, units)
    ]
    return [*lines, f"In all, {counted(len(fleet.vehicles), 'vehicle')}: {_totals(fleet.vehicles, units)}."]


def notes_of_import(*results: ImportedLogs) -> list[SoftpedalError]:
    """What the operator should know, though it is no failure."""
    if not (erased := sum(result.erased for result in results)):
        return []
    remedy = Choose("restore_erased", purpose="bring erased trips back")
    return [SoftpedalError(f"Left out {counted(erased, 'trip')} that had been erased.", remedy)]


def _totals(results: list[ImportedLogs], units: Units) -> str:
    hours, km = sum(one.duration_s for one in results) / 3600, sum(one.distance_km for one in results)
    trips = counted(sum(one.trips for one in results), "new trip")
    return f"{trips}, {hours:.1f} h, {km / units.km_per_unit:.0f} {units.distance}"
