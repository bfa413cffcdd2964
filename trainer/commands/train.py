"""`softpedal-trainer train`"""

from pathlib import Path

import click

from edge.commands.common import json_option, print_json
from trainer.commands.common import home_option, open_existing


@click.command()
@click.option("--vehicle", "vehicle_id", metavar="ID", help="Only this one.")
@click.option("--study", is_flag=True, help="Also run the fuel paper's whole study.")
@json_option
@home_option
def train(vehicle_id: str | None, study: bool, as_json: bool, home: Path) -> None:
    """Fit each vehicle's models, and put them in service if they beat the present ones on its newest trips.

    Example: softpedal-trainer train --vehicle "Van 7" --study
    """
    with open_existing(home) as catalogue:
        with catalogue.transaction(write=False):
            # One that is known only from repair records has nothing of its own to train.
            recorded = "SELECT vehicle FROM facts UNION SELECT vehicle FROM repairs"
            driven = f"key NOT IN ({recorded} EXCEPT SELECT vehicle FROM trips)"
            vehicles = catalogue.vehicles(driven) if vehicle_id is None else [catalogue.vehicle(vehicle_id)]
        from trainer.commands.reports import print_fleet, print_report
        from trainer.regrid import train_grid
        from trainer.restyle import train_style
        from trainer.train import train_vehicle

        reports = []
        for vehicle in vehicles:
            reports.append(train_vehicle(catalogue, vehicle, study))
            if not as_json:
                print_report(reports[-1], study)
        style, grid = train_style(catalogue), train_grid(catalogue, None if vehicle_id is None else vehicles[0])
    if as_json:
        print_json({"vehicles": reports, "style": style, "grid": grid})
    else:
        print_fleet(style, grid)
