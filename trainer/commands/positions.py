"""`softpedal-trainer keep-positions`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.terminal.output import exit_on_failures
from trainer.commands.options import home_option, open_existing, print_lines

if TYPE_CHECKING:
    from trainer.archive.catalogue import Catalogue


@click.command("keep-positions")
@click.argument("days", type=click.IntRange(1, 36_500), required=False)
@click.option("--for-ever", is_flag=True, help="Delete no more positions.")
@click.option(
    "--today", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Vouch for the date, if no recent trip does."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@home_option
def keep_positions(days: int | None, for_ever: bool, today: datetime | None, yes: bool, home: Path) -> None:
    """Set for how many DAYS positions are kept, and delete older ones for good. Without DAYS, show the setting.

    Example: softpedal-trainer keep-positions 90
    """
    from trainer.services import positions
    from trainer.wording.positions import line_of_setting, lines_of_deleted, lines_of_plan

    if (days and for_ever) or (today and not days):
        raise click.UsageError("Give DAYS, with or without --today, or --for-ever.")
    deleted = positions.Deleted()
    with open_existing(home) as catalogue:
        if for_ever:
            positions.keep_for_ever(catalogue)
        elif days:
            plan = positions.preview(catalogue, days=days, today=today.date() if today else None)
            click.echo("\n".join(lines_of_plan(plan, "give today's date with --today")), err=True)
            if not yes:
                click.confirm("Go on?", abort=True, err=True)
            deleted = positions.keep_for(catalogue, plan)
        print_lines([line_of_setting(positions.kept_days(catalogue)), *lines_of_deleted(deleted)])
    exit_on_failures(deleted.failures)


def sweep_positions(catalogue: "Catalogue") -> None:
    """For the commands that a fleet runs in place of `serve`."""
    from trainer.archive.positions import kept_days

    with catalogue.transaction(write=False):
        # Most fleets set no limit, and are spared the slow imports below.
        if kept_days(catalogue) is None:
            return
    from trainer.services.positions import sweep
    from trainer.wording.positions import lines_of_deleted

    deleted = sweep(catalogue)
    for line in (*lines_of_deleted(deleted), *deleted.failures):
        click.echo(line, err=True)
