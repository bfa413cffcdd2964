"""`softpedal-trainer status`"""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.core.errors import Run, SoftpedalError
from edge.terminal.options import json_option
from edge.terminal.output import print_json
from trainer.commands.options import home_option, open_existing, print_lines, search_option

if TYPE_CHECKING:
    from trainer.services.diagnosis import Condition

# Spelt out, so that --help imports no service. They stand in the order of its own.
CONDITIONS = ("visit", "cut-off", "quiet", "never-synced", "unchecked", "working", "replaced", "revoked")


@click.command()
@click.option("--unit", metavar="ID", help="Show one unit's checks and log. Give its id, or its vehicle's.")
@click.option("--condition", type=click.Choice(CONDITIONS), help="List only the units in this condition.")
@search_option
@click.option("--all", "in_full", is_flag=True, help="List every unit and vehicle, however many there are.")
@json_option
@home_option
def status(unit: str | None, condition: str | None, search: str, in_full: bool, as_json: bool, home: Path) -> None:
    """Show which units need a visit, and the vehicles with their trips, releases and alerts.

    Example: softpedal-trainer status --condition visit
    """
    from trainer.services import diagnosis

    if unit is not None and (condition or search):
        raise click.UsageError("--unit shows one unit, so it takes no --condition or --search.")
    if unit is not None:
        _show_unit(home, unit, as_json)
    elif condition or search:
        _show_units(
            home, dict(zip(CONDITIONS, diagnosis.CONDITIONS, strict=True)).get(condition or ""), search, as_json
        )
    else:
        _show_fleet(home, in_full, as_json)


def _show_fleet(home: Path, in_full: bool, as_json: bool) -> None:
    from trainer.archive.catalogue import FILE_NAME, Catalogue
    from trainer.services.overview import FleetStatus, fleet_status
    from trainer.services.unit_status import list_reports
    from trainer.wording.status import json_of_status, lines_of_status

    result, units = FleetStatus([], 0), None
    if (home / FILE_NAME).exists():
        with Catalogue(home) as catalogue:
            result, units = fleet_status(catalogue), None if as_json else list_reports(catalogue)
    if as_json:
        print_json(json_of_status(result))
    elif result.vehicles:
        print_lines(lines_of_status(result, units, in_full, _width()))
    else:
        click.echo(f"{home} holds no trips yet. Add some with `softpedal-trainer import`, or `enrol` a unit.")


def _show_units(home: Path, condition: "Condition | None", search: str, as_json: bool) -> None:
    from trainer.archive.settings import settings_of
    from trainer.services.unit_status import list_reports
    from trainer.wording.unit_status import as_listed, lines_of_units

    with open_existing(home) as catalogue:
        listed = list_reports(catalogue, search=search, condition=condition)
    if as_json:
        print_json(listed._asdict() | {"units": list(map(as_listed, listed.units))})
    else:
        print_lines(lines_of_units(listed, settings_of(home).fleet.zone(), True, _width()))


def _show_unit(home: Path, name: str, as_json: bool) -> None:
    from trainer.archive.settings import settings_of
    from trainer.services.unit_status import unit_in_full
    from trainer.wording.unit_status import as_listed, lines_of_unit

    with open_existing(home) as catalogue:
        found = unit_in_full(catalogue, name=name, with_log=True)
    if found is None:
        raise SoftpedalError(
            f"{name!r} is no unit, and no vehicle with one.", Run("trainer", "status --all", "list them")
        )
    if as_json:
        print_json({"unit": as_listed(found.report), "log": found.log})
    else:
        print_lines(lines_of_unit(found, settings_of(home).fleet.zone(), _width()))


def _width() -> int:
    return min(max(shutil.get_terminal_size().columns, 60), 120)
