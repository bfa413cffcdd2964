"""`softpedal-trainer status`"""

from pathlib import Path
from typing import Any

import click

from edge.commands.common import json_option, print_json, print_table
from trainer.commands.common import home_option


@click.command()
@json_option
@home_option
def status(as_json: bool, home: Path) -> None:
    """List the vehicles, with their trips, models and alerts.

    Example: softpedal-trainer status --json
    """
    from edge.units import iso_time
    from trainer.archive.catalogue import FILE_NAME, Catalogue

    vehicles: list[dict[str, Any]] = []
    if (home / FILE_NAME).exists():
        with Catalogue(home) as catalogue, catalogue.transaction(write=False):
            totals, fitted = catalogue.totals(), catalogue.keys_with_models()
            for row in catalogue.vehicles():
                trips, seconds, km, newest = totals.get(row.key, (0, 0, 0.0, 0))
                vehicles.append(
                    {
                        "id": row.id,
                        "trips": trips,
                        "hours": round(seconds / 3600, 2),
                        "distance_km": round(km, 1),
                        "last_seen": iso_time(newest) if trips else None,
                        "sequence": 0,
                        "fuel_model": "own" if row.key in fitted else "factory",
                        "drift_since": iso_time(row.drift_since) if row.drift_since else None,
                    }
                )
    if as_json:
        print_json({"vehicles": vehicles, "repair_cost": 0})
    elif not vehicles:
        click.echo(f"{home} holds no trips yet. Add some with `softpedal-trainer import`.")
    else:
        rows = [
            (
                *(v["id"], str(v["trips"]), f"{v['hours']:.1f}", f"{v['distance_km']:.0f}"),
                *((v["last_seen"] or "never")[:10], v["fuel_model"]),
                f"FUEL DRIFT since {v['drift_since'][:10]}" if v["drift_since"] else "",
            )
            for v in vehicles
        ]
        print_table([("vehicle", "trips", "hours", "km", "last seen", "fuel model", ""), *rows], "<>>><<<")
