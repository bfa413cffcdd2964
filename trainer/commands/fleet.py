"""`softpedal-trainer fleet`"""

from pathlib import Path

import click

from edge.commands.common import exit_on_failures
from edge.config import DateOrder
from trainer.commands.common import date_options, home_option, log_settings


@click.group()
def fleet() -> None:
    """Fleet records."""


@fleet.command("import")
@click.option("--fills", required=True, type=click.Path(path_type=Path), metavar="FILE", help="CSV or Excel.")
@date_options
@home_option
def import_records(fills: Path, timezone: str | None, date_order: DateOrder | None, home: Path) -> None:
    """Add fuel fills, which calibrate each vehicle's fuel figure at the next `train`.

    Example: softpedal-trainer fleet import --fills fills.csv
    """
    from trainer.archive.catalogue import Catalogue
    from trainer.fleet.fills import read_fills

    sheet = read_fills(fills, log_settings(timezone, date_order))
    with Catalogue(home) as catalogue, catalogue.transaction():
        for vehicle_id, rows in sheet.fills.items():
            catalogue.replace_fills(catalogue.ensure_vehicle(vehicle_id), rows)
    click.echo(f"{sum(map(len, sheet.fills.values()))} fills of {len(sheet.fills)} vehicles are stored.")
    exit_on_failures([f"{fills}, {reason}." for reason in sheet.rejected])
