"""`softpedal-trainer trips`, `drivers` and `assign`"""

from datetime import datetime, time
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import click

from edge.core.measures import counted, epoch_s
from edge.terminal.options import checked_driver, driver_option, json_option
from edge.terminal.output import print_json, print_table
from trainer.commands.options import home_option, log_settings, open_existing, vehicle_option

_MOMENT = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"])


def _end_of(ctx: click.Context, option: click.Parameter, typed: str | None) -> datetime | None:
    when = _MOMENT(typed, option, ctx)
    return datetime.combine(when, time.max) if when and ":" not in (typed or "") else when


@click.command()
@click.option("--vehicle", "vehicle_id", metavar="ID", help="Only this one's.")
@driver_option
@json_option
@home_option
def trips(vehicle_id: str | None, driver: str | None, as_json: bool, home: Path) -> None:
    """List trips with their grades and events, oldest first.

    Example: softpedal-trainer trips --vehicle "Van 7"
    """
    from edge.core.names import id_key
    from edge.terminal.listing import print_trips
    from edge.trips.debrief import Terms, trends
    from edge.trips.export import describe
    from trainer.training.grading import graded_trips

    with open_existing(home) as catalogue:
        with catalogue.transaction(write=False):
            vehicles = catalogue.vehicles() if vehicle_id is None else [catalogue.vehicle(vehicle_id)]
        graded = graded_trips(catalogue, vehicles)
    listed = [trip for trip in graded if driver is None or id_key(trip.driver or "") == id_key(driver)]
    if as_json:
        print_json(
            [
                describe(trip, False, trend, Terms())
                for trip, trend in zip(listed, trends(listed, shared=True), strict=True)
            ]
        )
        return
    for name, own in groupby(sorted(listed, key=attrgetter("vehicle_id")), attrgetter("vehicle_id")):
        click.echo(name)
        print_trips([(trip, False) for trip in own], Terms().units, None)
    if not listed:
        click.echo("There are no such trips.")


@click.command()
@json_option
@home_option
def drivers(as_json: bool, home: Path) -> None:
    """List each driver's grade, trend and dearest habit.

    Example: softpedal-trainer drivers --json
    """
    from edge.coach.words import HABIT_WORDS
    from edge.trips.figures import grade
    from trainer.style.drivers import records
    from trainer.training.grading import graded_trips

    with open_existing(home) as catalogue:
        with catalogue.transaction(write=False):
            vehicles = catalogue.vehicles()
        found = records(graded_trips(catalogue, vehicles))
    if as_json:
        print_json(found)
        return
    rows = [
        (
            *(one.driver or "(unknown)", str(one.trips), f"{one.hours:.1f}", f"{one.distance_km:.0f}"),
            *(grade(one.grade), grade(one.earlier_grade), f"{one.events_per_hour:.1f}"),
            next((f"{HABIT_WORDS[habit].name}, {litres:.1f} L" for habit, litres in one.lost_l.items()), ""),
        )
        for one in found
    ]
    print_table([("driver", "trips", "hours", "km", "grade", "before", "events/h", "dearest habit"), *rows], "<>>>>>><")


@click.command()
@click.argument("driver", metavar="[NAME]", required=False, callback=checked_driver)
@vehicle_option
@click.option(
    "--trip", "trip_ids", metavar="ID", multiple=True, help="From `softpedal-trainer trips`. Repeat it for more."
)
@click.option("--since", type=_MOMENT, metavar="DATE", help="Trips that start on or after this.")
@click.option(
    "--until", callback=_end_of, metavar="DATE", help="Trips that start before this time, or by this day's end."
)
@click.option("--nobody", is_flag=True, help="Make the driver unknown again.")
@click.option("--timezone", metavar="ZONE", help="Of those dates. By default this computer's.")
@home_option
def assign(
    driver: str | None,
    vehicle_id: str,
    trip_ids: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    nobody: bool,
    timezone: str | None,
    home: Path,
) -> None:
    """Say who drove. Dates alone leave trips that have a driver as they are.

    Example: softpedal-trainer assign Ana --vehicle "Van 7" --since 2025-03-10 --until 2025-03-14
    """
    if bool(driver) == nobody or not (trip_ids or since or until):
        raise click.UsageError("Give a NAME or --nobody, and --trip, --since or --until.")
    zone = log_settings(timezone, None).zone()
    first, last = (epoch_s(when, zone) if when else end for when, end in ((since, 0), (until, 2**62)))
    wanted = {trip_id.strip().lower() for trip_id in trip_ids}
    with open_existing(home) as catalogue, catalogue.transaction():
        vehicle = catalogue.vehicle(vehicle_id)
        count, kept = catalogue.assign_among(vehicle, driver, wanted, first, last)
    more = f" {kept} kept their driver; name those with --trip." * bool(kept)
    click.echo(f"Gave {counted(count, 'trip')} of {vehicle.id} to {driver or 'nobody'}.{more}")
