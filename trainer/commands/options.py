"""What the trainer's commands share."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
import platformdirs

from edge.core.errors import Run, SoftpedalError
from edge.core.settings import DateOrder, LogSettings
from edge.terminal.options import Command, date_order_option

if TYPE_CHECKING:
    from trainer.archive.catalogue import Catalogue

EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="SOFTPEDAL_HOME",
    default=lambda: platformdirs.user_data_path("softpedal-trainer", appauthor=False),
    help="The trainer's folder.",
)
vehicle_option = click.option("--vehicle", "vehicle_id", required=True, metavar="ID")
cluster_option = click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers can read the home.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
search_option = click.option("--search", default="", metavar="WORDS", help="List only those with all these words.")


urls_option = click.option(
    "--url", "urls", required=True, multiple=True, help="Where units reach `serve`. Repeat it for each network."
)
settings_option = click.option(
    "--settings", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="The unit's settings, in TOML."
)

period_option = click.option(
    "--period",
    default="",
    metavar="PERIOD",
    help="7d, 30d, 90d, 365d, month, last-month, year, last-year, all, or days such as 2025-01-01..2025-03-31."
    " By default the newest 90 days of driving.",
)


def date_options(command: Command) -> Command:
    zone = click.option("--timezone", metavar="ZONE", help="For times that name none, such as Europe/Berlin.")
    return zone(date_order_option(command))


def log_settings(timezone: str | None, date_order: DateOrder | None, home: Path) -> LogSettings:
    """Times that name no zone are in the one that was typed, or else in the fleet's."""
    from trainer.archive.settings import settings_of

    try:
        return LogSettings(timezone or settings_of(home).fleet.timezone, date_order)
    except ValueError as error:
        raise SoftpedalError(f"{error}.") from error


def open_existing(home: Path) -> "Catalogue":
    from trainer.archive.catalogue import FILE_NAME, Catalogue

    if not (home / FILE_NAME).exists():
        raise SoftpedalError(f"{home} holds no trips yet.", Run("trainer", "import", "add some"))
    return Catalogue(home)


@contextmanager
def open_to_change(home: Path, dry_run: bool) -> Iterator["Catalogue"]:
    """Opens the home, and makes it if it is new. A dry run makes none."""
    from tempfile import TemporaryDirectory

    from trainer.archive.catalogue import FILE_NAME, Catalogue

    with ExitStack() as stack:
        if dry_run and not (home / FILE_NAME).exists():
            home = Path(stack.enter_context(TemporaryDirectory()))
        yield stack.enter_context(Catalogue(home))


def print_preview(lines: Iterable[str]) -> None:
    print_lines([*lines, "This was a dry run. Nothing has changed."])


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
