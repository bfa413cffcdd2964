"""What the commands share: their options, plain failures and logging."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.core.errors import SoftpedalError
from edge.core.settings import Config
from edge.store.enrolment_file import default_data_dir, load_config
from edge.terminal.options import Command, chosen

if TYPE_CHECKING:
    from edge.sensors.profile_reader import ProfileReader


def _load(ctx: click.Context, option: click.Parameter, path: Path | None) -> Config:
    ctx.meta["settings file"] = path
    return load_config(path, ctx.params["data"])


def settings_file() -> Path | None:
    """The file that `--config` named."""
    path: Path | None = click.get_current_context().meta["settings file"]
    return path


def unit_options(command: Command) -> Command:
    """`--data` as a Path, and `--config` as a loaded Config."""
    command = click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="SOFTPEDAL_CONFIG",
        callback=_load,
        help="The settings file.",
    )(command)
    return click.option(
        "--data",
        type=click.Path(file_okay=False, path_type=Path),
        envvar="SOFTPEDAL_DATA",
        default=default_data_dir,
        is_eager=True,
        help="The folder that holds the trips.",
    )(command)


def sensor_options(command: Command) -> Command:
    command = click.option("--gps", metavar="HOST:PORT|off", help="Where gpsd listens, such as 127.0.0.1:2947.")(
        command
    )
    return click.option(
        "--obd", metavar="PORT_OR_URL|off", help="The adapter: a serial port, socket://HOST:PORT or ble://ADDRESS."
    )(command)


def profile_options(command: Command) -> Command:
    command = click.option(
        "--profile-year", type=click.IntRange(1996, 2100), metavar="YEAR", help="The car's model year, for --profile."
    )(command)
    return click.option("--profile", metavar="FILE|off", help="A maker's signals, as an OBDb signal set.")(command)


def no_such_trip(data: Path, trip_id: str | None, kind: str = "", advice: str = "") -> SoftpedalError:
    what = f"no trip {trip_id!r}" if trip_id else "no trip"
    return SoftpedalError(f"{data} holds {what}{kind}. See `softpedal trips`{advice}.")


def chosen_profile(option: str | None, year: int | None, config: Config) -> "ProfileReader | None":
    """The maker's profile that the option or else the setting names."""
    from edge.sensors.profile import load_profile
    from edge.sensors.profile_reader import ProfileReader

    if (name := chosen(option, config.sensors.profile)) is None:
        return None
    return ProfileReader(load_profile(Path(name), year or config.sensors.profile_year))


models_option = click.option(
    "--models", "bundle", type=click.Path(path_type=Path), metavar="DIR", help="Use this bundle."
)
no_display_option = click.option("--no-display", is_flag=True, help="Draw nothing.")
speed_option = click.option(
    "--speed", type=click.FloatRange(0.1, 10_000), metavar="N", help="Play at N times real time."
)
fast_option = click.option("--fast", is_flag=True, help="Do not wait between seconds.")
