"""`softpedal-trainer backup`"""

from pathlib import Path

import click

from edge.core.measures import counted
from edge.terminal.output import exit_on_failures
from trainer.commands.options import home_option


@click.command()
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The .tar.gz file.")
@home_option
def backup(out: Path, home: Path) -> None:
    """Write the whole home as one archive, even while `serve` runs. To restore it, unpack it with `tar -xf`.

    An earlier archive is replaced only if the new one has all that it had, or that was erased on purpose. Otherwise the
    new one is written beside it.

    Example: softpedal-trainer backup --out /media/disk/softpedal.tar.gz
    """
    from trainer.services.backup import back_up

    path, trips, problems = back_up(home, out)
    click.echo(f"Wrote {path}, with {counted(trips, 'trip')}. Keep it private, as it holds the keys and the routes.")
    exit_on_failures(problems)
