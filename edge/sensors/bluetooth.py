"""Pairing with the one configured adapter through BlueZ, with nobody at the keyboard."""

import logging
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle

from jeepney import HeaderFields, Message, MessageType, new_error, new_method_return
from jeepney.io.blocking import DBusConnection

from edge.core.errors import SensorError
from edge.core.settings import BLUETOOTH_PORT
from edge.sensors.bluez import RADIO, Device, RefusalError

log = logging.getLogger(__name__)

AGENT = "/softpedal/agent"
# An inquiry takes 10.24 s. It slows Wi-Fi, which shares the aerial, so there is a rest after each.
SEARCH_S, REST_S = 12.0, 20.0
USUAL_CHANNEL = 1
SDP_S = 20.0


def serial_channel(address: str) -> int | None:
    """The channel of the adapter's serial port, from its service records (SDP). None if it does not tell."""
    with suppress(FileNotFoundError, subprocess.TimeoutExpired):
        command = ["sdptool", "search", "--bdaddr", address, "SP"]
        records = subprocess.run(command, capture_output=True, timeout=SDP_S, check=False).stdout
        if match := re.search(rb"^ +Channel: (\d+)", records, re.MULTILINE):
            return int(match[1])
    return None


def bind(address: str, channel: int) -> None:
    """Binds the adapter's address to the port. The kernel then connects whenever the port is opened."""
    try:
        subprocess.run(["rfcomm", "release", BLUETOOTH_PORT], capture_output=True, check=False)
        command = ["rfcomm", "bind", BLUETOOTH_PORT, address, str(channel)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise SensorError("rfcomm is missing. Install it with: sudo apt install bluez") from error
    if done.returncode:
        reason = done.stderr.strip()
        raise SensorError(f"Cannot bind {BLUETOOTH_PORT} ({reason}). Run: sudo systemctl restart softpedal-bluetooth")


class Binding:
    """Keeps the port bound to the adapter's own channel, and to the usual one until the adapter has told."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._told: int | None = None
        self._bound: int | None = None

    def renew(self) -> None:
        self._told = self._told or serial_channel(self._address)
        if (channel := self._told or USUAL_CHANNEL) != self._bound:
            bind(self._address, channel)
            self._bound = channel


class Pairing:
    """Pairs with the adapter, and stays BlueZ's agent, as some adapters ask for the PIN at every connection."""

    def __init__(self, bus: DBusConnection, address: str, pin: str) -> None:
        self._address, self._pin = address, pin
        self._device = Device(bus, address, self._hear)
        # One at a time, because BlueZ may pair over the wrong one with an adapter that it has seen on both.
        self._transports = cycle(("bredr", "le"))

    def run(self, when_paired: Callable[[], None], goes_on: Callable[[], bool] = lambda: True) -> None:
        try:
            self.register()
            logged = ""
            while goes_on():
                status = self.attempt()
                if self._device.get("Paired") and not self._device.is_ble_only():
                    when_paired()
                if status != logged:
                    log.info("%s", logged := status)
                self._device.wait(REST_S)
        except RefusalError as error:
            raise SensorError(f"Bluetooth is not ready ({error}). Check `rfkill` and `bluetoothctl show`.") from error

    def register(self) -> None:
        self._device.switch_on(RADIO, "Adapter1", "Powered")
        self._device.call("/org/bluez", "AgentManager1", "RegisterAgent", "os", AGENT, "KeyboardDisplay")
        self._device.call("/org/bluez", "AgentManager1", "RequestDefaultAgent", "o", AGENT)

    def attempt(self) -> str:
        """Pairs if that is still to do, and says how things stand."""
        device = self._device
        if not device.is_known():
            device.search(next(self._transports), SEARCH_S)
        if not device.is_known():
            return f"{self._address} is not in sight. Plug it in, and press its button if it has one."
        if device.is_ble_only():
            # BlueZ forgets a device within a minute, unless it is paired or trusted.
            if not device.get("Trusted"):
                device.switch_on(device.path, "Device1", "Trusted")
            return f"{self._address} is a BLE adapter, and needs no pairing."
        if not device.get("Paired"):
            try:
                device.call(device.path, "Device1", "Pair")
                device.switch_on(device.path, "Device1", "Trusted")
            except RefusalError as error:
                return f"{self._address} did not pair ({error}). Check bluetooth_pin under [sensors]."
        return f"{self._address} is paired."

    def _hear(self, message: Message) -> None:
        if message.header.message_type == MessageType.method_call:
            self._device.bus.send(self._answer(message))

    def _answer(self, question: Message) -> Message:
        asked = question.header.fields[HeaderFields.member]
        if question.body[:1] == (self._device.path,):
            if asked == "RequestPinCode":
                return new_method_return(question, "s", (self._pin,))
            if asked == "RequestPasskey" and self._pin.isdecimal() and len(self._pin) <= 6:
                return new_method_return(question, "u", (int(self._pin),))
            if asked in ("RequestConfirmation", "RequestAuthorization"):
                return new_method_return(question)
        return new_error(question, "org.bluez.Error.Rejected")
