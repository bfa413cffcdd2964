"""`softpedal-trainer enrol`, `revoke`, `usb`, `reassign`, `erase` and `doubted`"""

from pathlib import Path

import click

from edge.core.errors import SoftpedalError
from edge.core.measures import counted, local_time
from edge.terminal.options import driver_option
from edge.terminal.output import exit_on_failures
from trainer.commands.options import home_option, open_existing, settings_option, urls_option, vehicle_option


@click.command()
@click.argument("vehicle_id", metavar="ID")
@urls_option
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The unit's joining file.")
@settings_option
@home_option
def enrol(vehicle_id: str, urls: tuple[str, ...], out: Path, settings: Path | None, home: Path) -> None:
    """Write one unit's joining file, and create its vehicle if that is new.

    Example: softpedal-trainer enrol "Van 7" --url https://192.168.1.20:8443 --out van7.json
    """
    from edge.core.files import write_whole
    from edge.core.settings import read_settings
    from trainer.archive.catalogue import Catalogue
    from trainer.hub.enrolment import enrol_unit, only_local_names

    table = read_settings(settings) if settings else {}
    with Catalogue(home) as catalogue, catalogue.transaction():
        write_whole(out, enrol_unit(catalogue, vehicle_id, urls, table))
    if only_local_names(urls):
        click.echo("A unit made with `card` cannot look up a .local name. Give it an IP address too.", err=True)
    click.echo(f"Wrote {out}. It holds the unit's credential. On the unit, run: softpedal enrol {out.name}")


@click.command()
@click.argument("vehicle_id", metavar="ID")
@click.option("--unit", "unit_id", metavar="UNIT", help="Only this one of its units, from `status --json`.")
@home_option
def revoke(vehicle_id: str, unit_id: str | None, home: Path) -> None:
    """Shut a vehicle's units out. Its trips stay.

    Example: softpedal-trainer revoke "Van 7"
    """
    from trainer.hub import enrolment

    with open_existing(home) as catalogue, catalogue.transaction():
        vehicle = catalogue.vehicle(vehicle_id)
        count = enrolment.revoke(catalogue, vehicle, unit_id)
    click.echo(f"Revoked {counted(count, 'unit')} of {vehicle.id}.")


@click.command()
@click.argument("stick", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@home_option
def usb(stick: Path, home: Path) -> None:
    """Take the trips off a USB stick, and put receipts and releases on it.

    Example: softpedal-trainer usb /media/stick
    """
    from trainer.hub.stick import exchange

    with open_existing(home) as catalogue:
        done = exchange(catalogue, stick)
    click.echo(
        f"Took {counted(done.trips, 'new trip')}. The stick carries releases for {counted(done.releases, 'unit')}."
    )
    exit_on_failures(done.problems)


@click.command()
@click.argument("vehicle_id", metavar="ID")
@click.option(
    "--to", "target_id", required=True, metavar="ID", help="The vehicle that drove them. It may be new, or the same."
)
@click.option(
    "--from", "source", metavar="VIN", help="Only those of this VIN or earlier vehicle, if there are several."
)
@home_option
def reassign(vehicle_id: str, target_id: str, source: str | None, home: Path) -> None:
    """Give the trips that a vehicle's unit recorded in another vehicle to that one.

    Example: softpedal-trainer reassign "Van 7" --to "Van 9"
    """
    from trainer.hub import intake

    with open_existing(home) as catalogue:
        click.echo(f"Gave {counted(intake.reassign(catalogue, vehicle_id, target_id, source), 'trip')} to {target_id}.")


@click.command()
@click.option("--vehicle", "vehicle_id", metavar="ID")
@click.option(
    "--trip", "trip_ids", metavar="ID", multiple=True, help="Only this trip of the vehicle. Repeat it for more."
)
@driver_option
@click.option("--yes", is_flag=True, help="Do not ask.")
@home_option
def erase(vehicle_id: str | None, trip_ids: tuple[str, ...], driver: str | None, yes: bool, home: Path) -> None:
    """Erase all data of one vehicle or one driver, or single trips, here and at the next sync on the units.

    Example: softpedal-trainer erase --driver Ana --yes
    """
    from trainer.hub import erasure

    if bool(vehicle_id) == bool(driver) or (driver and trip_ids):
        raise click.UsageError("Give --vehicle, with or without --trip, or --driver.")
    wanted = {trip_id.strip().lower() for trip_id in trip_ids}
    with open_existing(home) as catalogue:
        # An erasure that was killed may have taken the vehicle, and left this to do.
        catalogue.scrub()
        with catalogue.transaction(write=False):
            if driver:
                name, trips = driver, erasure.trips_of_driver(catalogue, driver)
            elif wanted:
                vehicle = catalogue.vehicle(vehicle_id or "")
                name, trips = vehicle.id, erasure.named_trips(catalogue, vehicle, wanted)
            else:
                vehicle = catalogue.vehicle(vehicle_id or "")
                name, trips = vehicle.id, erasure.trips_of_vehicle(catalogue, vehicle)
        if missing := wanted - set(trips.ids()):
            raise SoftpedalError(f"{name} has no trip {min(missing)!r}. See `softpedal-trainer trips`.")
        if not yes:
            more = "" if driver or wanted else ", with its records and models"
            question = f"Erase {counted(len(trips.ids()), 'trip')} of {name}{more}? It cannot be undone"
            click.confirm(question, abort=True, err=True)
        if wanted:
            count = erasure.erase_some(catalogue, name, wanted)
        else:
            count = erasure.erase_driver(catalogue, name) if driver else erasure.erase_vehicle(catalogue, name)
    if driver and not count:
        click.echo(f"No trip here is {name}'s; see `softpedal-trainer drivers`. Units erase theirs when they sync.")
    else:
        click.echo(f"Erased {counted(count, 'trip')} of {name}. Backups and exports still hold theirs.")


@click.command()
@vehicle_option
@click.option("--erase", "erasing", is_flag=True, help="Erase them all.")
@click.option("--keep", is_flag=True, help="Keep them all, and end the alert.")
@home_option
def doubted(vehicle_id: str, erasing: bool, keep: bool, home: Path) -> None:
    """List the trips that came in after an erasure and may be older than it, and decide on them.

    Example: softpedal-trainer doubted --vehicle "Van 7" --erase
    """
    from trainer.hub import erasure

    if erasing and keep:
        raise click.UsageError("Give --erase or --keep, not both.")
    with open_existing(home) as catalogue:
        with catalogue.transaction():
            vehicle = catalogue.vehicle(vehicle_id)
            trips = erasure.doubted_trips(catalogue, vehicle)
            for row, trip_id in trips.stored:
                (trip,) = catalogue.trips(row, "id = ?", trip_id)
                click.echo(f"{trip.id}  {local_time(trip.start, None)}  {row.id}  {trip.driver or ''}".rstrip())
            for waiting in trips.held:
                click.echo(f"{waiting.trip}  held, of {waiting.source}  {waiting.driver or ''}".rstrip())
            if keep:
                catalogue.end_doubts(vehicle)
        if erasing:
            erasure.erase_doubted(catalogue, vehicle)
    count = counted(len(trips.ids()), "trip")
    if erasing or keep:
        click.echo(f"{'Erased' if erasing else 'Kept'} {count}.")
    else:
        click.echo(
            f"{count} in doubt."
            + " Decide with --erase or --keep, or one by one with `erase --trip`." * bool(trips.ids())
        )
