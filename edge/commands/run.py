"""`softpedal run`"""

import logging
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from edge.commands.options import (
    chosen_profile,
    models_option,
    no_display_option,
    profile_options,
    sensor_options,
    unit_options,
)
from edge.core.errors import SoftpedalError
from edge.core.settings import Config
from edge.terminal.options import chosen, obd_port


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
    from edge.cab.display.keys import open_keys
    from edge.cab.display.screen import Show, has_screen, open_display
    from edge.core.measures import UNITS
    from edge.sensors.clock import boot_id
    from edge.sensors.gps import parse_address
    from edge.store import log_tail, vitals
    from edge.trips.views import Frame, Waiting

    port, address = obd_port(obd, config), chosen(gps, config.sensors.gps)
    if port is None and address is None:
        raise SoftpedalError("No sensor is named. Give --obd, --gps or both, or set them under [sensors].")
    gps_address = parse_address(address) if address else None
    speaks = config.coach.speech if speak is None else speak
    if speak and not shutil.which("espeak-ng"):
        raise SoftpedalError("--speak needs espeak-ng. Install it, on a Pi with: sudo apt install espeak-ng")
    with ExitStack() as stack:
        looping = vitals.in_crash_loop(vitals.load(data), boot_id())
        stack.enter_context(log_tail.kept(data, list(config.coach.numbered_drivers().values()), writes=not looping))
        show: Show = (lambda _: None) if no_display else stack.enter_context(open_display(UNITS[config.display.units]))
        if not no_display and has_screen() and sys.stderr.isatty():
            # Log lines would draw over the screen, whose signs say the same.
            logging.disable()
        # Drawn before the slow imports, and dim because the time of day is not known yet.
        show(Frame(Waiting("STARTING"), night=config.display.night != "off"))
        from edge.cab.controls import Controls
        from edge.cab.display.voice import Voice
        from edge.cab.wiring import run_unit

        reader = chosen_profile(profile, profile_year, config) if port else None
        voice, keys = Voice(), stack.enter_context(open_keys())
        say, chime = voice.say if speaks else None, voice.chime if config.coach.chime else None
        controls = Controls(config.coach, keys, say, chime)
        heard = (speaks and shutil.which("espeak-ng")) or (config.coach.chime and shutil.which("aplay"))
        seen = not no_display
        run_unit(data, config, bundle, port, gps_address, show, controls, reader, bool(heard) or seen, seen)
