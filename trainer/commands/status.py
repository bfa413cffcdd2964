"""`softpedal-trainer status`"""

from pathlib import Path

import click

from edge.terminal.options import json_option
from edge.terminal.output import print_json
from trainer.commands.options import home_option, print_lines


@click.command()
@json_option
@home_option
def status(as_json: bool, home: Path) -> None:
    """List the vehicles, with their trips, releases and alerts.

    Example: softpedal-trainer status --json
    """
    from trainer.archive.catalogue import FILE_NAME, Catalogue
    from trainer.services.overview import FleetStatus, fleet_status
    from trainer.wording.status import json_of_status, lines_of_status

    result = FleetStatus([], 0)
    if (home / FILE_NAME).exists():
        with Catalogue(home) as catalogue:
            result = fleet_status(catalogue)
    if as_json:
        print_json(json_of_status(result))
    elif result.vehicles:
        print_lines(lines_of_status(result))
    else:
        click.echo(f"{home} holds no trips yet. Add some with `softpedal-trainer import`, or `enrol` a unit.")
