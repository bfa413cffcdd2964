"""The options that the unit's commands and the trainer's share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from edge.core.settings import Config, check_adapter_address, driver_name, sensor_address
from edge.tabular.numbers import typed_number

Command = TypeVar("Command", bound=Callable[..., Any])


class TypedNumber(click.FloatRange):
    """A number in a range, with a decimal point or comma."""

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if (number := typed_number(str(value))) is None:
            self.fail(f"{value!r} is not a number.", param, ctx)
        return float(super().convert(number, param, ctx))


def checked_driver(ctx: click.Context, option: click.Parameter, typed: str | None) -> str | None:
    try:
        return None if typed is None else driver_name(typed)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


driver_option = click.option("--driver", metavar="NAME", callback=checked_driver, help="Who drove.")
date_order_option = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"], case_sensitive=False), help="For dates like 02/03/2025."
)
restore_erased_option = click.option("--restore-erased", is_flag=True, help="Take trips that were erased, too.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")


def chosen(option: str | None, setting: str | None) -> str | None:
    """A sensor's address, from its option or else its setting."""
    return sensor_address(option or setting)


def obd_port(option: str | None, config: Config) -> str | None:
    if port := chosen(option, config.sensors.obd):
        check_adapter_address(port)
    return port
