"""One Bluetooth device, as BlueZ shows it on D-Bus."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jeepney import DBusAddress, HeaderFields, Message, MessageType, new_method_call
from jeepney.io.blocking import DBusConnection

from edge.core.errors import SensorError

RADIO = "/org/bluez/hci0"
REPLY_S = 90.0
_SERIAL_PORT_PROFILE = "00001101-0000-1000-8000-00805f9b34fb"
_STANDARD_INTERFACES = ("Properties", "ObjectManager")


class RefusalError(SensorError):
    """BlueZ answered with an error."""


class Device:
    def __init__(self, bus: DBusConnection, address: str, hear: Callable[[Message], None] = lambda _: None) -> None:
        """`hear` gets the questions and signals that arrive during any wait."""
        self.bus, self._hear = bus, hear
        self.path = f"{RADIO}/dev_{address.upper().replace(':', '_').replace('-', '_')}"

    def is_known(self) -> bool:
        return self.get("Paired") is not None

    def is_ble_only(self) -> bool:
        """Whether BlueZ has seen it, and only by Bluetooth Low Energy. A classic device states a class."""
        return self.is_known() and self.get("Class") is None and _SERIAL_PORT_PROFILE not in (self.get("UUIDs") or ())

    def search(self, transport: str, seconds: float) -> None:
        self.call(RADIO, "Adapter1", "SetDiscoveryFilter", "a{sv}", {"Transport": ("s", transport)})
        self.call(RADIO, "Adapter1", "StartDiscovery")
        self.wait(seconds)
        self.call(RADIO, "Adapter1", "StopDiscovery")

    def get(self, name: str) -> Any:
        """A property of the device. None if it has no such property, or BlueZ has not seen it."""
        with suppress(RefusalError):
            return self.call(self.path, "Properties", "Get", "ss", "org.bluez.Device1", name)[0][1]
        return None

    def switch_on(self, path: str, interface: str, name: str) -> None:
        self.call(path, "Properties", "Set", "ssv", f"org.bluez.{interface}", name, ("b", True))

    def call(self, path: str, interface: str, method: str, signature: str | None = None, *body: object) -> Any:
        owner = "org.freedesktop.DBus" if interface in _STANDARD_INTERFACES else "org.bluez"
        serial = next(self.bus.outgoing_serial)
        target = DBusAddress(path, "org.bluez", f"{owner}.{interface}")
        self.bus.send(new_method_call(target, method, signature, body), serial=serial)
        if (reply := self.wait(REPLY_S, serial)) is None:
            raise RefusalError(f"no reply to {method}")
        if reply.header.message_type == MessageType.error:
            raise RefusalError(reply.header.fields[HeaderFields.error_name])
        return reply.body

    def wait(self, seconds: float, serial: int | None = None) -> Message | None:
        """Passes on what arrives until the time is up, or the reply to that call comes."""
        deadline = time.monotonic() + seconds
        with suppress(TimeoutError):
            while True:
                message = self.bus.receive(timeout=max(0, deadline - time.monotonic()))
                if serial and message.header.fields.get(HeaderFields.reply_serial) == serial:
                    return message
                self._hear(message)
        return None
