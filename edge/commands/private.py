"""`softpedal private`"""

from pathlib import Path

import click

from edge.commands.options import no_such_trip, unit_options
from edge.core.errors import SoftpedalError
from edge.core.settings import Config


@click.command()
@click.argument("trip_id", metavar="[ID]", required=False)
@click.option("--next", "upcoming", is_flag=True, help="The next trip that the unit records.")
@click.option("--undo", is_flag=True, help="Clear the mark.")
@unit_options
def private(trip_id: str | None, upcoming: bool, undo: bool, data: Path, config: Config) -> None:
    """Mark a trip private, by default the newest, so that none of its positions leave the unit.

    Example: softpedal private --next
    """
    from edge.store import private_trips
    from edge.store.folder import with_store
    from edge.store.store import Store

    if trip_id and upcoming:
        raise click.UsageError("Give an ID or --next, not both.")

    def mark(store: Store) -> str:
        with store.transaction():
            if upcoming:
                private_trips.mark(store, private_trips.NEXT, not undo)
                return "The next trip"
            trip = store.trip(trip_id.strip().lower()) if trip_id else store.newest_trip()
            if trip is None:
                raise no_such_trip(data, trip_id, advice=", or give --next")
            if not private_trips.mark(store, trip.id, not undo):
                advice = "It stays private." if undo else "Ask the fleet's operator to erase it."
                raise SoftpedalError(f"Trip {trip.id} has already left the unit. {advice}")
            return f"Trip {trip.id}"

    which = with_store(data, mark)
    click.echo(f"{which} is not private." if undo else f"{which} is private. Only its positions are held back.")
