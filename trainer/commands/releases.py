"""`softpedal-trainer publish` and `rollback`"""

from pathlib import Path

import click

from edge.terminal.output import exit_on_failures
from trainer.commands.options import home_option, open_existing
from trainer.services.progress import Progress

one_or_all = click.option("--vehicle", "vehicle_id", metavar="ID", help="Only this one. By default all.")


@click.command()
@one_or_all
@home_option
def publish(vehicle_id: str | None, home: Path) -> None:
    """Sign the newest models and release them. Units take them at their next sync.

    Example: softpedal-trainer publish --vehicle "Van 7"
    """
    from trainer.services import releases

    with open_existing(home) as catalogue:
        exit_on_failures(releases.publish(catalogue, vehicle_id=vehicle_id, on_progress=_show).failures)


@click.command()
@one_or_all
@home_option
def rollback(vehicle_id: str | None, home: Path) -> None:
    """Release the models of the release before again, under a higher number.

    Example: softpedal-trainer rollback --vehicle "Van 7"
    """
    from trainer.services import releases

    with open_existing(home) as catalogue:
        exit_on_failures(releases.rollback(catalogue, vehicle_id=vehicle_id, on_progress=_show).failures)


def _show(progress: Progress) -> None:
    from trainer.services.releases import Released
    from trainer.wording.releases import line_of_release

    if isinstance(progress.latest, Released):
        click.echo(line_of_release(progress.latest))
