"""`softpedal-trainer status`"""

from pathlib import Path

import click

from edge.terminal.options import json_option
from edge.terminal.output import print_json, print_table
from trainer.commands.options import home_option


@click.command()
@json_option
@home_option
def status(as_json: bool, home: Path) -> None:
    """List the vehicles, with their trips, releases and alerts.

    Example: softpedal-trainer status --json
    """
    from trainer.archive.catalogue import FILE_NAME, Catalogue
    from trainer.services.overview import overview

    vehicles, cost = [], 0
    if (home / FILE_NAME).exists():
        with Catalogue(home) as catalogue, catalogue.transaction(write=False):
            vehicles = overview(catalogue)
            cost = round(catalogue.db.execute("SELECT total(cost) FROM repairs").fetchone()[0], 2)
    if as_json:
        print_json({"vehicles": vehicles, "repair_cost": cost})
    elif not vehicles:
        click.echo(f"{home} holds no trips yet. Add some with `softpedal-trainer import`, or `enrol` a unit.")
    else:
        rows = [
            (
                *(v.id, str(v.trips), f"{v.hours:.1f}", f"{v.distance_km:.0f}", (v.last_seen or "never")[:10]),
                *(
                    v.fuel_model,
                    str(v.published),
                    "revoked" if v.units and all(u.revoked for u in v.units) else str(v.sequence),
                    "; ".join(v.alerts),
                ),
            )
            for v in vehicles
        ]
        header = ("vehicle", "trips", "hours", "km", "last seen", "trained", "published", "runs", "")
        print_table([header, *rows], "<>>><<>><")
