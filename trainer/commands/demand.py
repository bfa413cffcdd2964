"""`softpedal-trainer demand`"""

from pathlib import Path

import click

from edge.terminal.options import TypedNumber, json_option
from edge.terminal.output import print_json
from trainer.commands.options import home_option, open_existing, print_lines, vehicle_option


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
    from trainer.services import models
    from trainer.wording.models import lines_of_demand

    with open_existing(home) as catalogue:
        result = models.demand(
            catalogue, vehicle_id=vehicle_id, speed_kmh=speed, gear=gear, accel_ms2=accel, slope_deg=slope
        )
    if as_json:
        answers = [answer._asdict() for answer in result.answers]
        print_json({"model": "vehicle" if result.own_model else "factory", "answers": answers})
    else:
        print_lines(lines_of_demand(result))
