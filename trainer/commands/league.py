"""`softpedal-trainer league`"""

from pathlib import Path

import click

from edge.terminal.options import TypedNumber, json_option
from edge.terminal.output import print_json
from trainer.commands.options import home_option, open_existing, period_option, print_lines


@click.command()
@period_option
@click.option(
    "--min-km", type=TypedNumber(0, 10**7), metavar="KM", help="Rank those who drove this far. By default 100."
)
@json_option
@home_option
def league(period: str, min_km: float | None, as_json: bool, home: Path) -> None:
    """Rank drivers by the fuel that they use beyond what the same vehicle needs on the same roads.

    Example: softpedal-trainer league --period last-month
    """
    from trainer.archive.settings import settings_of
    from trainer.services import league as service
    from trainer.services import needs
    from trainer.services.periods import period_of
    from trainer.wording.league import lines_of_league

    with open_existing(home) as catalogue:
        chosen = period_of(catalogue, period)
        for failure in needs.update(catalogue):
            click.echo(failure, err=True)
        found = service.league(catalogue, period=chosen, min_km=service.MIN_KM if min_km is None else min_km)
    if as_json:
        print_json(found)
    else:
        print_lines(lines_of_league(found, settings_of(home).display.terms().units))
