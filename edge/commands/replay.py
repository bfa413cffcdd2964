"""`softpedal replay`"""

import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from edge.commands.options import (
    fast_option,
    models_option,
    no_display_option,
    settings_file,
    speed_option,
    unit_options,
)
from edge.core.errors import ConfigError, LogError, SoftpedalError
from edge.core.settings import Config, DateOrder
from edge.store.enrolment_file import load_config
from edge.terminal.options import date_order_option, driver_option, restore_erased_option
from edge.terminal.output import exit_on_failures, tell_of_erased


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@speed_option
@fast_option
@no_display_option
@models_option
@click.option("--vehicle", metavar="NAME", help="Keep what is learnt from these logs apart under this name.")
@driver_option
@restore_erased_option
@date_order_option
@unit_options
def replay(
    logs: tuple[Path, ...],
    speed: float | None,
    fast: bool,
    no_display: bool,
    bundle: Path | None,
    vehicle: str | None,
    driver: str | None,
    restore_erased: bool,
    date_order: DateOrder | None,
    data: Path,
    config: Config,
) -> None:
    """Run recorded drives, as files or folders, through the coach and into the store.

    Example: softpedal replay trackLog.csv --speed 10
    """
    from edge.cab import playback
    from edge.cab.display.screen import has_screen, open_display
    from edge.commands.trips import stored_trips
    from edge.core.measures import UNITS
    from edge.inference.runtime import FACTORY_DIR
    from edge.logs.folders import find_files
    from edge.logs.read import read_drives, without_collection
    from edge.sensors.clock import boot_id
    from edge.store.folder import with_store
    from edge.store.installed_bundles import InstalledBundles
    from edge.terminal.listing import headline, print_debrief
    from edge.trips import journal
    from edge.trips.debrief import fleet_lines, lines, terms_of
    from edge.trips.replay import Options, store_drives

    if fast and speed:
        raise click.UsageError("Give --speed or --fast, not both.")
    if vehicle is not None and not (vehicle.strip() and vehicle.isprintable()):
        raise SoftpedalError("--vehicle needs a name of printable characters.")
    if vehicle and _is_another(vehicle.strip(), data):
        # The enrolment's facts and models are those of the unit's own vehicle.
        bundle, config = bundle or FACTORY_DIR, replace(config, vehicle=load_config(settings_file()).vehicle)
    bundles, units = InstalledBundles(data, bundle), UNITS[config.display.units]
    bundles.refresh()
    files, failures = find_files(logs)
    settings, drives = replace(config.logs, date_order=date_order or config.logs.date_order), []
    with without_collection():
        for file in files:
            try:
                drives += read_drives(file, settings)
            except LogError as error:
                failures.append(error)
    if vehicle:
        drives = [drive._replace(vehicle_id=vehicle.strip()) for drive in drives]
    if driver:
        drives = [drive._replace(driver=driver) for drive in drives]
    silent = config.coach.silent
    options = Options(config.vehicle, boot_id(), time.monotonic(), restore_erased, silent)
    job = partial(store_drives, drives=drives, options=options)
    stored, erased = bundles.run(lambda models: with_store(data, partial(job, models=models))) if drives else ([], 0)

    playing = bool(stored) and not fast and bool(speed or (has_screen() and not no_display))
    terms = terms_of(config)
    if playing or len(stored) == 1:
        listed, terms = stored_trips(data, config)
        trends = {trip.id: trend for trip, _, trend in listed}
        zone = bundles.run(partial(fleet_lines, [entry[0] for entry in listed]))
    if playing:
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            show = (lambda _: None) if no_display else stack.enter_context(open_display(units))
            for trip, _ in stored:
                if (values := with_store(data, partial(journal.all_values, trip=trip, models=bundles.models))) is None:
                    continue
                debrief = lines(trip, trends.get(trip.id), terms) + zone
                frames = playback.frames(trip, values, config.display.night, terms, debrief, silent)
                playback.play(frames, show, speed or 1.0, has_screen() and not no_display)
    for trip, new in stored:
        notes = "" if new else " (already stored)"
        if trip.clock == "file":
            notes += " (the log gives no date, so this one is the file's)"
        click.echo(headline(trip, terms, config.logs.zone(), silent) + notes)
        if len(stored) == 1 and not silent:
            print_debrief(trip, trends.get(trip.id), terms, zone)
    tell_of_erased(erased)
    exit_on_failures(failures)


def _is_another(vehicle: str, data: Path) -> bool:
    """Whether `--vehicle` names another than the one that the unit is enrolled for."""
    from edge.core.names import id_key
    from edge.store.enrolment_file import enrolment_of
    from edge.store.vin_check import VinCheck

    with suppress(ConfigError):
        if enrolment := enrolment_of(data):
            return id_key(vehicle) != id_key(enrolment.vehicle) and not VinCheck(data).is_home(vehicle)
    return False
