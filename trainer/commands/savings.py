"""`softpedal-trainer savings`"""

import sys
from datetime import datetime
from pathlib import Path

import click

from edge.terminal.options import json_option
from edge.terminal.output import print_json
from trainer.commands.options import cluster_option, home_option, open_existing, print_lines

HOW_TO_BEGIN = "To prove a saving, run `softpedal-trainer trial start`. For imported logs, give --since and --vehicle."


@click.command()
@click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="The day, as in 2025-04-01, from which the named vehicles were coached. All others never were.",
)
@click.option("--vehicle", "vehicle_ids", multiple=True, metavar="ID", help="A coached vehicle. Repeat it for each.")
@cluster_option
@json_option
@home_option
def savings(
    since: datetime | None, vehicle_ids: tuple[str, ...], cluster: str | None, as_json: bool, home: Path
) -> None:
    """Say what coaching saved, with its 95% interval. Without options, each trip says whether it was coached.

    Example: softpedal-trainer savings --since 2025-04-01 --vehicle van-7 --vehicle van-9
    """
    from trainer.archive import rollups
    from trainer.archive.settings import settings_of
    from trainer.services import savings as service
    from trainer.wording.savings import json_of_savings, lines_of_savings

    bar = click.progressbar(length=100, label="Reading trips", file=sys.stderr, hidden=not sys.stderr.isatty())
    with open_existing(home) as catalogue, bar:
        found = service.savings(
            catalogue,
            since=since.date() if since else None,
            vehicle_ids=vehicle_ids,
            cluster=cluster,
            on_progress=lambda progress: bar.update(100 * progress.done // progress.total - bar.pos),
        )
        with catalogue.transaction(write=False):
            price = rollups.fuel_price(catalogue)
    settings = settings_of(home)
    if as_json:
        print_json(json_of_savings(found) | {"simulated": settings.fleet.simulated})
        return
    if settings.fleet.simulated:
        click.echo("This fleet is simulated.")
    print_lines(lines_of_savings(found, settings.display.terms(price), settings.fleet.zone()))
    if found.main.lacking == "coached trips":
        click.echo(f"The named vehicles have no trip since {since:%Y-%m-%d}." if since else HOW_TO_BEGIN)
