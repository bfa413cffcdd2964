"""`softpedal enrol` and `softpedal sync`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.commands.options import unit_options
from edge.core.errors import SoftpedalError
from edge.core.measures import counted
from edge.core.settings import Config
from edge.terminal.options import json_option
from edge.terminal.output import exit_on_failures, print_json

if TYPE_CHECKING:
    from edge.store.store import Store
    from edge.sync.session import Outcome


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@unit_options
def enrol(file: Path, data: Path, config: Config) -> None:
    """Join a trainer, with the file from `softpedal-trainer enrol`.

    Example: softpedal enrol van7.json
    """
    from edge.sync.join import join

    enrolment = join(file, data)
    click.echo(f"This unit is enrolled for {enrolment.vehicle}. Delete {file}, as it holds the unit's credential.")


@click.command()
@click.option(
    "--usb",
    "stick",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Use the stick mounted here.",
)
@json_option
@unit_options
def sync(stick: Path | None, as_json: bool, data: Path, config: Config) -> None:
    """Upload the stored trips, and take the newest release.

    Example: softpedal sync
    """
    from edge.health.verdict import note_sync
    from edge.store.enrolment_file import enrolment_of
    from edge.sync.link import reach

    if (enrolment := enrolment_of(data)) is None:
        raise SoftpedalError("This unit has no trainer. Join one with `softpedal enrol FILE`.")
    try:
        # Before the slow imports, as the timer mostly finds the trainer out of reach.
        way = stick or reach(enrolment)
        from edge.store.folder import sole_sync, with_store
        from edge.sync.session import Session
        from edge.sync.stick import sync_with_stick

        def job(store: "Store") -> "Outcome":
            session = Session(data, store, enrolment, config.privacy.positions)
            return sync_with_stick(session, way) if isinstance(way, Path) else session.over(way)

        with sole_sync(data):
            outcome = with_store(data, job)
    except SoftpedalError as error:
        note_sync(data, error)
        raise
    note_sync(data, None)
    if as_json:
        print_json(outcome)
    else:
        click.echo(_told(outcome, bool(stick)))
    exit_on_failures(outcome.problems)


def _told(outcome: "Outcome", by_stick: bool) -> str:
    news = {
        f"{counted(outcome.uploaded, 'trip')} {'put on the stick' if by_stick else 'uploaded'}.": True,
        f"{outcome.waiting} waiting.": outcome.waiting and not by_stick,
        f"{outcome.erased} erased at the operator's request.": outcome.erased,
        f"{outcome.dropped} dropped unsent, as the card was full.": outcome.dropped,
        f"Release {outcome.sequence} is in use." if outcome.sequence else "The factory models are in use.": True,
        f"Release {outcome.staged} starts after this trip.": outcome.staged,
    }
    return " ".join(words for words, applies in news.items() if applies)
