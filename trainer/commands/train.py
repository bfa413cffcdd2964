"""`softpedal-trainer train`"""

from pathlib import Path

import click

from edge.terminal.options import json_option
from edge.terminal.output import print_json
from trainer.commands.options import home_option, open_existing


@click.command()
@click.option("--vehicle", "vehicle_id", metavar="ID", help="Only this one.")
@click.option("--study", is_flag=True, help="Also run the fuel paper's whole study.")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers can read the home.")
@json_option
@home_option
def train(vehicle_id: str | None, study: bool, cluster: str | None, as_json: bool, home: Path) -> None:
    """Fit each vehicle's models, and put them in service if they beat the present ones on its newest trips.

    Example: softpedal-trainer train --vehicle "Van 7" --study
    """
    with open_existing(home) as catalogue:
        with catalogue.transaction(write=False):
            only = None if vehicle_id is None else catalogue.vehicle(vehicle_id)
        from trainer.commands.reports import print_fleet, print_report
        from trainer.training.fleet import train_fleet
        from trainer.training.vehicle import Report

        def told(done: int, count: int, report: Report) -> None:
            click.echo(f"[{done}/{count}] {report.id}", err=True)
            if not as_json:
                print_report(report, study)

        found = train_fleet(catalogue, only, study, cluster, told)
    if as_json:
        print_json(found)
    else:
        print_fleet(found.style, found.grid)
        if found.style.replaced or any(report.changed for report in found.vehicles):
            click.echo("\nUnits get the new models once you run `softpedal-trainer publish`.")
