"""`softpedal enrol` and `softpedal sync`"""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from edge.commands.options import settings_file, unit_options
from edge.core.errors import Run, SoftpedalError, StoreError
from edge.core.measures import counted
from edge.core.settings import Config
from edge.terminal.options import json_option
from edge.terminal.output import exit_on_failures, in_words, print_json

if TYPE_CHECKING:
    from edge.store.store import Store
    from edge.sync.session import Outcome


def _is_unattended() -> bool:
    """Whether a service runs this, so that the cab's screen is the only way to tell anybody."""
    return "SOFTPEDAL_UNATTENDED" in os.environ


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@unit_options
def enrol(file: Path, data: Path, config: Config) -> None:
    """Join a trainer, with the file from `softpedal-trainer enrol`.

    Example: softpedal enrol van7.json
    """
    from edge.health.verdict import of_settings
    from edge.store import notices
    from edge.sync.join import join

    try:
        enrolment = join(file, data, settings_file())
    except SoftpedalError as error:
        if not _is_unattended():
            raise
        # The service reads a copy, whose path means nothing to a tech.
        why = error.message.replace(str(file), "softpedal-enrolment.json on the card")
        words = f"Write the card again with softpedal-trainer card. {why}"
        notices.post(data, "enrol", "REFUSED", words, for_s=180)
        raise SoftpedalError(words) from error
    tidy = "" if _is_unattended() else f" Delete {file}, as it holds the unit's credential."
    click.echo(f"This unit is enrolled for {enrolment.vehicle}.{tidy}")
    for check in of_settings(enrolment):
        click.echo(f"Note: {check.detail}. {check.advice}", err=True)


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
    from edge.sync import stick_notice

    if stick and _is_unattended():
        outcome = stick_notice.watch(data, stick, lambda: _sync(stick, data))
    else:
        outcome = _sync(stick, data)
    if as_json:
        print_json(asdict(outcome) | {"problems": [in_words(problem) for problem in outcome.problems]})
    else:
        click.echo(_summary_line(outcome, bool(stick)))
    exit_on_failures(stick_notice.failures_of(outcome) if stick and _is_unattended() else outcome.problems)


def _sync(stick: Path | None, data: Path) -> "Outcome":
    from edge.health.verdict import note_sync
    from edge.store.enrolment_file import enrolment_of
    from edge.sync.link import reach

    if (enrolment := enrolment_of(data)) is None:
        raise SoftpedalError(
            "This unit has no trainer.",
            Run("trainer", "card", "write a Pi's card for a vehicle"),
            Run("unit", "enrol FILE", "join with a file"),
        )
    try:
        # Before the slow imports, which are in vain if the trainer is out of reach.
        way = stick or reach(enrolment, data)
        from edge.health.board import Board
        from edge.health.report import diagnosis_of, with_models
        from edge.store.folder import sole_sync, with_store
        from edge.sync.distress import send_distress
        from edge.sync.session import Session
        from edge.sync.stick import sync_with_stick

        def job(store: "Store") -> "Outcome":
            session = Session(data, store, enrolment, settings_file())
            session.diagnose = partial(with_models, diagnosis_of(data, Board(), bool(stick)))
            return sync_with_stick(session, way) if isinstance(way, Path) else session.over(way)

        with sole_sync(data):
            try:
                outcome = with_store(data, job)
            except StoreError as error:
                send_distress(data, way, enrolment, diagnosis_of(data, Board(), bool(stick), error))
                raise
    except SoftpedalError as error:
        note_sync(data, error)
        raise
    note_sync(data, None)
    return outcome


def _summary_line(outcome: "Outcome", by_stick: bool) -> str:
    news = [f"{counted(outcome.uploaded, 'trip')} {'put on the stick' if by_stick else 'uploaded'}."]
    if outcome.fills:
        news.append(f"{counted(outcome.fills, 'fill')} uploaded.")
    if outcome.waiting and not by_stick:
        news.append(f"{outcome.waiting} waiting.")
    if outcome.erased:
        news.append(f"{outcome.erased} erased at the operator's request.")
    if outcome.dropped:
        news.append(f"{outcome.dropped} dropped unsent, as the card was full.")
    news.append(f"Release {outcome.sequence} is in use." if outcome.sequence else "The factory models are in use.")
    if outcome.staged:
        news.append(f"Release {outcome.staged} starts after this trip.")
    if outcome.software and outcome.software.state == "fetching":
        news.append(f"{outcome.software.fetched_pct:.0f}% of the new software is here.")
    if outcome.software and outcome.software.state == "waiting":
        news.append("New software is here, and starts while the vehicle is parked.")
    if outcome.new_settings:
        news.append("New settings hold from the next trip.")
    if outcome.silent_until:
        news.append(f"The coach is silent for a trial until {outcome.silent_until}.")
    return " ".join(news)
