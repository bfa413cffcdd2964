"""`softpedal-trainer import`"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
import msgspec

from edge.core.errors import LogError, SoftpedalError
from edge.core.measures import counted
from edge.core.settings import DateOrder
from edge.core.vehicle import FuelType, Gearbox, Specs
from edge.terminal.options import TypedNumber, driver_option, restore_erased_option
from edge.terminal.output import exit_on_failures, tell_of_erased
from trainer.commands.options import date_options, home_option, log_settings, vehicle_option

T = TypeVar("T")


@click.command("import")
@click.argument("logs", metavar="LOG...", nargs=-1, type=click.Path(path_type=Path))
@vehicle_option
@click.option("--fuel", type=click.Choice(get_args(FuelType), case_sensitive=False))
@click.option("--gearbox", type=click.Choice(get_args(Gearbox), case_sensitive=False))
@click.option("--mass-kg", type=TypedNumber(), metavar="KG", help="As usually laden.")
@click.option("--displacement-l", type=TypedNumber(), metavar="LITRES")
@driver_option
@restore_erased_option
@date_options
@home_option
def import_logs(
    logs: tuple[Path, ...],
    vehicle_id: str,
    driver: str | None,
    restore_erased: bool,
    timezone: str | None,
    date_order: DateOrder | None,
    home: Path,
    **facts: Any,
) -> None:
    """Add recorded drives, as files or folders, to a vehicle. Facts about it are optional, and are kept.

    Example: softpedal-trainer import logs/ --vehicle "Van 7" --fuel diesel
    """
    from edge.logs.read import find_files
    from trainer.archive.catalogue import Catalogue
    from trainer.services.importing import Importer

    stated = {name: value for name, value in facts.items() if value is not None}
    if not logs and not stated:
        raise click.UsageError("Name at least one log or folder.")
    try:
        specs = msgspec.convert(stated, Specs)
    except msgspec.ValidationError as error:
        raise SoftpedalError(f"{str(error).replace('$.', '--').replace('_', '-')}.") from error
    settings = log_settings(timezone, date_order)
    files, failures = find_files(logs)
    added: set[str] = set()
    seen = erased = 0
    with Catalogue(home) as catalogue:
        with catalogue.transaction():
            vehicle = catalogue.ensure_vehicle(vehicle_id)
            vehicle = vehicle._replace(specs=vehicle.specs.updated(specs))
            catalogue.save_vehicle(vehicle)
        importer = Importer(catalogue, vehicle, settings, driver, restore_erased)
        for new in _with_progress(importer.outcomes(files), len(files)):
            if isinstance(new, LogError):
                failures.append(str(new))
            else:
                added.update(trip.id for trip in new.trips)
                seen, erased = seen + (not new.trips and not new.erased), erased + new.erased
        # A later file may have been joined with an earlier one's trip.
        with catalogue.transaction(write=False):
            kept = [trip for trip in catalogue.trips(vehicle) if trip.id in added]
    hours, km = sum(trip.duration_s for trip in kept) / 3600, sum(trip.distance_km for trip in kept)
    old = f" {counted(seen, 'file')} held nothing new." if seen else ""
    click.echo(f"{vehicle.id}: {counted(len(kept), 'new trip')}, {hours:.1f} h, {km:.0f} km.{old}")
    tell_of_erased(erased)
    exit_on_failures(failures)


def _with_progress(outcomes: Iterable[T], count: int) -> Iterable[T]:
    with click.progressbar(outcomes, count, "Importing", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        yield from bar
