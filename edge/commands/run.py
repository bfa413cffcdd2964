"""`softpedal run`"""

import logging
import shutil
import sys
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.commands.options import (
    chosen_profile,
    models_option,
    no_display_option,
    profile_options,
    sensor_options,
    settings_file,
    unit_options,
)
from edge.core.errors import SoftpedalError
from edge.core.settings import Config, Flat
from edge.store.enrolment_file import load_config
from edge.terminal.options import chosen, obd_port

if TYPE_CHECKING:
    from edge.cab.cab_parts import Cab


@click.command()
@sensor_options
@profile_options
@no_display_option
@click.option("--speak/--no-speak", default=None, help="Say each cue aloud, through espeak-ng.")
@models_option
@unit_options
def run(
    obd: str | None,
    gps: str | None,
    profile: str | None,
    profile_year: int | None,
    no_display: bool,
    speak: bool | None,
    bundle: Path | None,
    data: Path,
    config: Config,
) -> None:
    """Coach the driver live, and record each trip. Ctrl-C stops it.

    Example: softpedal run --obd /dev/ttyUSB0 --gps 127.0.0.1:2947
    """
    from edge.cab.head_start import head_start
    from edge.cab.heap import keep_heap_small
    from edge.sensors.clock import boot_id
    from edge.sensors.gps import parse_address
    from edge.store import log_tail, vitals

    keep_heap_small()
    port, address = obd_port(obd, config), chosen(gps, config.sensors.gps)
    if port is None and address is None:
        raise SoftpedalError("No sensor is named. Give --obd, --gps or both, or set them under [sensors].")
    if address:
        parse_address(address)
    typed = {"sensors.obd": obd, "sensors.gps": gps, "sensors.profile": profile, "sensors.profile_year": profile_year}
    options: Flat = {name: value for name, value in typed.items() if value}
    if speak is not None:
        options["coach.speech"] = speak
    if speak and not shutil.which("espeak-ng"):
        raise SoftpedalError("--speak needs espeak-ng. Install it, on a Pi with: sudo apt install espeak-ng")
    with ExitStack() as stack:
        looping = vitals.in_crash_loop(vitals.load(data), boot_id())
        stack.enter_context(log_tail.kept(data, list(config.coach.numbered_drivers().values()), writes=not looping))
        # A profile that was named here must be sound. The loss of one from the trainer must not stop the coaching.
        if port and (profile or load_config(settings_file()).sensors.profile):
            chosen_profile(profile, profile_year, config)
        started = stack.enter_context(head_start(data, settings_file(), options))
        cab = _open_cab(stack, config, no_display)
        from edge.cab.wiring import run_unit

        run_unit(data, started, bundle, cab)


def _open_cab(stack: ExitStack, config: Config, no_display: bool) -> "Cab":
    from edge.cab.display.keys import open_keys
    from edge.cab.display.screen import Show, has_screen, open_display
    from edge.core.measures import UNITS, UnitsName
    from edge.trips.views import Frame, Waiting

    display = stack.enter_context(ExitStack())

    @lru_cache(maxsize=1)
    def show_in(units: UnitsName) -> Show:
        display.close()
        return (lambda _: None) if no_display else display.enter_context(open_display(UNITS[units]))

    if not no_display and has_screen() and sys.stderr.isatty():
        # Log lines would draw over the screen, whose signs say the same.
        logging.disable()
    # Drawn before the slow imports.
    show_in(config.display.units)(Frame(Waiting("STARTING"), night=config.display.night == "on"))
    from edge.cab.cab_parts import Cab
    from edge.cab.display.voice import Voice

    return Cab(show_in, stack.enter_context(open_keys()), Voice(), not no_display)
