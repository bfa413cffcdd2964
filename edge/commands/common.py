"""What the commands share: their options, plain failures and logging."""

import io
import logging
import math
import sqlite3
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from edge.config import Config, default_data_dir, driver_name, load_config
from edge.errors import SoftpedalError
from edge.units import counted

Command = TypeVar("Command", bound=Callable[..., Any])


class PlainGroup(click.Group):
    """Prints a failure as one message, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except SoftpedalError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_code)
        except MemoryError:
            raise click.ClickException("There is not enough memory. Give fewer or smaller files at a time.") from None
        except sqlite3.OperationalError as error:
            raise click.ClickException(f"The database cannot be used: {error}.") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error.filename or 'Output'}: {error.strerror}.") from error


class TypedNumber(click.FloatRange):
    """Takes a decimal comma too."""

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = math.nan
        with suppress(ValueError):
            number = float(str(value).replace(",", "."))
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return float(super().convert(number, param, ctx))


def exit_on_failures(failures: Sequence[str]) -> None:
    for failure in failures:
        click.echo(f"Error: {failure}", err=True)
    if failures:
        raise SystemExit(1)


def _load(ctx: click.Context, option: click.Parameter, path: Path | None) -> Config:
    ctx.meta["settings file"] = path
    return load_config(path, ctx.params["data"])


def settings_file() -> Path | None:
    """The file that `--config` named."""
    path: Path | None = click.get_current_context().meta["settings file"]
    return path


def tell_of_erased(count: int) -> None:
    if count:
        advice = "To bring erased trips back, add --restore-erased."
        click.echo(f"Left out {counted(count, 'trip')} that had been erased. {advice}", err=True)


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
    return click.option("--obd", metavar="PORT_OR_URL|off", help="The adapter: a serial port, or socket://HOST:PORT.")(
        command
    )


def chosen(option: str | None, setting: str | None) -> str | None:
    """A sensor's address. Nothing is ever opened that the user did not name."""
    address = (option or setting or "off").strip()
    return None if address.lower() == "off" else address


def obd_port(option: str | None, config: Config) -> str | None:
    port = chosen(option, config.sensors.obd)
    host, _, number = (port or "").removeprefix("socket://").rpartition(":")
    wifi = (
        port is not None and port.startswith("socket://") and bool(host) and number.isdecimal() and int(number) < 65536
    )
    if port and not wifi and ("://" in port or (number.isdecimal() and "/" not in port and host)):
        raise SoftpedalError(f"The adapter's address is {port!r}. Give a serial port, or socket://HOST:PORT for Wi-Fi.")
    return port


def print_table(rows: Sequence[Sequence[str]], sides: str) -> None:
    """`sides` has a `<` or `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(f"{c:{side}{w}}" for c, side, w in zip(row, sides, widths, strict=True)) for row in rows)
    click.echo("\n".join(line.rstrip() for line in lines))


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=2))


def checked_driver(ctx: click.Context, option: click.Parameter, typed: str | None) -> str | None:
    try:
        return None if typed is None else driver_name(typed)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


driver_option = click.option("--driver", metavar="NAME", callback=checked_driver, help="Who drove.")
date_order_option = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"], case_sensitive=False), help="For dates like 02/03/2025."
)
models_option = click.option(
    "--models", "bundle", type=click.Path(path_type=Path), metavar="DIR", help="Use this bundle."
)
restore_erased_option = click.option("--restore-erased", is_flag=True, help="Take trips that were erased, too.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
no_display_option = click.option("--no-display", is_flag=True, help="Draw nothing.")
speed_option = click.option(
    "--speed", type=click.FloatRange(0.1, 10_000), metavar="N", help="Play at N times real time."
)
fast_option = click.option("--fast", is_flag=True, help="Do not wait between seconds.")
