"""`softpedal replay`"""

import gc
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from edge.commands.common import fast_option, no_display_option, speed_option, unit_options
from edge.config import Config, DateOrder, LogSettings
from edge.errors import LogError, SoftpedalError

if TYPE_CHECKING:
    from edge.logs.log import Drive

_NOT_LOGS = ("license", "licence", "readme")


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@speed_option
@fast_option
@no_display_option
@click.option("--models", "bundle", type=click.Path(path_type=Path), metavar="DIR", help="Use this bundle.")
@click.option("--vehicle", metavar="NAME", help="Keep what is learnt from these logs apart under this name.")
@click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"], case_sensitive=False), help="For dates like 02/03/2025."
)
@unit_options
def replay(
    logs: tuple[Path, ...],
    speed: float | None,
    fast: bool,
    no_display: bool,
    bundle: Path | None,
    vehicle: str | None,
    date_order: DateOrder | None,
    data: Path,
    config: Config,
) -> None:
    """Run recorded drives, as files or folders, through the coach and into the store.

    Example: softpedal replay trackLog.csv --speed 10
    """
    from edge import journal, playback
    from edge.dashboard import parked
    from edge.display.figures import sentence
    from edge.display.screen import has_screen, open_display
    from edge.export import local_time
    from edge.inference.runtime import load_models
    from edge.replay import store_drives
    from edge.store.folder import with_store
    from edge.units import UNITS

    if fast and speed:
        raise click.UsageError("Give --speed or --fast, not both.")
    if vehicle is not None and not (vehicle.strip() and vehicle.isprintable()):
        raise SoftpedalError("--vehicle needs a name of printable characters.")
    models, units = load_models(bundle), UNITS[config.display.units]
    drives, failures = _read(logs, replace(config.logs, date_order=date_order or config.logs.date_order))
    if vehicle:
        drives = [drive._replace(vehicle_id=vehicle.strip()) for drive in drives]
    job = partial(store_drives, drives=drives, settings=config.vehicle, models=models)
    stored = with_store(data, job) if drives else []

    if stored and not fast and (speed or (has_screen() and not no_display)):
        with ExitStack() as stack:
            show = (lambda _: None) if no_display else stack.enter_context(open_display(units))
            for trip, _ in stored:
                values = with_store(data, partial(journal.all_values, trip=trip, models=models))
                frames = playback.frames(trip, values, config.display.night)
                playback.play(frames, show, speed or 1.0, has_screen() and not no_display)
    for trip, new in stored:
        notes = "" if new else " (already stored)"
        notes += " (the log gives no date, so this one is the file's)" * (trip.clock == "file")
        click.echo(
            f"{trip.id}  {local_time(trip.start, config.logs.zone())}  {sentence(parked(trip, ''), units)}{notes}"
        )
    for failure in failures:
        click.echo(f"Error: {failure}", err=True)
    if failures:
        raise SystemExit(1)


def _read(paths: tuple[Path, ...], settings: LogSettings) -> tuple[list["Drive"], list[LogError]]:
    from edge.logs.read import read_drives

    drives, failures = [], []
    # Parsing makes millions of lists and no cycles. Collecting among them doubles its time.
    gc.disable()
    try:
        for path in paths:
            files = sorted(file for file in path.rglob("*") if _may_be_log(file)) if path.is_dir() else [path]
            if not files:
                failures.append(LogError(f"{path}: the folder holds no files."))
            for file in files:
                try:
                    drives += read_drives(file, settings)
                except LogError as error:
                    failures.append(LogError(str(error)))
    finally:
        gc.enable()
    return drives, failures


def _may_be_log(file: Path) -> bool:
    return file.is_file() and not file.name.startswith(".") and file.stem.lower() not in _NOT_LOGS
