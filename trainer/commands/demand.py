"""`softpedal-trainer demand`"""

from pathlib import Path

import click

from edge.terminal.options import TypedNumber, json_option
from edge.terminal.output import print_json, print_table
from trainer.commands.options import home_option, open_existing, vehicle_option


@click.command()
@vehicle_option
@click.option("--speed", required=True, type=TypedNumber(10, 200), metavar="KMH")
@click.option("--gear", type=click.IntRange(1, 18), help="By default the highest that runs at this speed.")
@click.option("--accel", type=TypedNumber(-3, 4), default=0.0, metavar="MS2")
@click.option("--slope", type=TypedNumber(-15, 15), default=0.0, metavar="DEGREES")
@json_option
@home_option
def demand(
    vehicle_id: str, speed: float, gear: int | None, accel: float, slope: float, as_json: bool, home: Path
) -> None:
    """Say what a vehicle would burn one gear up, 10 km/h slower, or with gentler acceleration.

    Example: softpedal-trainer demand --vehicle "Van 7" --speed 70 --gear 4 --accel 0.5
    """
    from edge.core.vehicle import resolve_vehicle
    from edge.signals.gear_table import table_for
    from edge.trips.pipeline import dense, fuel_keys
    from trainer.exporting.parts import runnable
    from trainer.fuel.what_if import answers
    from trainer.releases.contents import in_service

    with open_existing(home) as catalogue, catalogue.transaction(write=False):
        row = catalogue.vehicle(vehicle_id)
        own, about, *_ = catalogue.learnt(row)
    models, vehicle = runnable(in_service(own)), resolve_vehicle(row.specs, log=about.specs)
    factor = about.calibration.get(fuel_keys(vehicle, models)[-1], 1.0)
    found = answers(models, vehicle, table_for(vehicle, dense(about.gear_evidence)), speed, gear, accel, slope)
    found = [a._replace(lph=round(a.lph * factor, 3), l_per_100km=round(a.l_per_100km * factor, 3)) for a in found]
    fitted = models.demand.entry.trained_on is not None
    if as_json:
        print_json({"model": "vehicle" if fitted else "factory", "answers": [answer._asdict() for answer in found]})
        return
    rows = [
        (a.change, f"{a.speed_kmh:g}", str(a.gear or "-"), f"{a.rpm:.0f}", f"{a.lph:.2f}", f"{a.l_per_100km:.2f}")
        for a in found
    ]
    print_table([("", "km/h", "gear", "rpm", "L/h", "L/100 km"), *rows], "<>>>>>")
    if accel > 0:
        click.echo("Gentler acceleration lasts longer, so most of its lower rate is fuel put off, not saved.")
    if not fitted:
        click.echo("These are the factory model's estimates: this vehicle has no demand model of its own.")
