"""`softpedal pair`"""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from edge.commands.options import settings_file, unit_options
from edge.core.errors import ConfigError, SensorError
from edge.core.settings import Config
from edge.store.enrolment_file import load_config

LOOK_EVERY_S = 10


@click.command()
@click.option("--follow", is_flag=True, help="If the settings have no address, wait until they do.")
@unit_options
def pair(follow: bool, data: Path, config: Config) -> None:
    """Find the Bluetooth adapter in the settings, and keep it paired and bound to /dev/rfcomm0. Ctrl-C stops it.

    Example: softpedal pair
    """
    address, pin = config.sensors.bluetooth, config.sensors.bluetooth_pin

    def is_unchanged() -> bool:
        nonlocal address, pin
        before = address, pin
        with suppress(ConfigError):
            sensors = load_config(settings_file(), data).sensors
            address, pin = sensors.bluetooth, sensors.bluetooth_pin
        return (address, pin) == before

    while address or follow:
        if address:
            _keep_paired(address.upper().replace("-", ":"), pin, is_unchanged)
        elif is_unchanged():
            time.sleep(LOOK_EVERY_S)
    click.echo("There is nothing to pair, as [sensors] has no bluetooth address.")


def _keep_paired(address: str, pin: str, goes_on: Callable[[], bool]) -> None:
    if sys.platform != "linux":
        raise SensorError("This works on Linux only. Pair the adapter in the system's settings.")
    from jeepney.io.blocking import open_dbus_connection

    from edge.sensors.bluetooth import Binding, Pairing

    binding = Binding(address)
    binding.renew()
    try:
        with open_dbus_connection("SYSTEM") as bus:
            Pairing(bus, address, pin).run(binding.renew, goes_on)
    except OSError as error:
        raise SensorError(f"Cannot talk to BlueZ ({error}). Run: sudo systemctl restart bluetooth") from error
