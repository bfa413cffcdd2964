"""`softpedal export`"""

import io
import sys
from functools import partial
from pathlib import Path

import click

from edge.commands.options import no_such_trip, unit_options
from edge.core.settings import Config


@click.command()
@click.option("--trip", "trip_id", metavar="ID", help="Only this trip, from `softpedal trips`.")
@click.option("--format", "form", type=click.Choice(["csv", "gpx"], case_sensitive=False), default="csv")
@unit_options
def export(trip_id: str | None, form: str, data: Path, config: Config) -> None:
    """Print the stored samples, one row a second.

    Example: softpedal export --format gpx > trips.gpx
    """
    from edge.core.readings import without_positions
    from edge.store.folder import with_store
    from edge.store.installed_bundles import InstalledBundles
    from edge.store.store import FILE_NAME, Store
    from edge.trips import journal
    from edge.trips.export import write_csv, write_gpx

    bundles = InstalledBundles(data)
    stored = (data / FILE_NAME).exists()
    # Checked first, so that damage is dealt with before any output has gone.
    trips = with_store(data, partial(journal.sound_trips, trip_id=trip_id, placed=form == "gpx")) if stored else []
    if not trips and (trip_id or form == "gpx"):
        raise no_such_trip(data, trip_id, " with GPS positions" if form == "gpx" else "")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write = write_gpx if form == "gpx" else write_csv
    if not trips:
        write([], sys.stdout)
        return
    with Store(data / FILE_NAME) as store:
        found = filter(None, (bundles.run(partial(journal.current, store, trip)) for trip in trips))
        write(((trip, without_positions(values) if trip.private else values) for trip, values in found), sys.stdout)
    sys.stdout.flush()
