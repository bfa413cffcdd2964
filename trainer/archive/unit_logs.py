"""The end of each unit's log. It is kept apart from the unit's health, which viewers see too."""

from trainer.archive.catalogue import Catalogue
from trainer.archive.units import Unit


def save_log(catalogue: Catalogue, unit: Unit, lines: list[str]) -> None:
    catalogue.db.execute(
        "INSERT INTO unit_logs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET text = excluded.text"
        " WHERE text != excluded.text",
        [unit.id, unit.vehicle, "\n".join(lines)],
    )


def log_of(catalogue: Catalogue, unit: Unit) -> list[str]:
    row = catalogue.db.execute("SELECT text FROM unit_logs WHERE unit = ?", [unit.id]).fetchone()
    return row[0].splitlines() if row else []


def delete_logs(catalogue: Catalogue, vehicle_key: int) -> None:
    catalogue.db.execute("DELETE FROM unit_logs WHERE vehicle = ?", [vehicle_key])
