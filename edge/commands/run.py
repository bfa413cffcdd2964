"""`softpedal run`"""

import logging
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from edge.commands.common import chosen, models_option, no_display_option, obd_port, sensor_options, unit_options
from edge.config import Config
from edge.errors import SoftpedalError


@click.command()
@sensor_options
@no_display_option
@models_option
@unit_options
def run(obd: str | None, gps: str | None, no_display: bool, bundle: Path | None, data: Path, config: Config) -> None:
    """Coach the driver live, and record each trip. Ctrl-C stops it.

    Example: softpedal run --obd /dev/ttyUSB0 --gps 127.0.0.1:2947
    """
    from edge.display.screen import Show, has_screen, open_display
    from edge.display.views import Frame, Waiting
    from edge.sensors.gps import parse_address
    from edge.units import UNITS

    port, address = obd_port(obd, config), chosen(gps, config.sensors.gps)
    if port is None and address is None:
        raise SoftpedalError("No sensor is named. Give --obd, --gps or both, or set them under [sensors].")
    gps_address = parse_address(address) if address else None
    with ExitStack() as stack:
        show: Show = (lambda _: None) if no_display else stack.enter_context(open_display(UNITS[config.display.units]))
        if not no_display and has_screen() and sys.stderr.isatty():
            # Log lines would draw over the screen, whose signs say the same.
            logging.disable()
        # Drawn before the slow imports, and dim because the time of day is not known yet.
        show(Frame(Waiting("STARTING"), night=config.display.night != "off"))
        from edge.unit import run_unit

        run_unit(data, config, bundle, port, gps_address, show)
