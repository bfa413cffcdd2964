"""`softpedal trips`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.commands.common import json_option, print_json, print_table, unit_options
from edge.config import Config

if TYPE_CHECKING:
    from edge.trip import Trip


@click.command()
@json_option
@unit_options
def trips(as_json: bool, data: Path, config: Config) -> None:
    """List the stored trips, oldest first.

    Example: softpedal trips --json
    """
    from edge import journal
    from edge.export import describe
    from edge.inference.runtime import load_models
    from edge.store.folder import with_store
    from edge.store.store import FILE_NAME

    listed = with_store(data, partial(journal.listing, models=load_models())) if (data / FILE_NAME).exists() else []
    if as_json:
        print_json([describe(trip, is_open) for trip, is_open in listed])
    elif listed:
        _print_trips(listed, config)
    else:
        click.echo(
            f"There are no trips in {data}. Record one with `softpedal run`, or add one with `softpedal replay`."
        )


def _print_trips(listed: list[tuple["Trip", bool]], config: Config) -> None:
    from edge.dashboard import parked
    from edge.display import figures
    from edge.units import UNITS, local_time

    units = UNITS[config.display.units]
    rows = [("trip", "start", "time", "distance", "fuel", units.economy, "source", "grade", "events", "")]
    for trip, is_open in listed:
        view = parked(trip, "")
        notes = {
            "open": is_open,
            "petrol assumed": view.petrol_assumed,
            "date unsure": trip.clock in ("system", "file"),
        }
        rows.append(
            (
                trip.id,
                local_time(trip.start, config.logs.zone()),
                figures.duration(view.seconds),
                figures.distance(view.km, units),
                figures.volume(view.litres, units),
                "~" * view.estimate + figures.economy(view.litres, view.km, units),
                (trip.summary and trip.summary.fuel_source) or figures.UNKNOWN,
                figures.UNKNOWN if view.grade is None else str(view.grade),
                str(sum(count for _, count in view.events)),
                ", ".join(note for note, applies in notes.items() if applies),
            )
        )
    print_table(rows, "<<>>>><>><")
    if any(row[5].startswith("~") for row in rows):
        click.echo("~ is an estimate")
