"""`softpedal pair`"""

import sys
from pathlib import Path

import click

from edge.commands.options import unit_options
from edge.core.errors import SensorError
from edge.core.settings import Config


@click.command()
@unit_options
def pair(data: Path, config: Config) -> None:
    """Find the Bluetooth adapter in the settings, and keep it paired and bound to /dev/rfcomm0. Ctrl-C stops it.

    Example: softpedal pair
    """
    if config.sensors.bluetooth is None:
        click.echo("There is nothing to pair, as [sensors] has no bluetooth address.")
        return
    if sys.platform != "linux":
        raise SensorError("This works on Linux only. Pair the adapter in the system's settings.")
    from jeepney.io.blocking import open_dbus_connection

    from edge.sensors.bluetooth import Binding, Pairing

    address = config.sensors.bluetooth.upper().replace("-", ":")
    binding = Binding(address)
    binding.renew()
    try:
        with open_dbus_connection("SYSTEM") as bus:
            Pairing(bus, address, config.sensors.bluetooth_pin).run(binding.renew)
    except OSError as error:
        raise SensorError(f"Cannot talk to BlueZ ({error}). Run: sudo systemctl restart bluetooth") from error
