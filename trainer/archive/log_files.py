"""The log files that have been imported, so that one is not read twice."""

from trainer.archive.catalogue import Catalogue, VehicleRow


def has_file(catalogue: Catalogue, vehicle: VehicleRow, digest: str) -> bool:
    query = "SELECT 1 FROM imported_files WHERE vehicle = ? AND digest = ?"
    return catalogue.db.execute(query, [vehicle.key, digest]).fetchone() is not None


def note_file(catalogue: Catalogue, vehicle: VehicleRow, digest: str) -> None:
    catalogue.db.execute("INSERT OR IGNORE INTO imported_files VALUES (?, ?)", [vehicle.key, digest])


def forget_files(catalogue: Catalogue, vehicle: VehicleRow) -> None:
    """The vehicle's logs are read again at their next import, and not passed over as known."""
    catalogue.db.execute("DELETE FROM imported_files WHERE vehicle = ?", [vehicle.key])
