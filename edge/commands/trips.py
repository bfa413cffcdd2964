"""`softpedal trips` and `softpedal trip`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.commands.options import no_such_trip, unit_options
from edge.core.settings import Config
from edge.terminal.options import json_option
from edge.terminal.output import print_json

if TYPE_CHECKING:
    from edge.core.trip import Trip
    from edge.trips.debrief import Terms, Trend


def stored_trips(data: Path, config: Config) -> tuple[list[tuple["Trip", bool, "Trend | None"]], "Terms"]:
    """Each trip, whether it is open, and its trend."""
    from edge.store.store import FILE_NAME
    from edge.trips import journal
    from edge.trips.debrief import terms_of, trends
    from edge.trips.journal import with_models

    if not (data / FILE_NAME).exists():
        return [], terms_of(config)
    listed, price = with_models(data, lambda store, models: (journal.listing(store, models), journal.fuel_price(store)))
    found = trends([trip for trip, _ in listed], shared=bool(config.coach.drivers))
    return [(*pair, trend) for pair, trend in zip(listed, found, strict=True)], terms_of(config, price)


@click.command()
@json_option
@unit_options
def trips(as_json: bool, data: Path, config: Config) -> None:
    """List the stored trips, oldest first.

    Example: softpedal trips --json
    """
    from edge.terminal.listing import print_trips
    from edge.trips.export import describe

    listed, terms = stored_trips(data, config)
    if as_json:
        print_json([describe(*entry, terms) for entry in listed])
    elif listed:
        print_trips([entry[:2] for entry in listed], terms.units, config.logs.zone())
    else:
        click.echo(
            f"There are no trips in {data}. Record one with `softpedal run`, or add one with `softpedal replay`."
        )


@click.command()
@click.argument("trip_id", metavar="[ID]", required=False)
@unit_options
def trip(trip_id: str | None, data: Path, config: Config) -> None:
    """Tell of one trip, by default the newest: its worst moments, what its habits cost, and what to try.

    Example: softpedal trip
    """
    from edge.store.installed_bundles import InstalledBundles
    from edge.terminal.listing import headline, print_debrief
    from edge.trips.debrief import fleet_lines

    listed, terms = stored_trips(data, config)
    found = [entry for entry in listed if trip_id is None or entry[0].id == trip_id.strip().lower()]
    if not found:
        raise no_such_trip(data, trip_id)
    chosen, _, trend = found[-1]
    click.echo(headline(chosen, terms, config.logs.zone()))
    so_far = [entry[0] for entry in listed if entry[0].start <= chosen.start]
    print_debrief(chosen, trend, terms, InstalledBundles(data).run(lambda models: fleet_lines(so_far, models)))
