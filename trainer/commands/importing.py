"""`softpedal-trainer import`"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from edge.core.errors import SoftpedalError
from edge.core.settings import DateOrder
from edge.core.vehicle import FuelType, Gearbox, PowertrainType, Specs
from edge.terminal.options import TypedNumber, driver_option, restore_erased_option
from edge.terminal.output import exit_on_failures, in_words
from trainer.commands.options import date_options, home_option, log_settings, print_lines
from trainer.commands.positions import sweep_positions


@click.command("import")
@click.argument("logs", metavar="LOG...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--vehicle", "vehicle_id", metavar="ID", help="Whose they all are. Without it, LOG is a fleet's folder.")
@click.option(
    "--by-name", is_flag=True, help="In a fleet's folder, take every name as a vehicle's, whatever it looks like."
)
@click.option("--fuel", type=click.Choice(get_args(FuelType), case_sensitive=False))
@click.option("--gearbox", type=click.Choice(get_args(Gearbox), case_sensitive=False))
@click.option("--powertrain", type=click.Choice(get_args(PowertrainType), case_sensitive=False))
@click.option("--mass-kg", type=TypedNumber(0, min_open=True), metavar="KG", help="As usually laden.")
@click.option("--displacement-l", type=TypedNumber(0, min_open=True), metavar="LITRES")
@driver_option
@restore_erased_option
@date_options
@home_option
def import_logs(
    logs: tuple[Path, ...],
    vehicle_id: str | None,
    by_name: bool,
    driver: str | None,
    restore_erased: bool,
    timezone: str | None,
    date_order: DateOrder | None,
    home: Path,
    **facts: Any,
) -> None:
    """Add recorded drives, as files or folders, to a vehicle. Facts about it are optional, and are kept.

    For a whole fleet, give no vehicle, and a folder that holds a folder for each, named by its ID.

    Example: softpedal-trainer import logs/ --vehicle "Van 7" --fuel diesel
    """
    with _quick_imports():
        from trainer.archive.catalogue import Catalogue
        from trainer.services import importing
        from trainer.wording.importing import lines_of_fleet, lines_of_import, notes_of_import

    stated = {name: value for name, value in facts.items() if value is not None}
    if not logs and not stated:
        raise click.UsageError("Name at least one log or folder.")
    if vehicle_id is None and (stated or driver):
        raise click.UsageError(
            "Facts and --driver need --vehicle ID. A fleet's facts go in by `fleet import --vehicles`."
        )
    if vehicle_id is not None and by_name:
        raise click.UsageError("Give --vehicle or --by-name, not both.")
    try:
        specs = msgspec.convert(stated, Specs)
    except msgspec.ValidationError as error:
        raise SoftpedalError(f"{str(error).replace('$.', '--').replace('_', '-')}.") from error
    settings = log_settings(timezone, date_order, home)
    bar = click.progressbar(length=100, label="Importing", file=sys.stderr, hidden=not sys.stderr.isatty())
    options: dict[str, Any] = {"paths": logs, "settings": settings, "restore_erased": restore_erased}
    options["on_progress"] = lambda progress: bar.update(100 * progress.done // progress.total - bar.pos)
    with Catalogue(home) as catalogue, bar:
        if vehicle_id is None:
            result = importing.import_fleet(catalogue, by_name=by_name, **options)
            lines = lines_of_fleet(result)
        else:
            one = importing.import_logs(catalogue, vehicle_id=vehicle_id, specs=specs, driver=driver, **options)
            result, lines = importing.ImportedFleet([one], [], []), lines_of_import(one)
        sweep_positions(catalogue)
    print_lines(lines)
    for note in (*result.notes, *notes_of_import(*result.vehicles)):
        click.echo(in_words(note), err=True)
    exit_on_failures([*result.failures, *(failure for one in result.vehicles for failure in one.failures)])


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Loads libraries without work that takes a third of a small import's time."""
    # NumPy would start a thread for each core, and they would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    try:
        yield
    finally:
        # The collector need never search the modules: not in a forked worker, and not at the exit.
        gc.freeze()
        gc.enable()
