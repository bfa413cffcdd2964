"""A Bluetooth Low Energy adapter as a serial port. pyserial finds this module by its name, for `ble://ADDRESS`."""

import time
from contextlib import suppress
from typing import Any

from jeepney import HeaderFields, MatchRule, Message, MessageType, message_bus
from jeepney.io.blocking import open_dbus_connection

from edge.core.errors import SensorError
from edge.sensors.bluez import Device, RefusalError

SEARCH_S, RESOLVE_S = 4.0, 10.0
# All that one write can carry before a larger size has been agreed.
WRITE_BYTES = 20
# The GATT services of adapters, each with the characteristic that takes commands, by their UUIDs' first digits.
SERVICES = {
    "0000fff0": "0000fff2",
    "0000ffe0": "0000ffe1",
    "000018f0": "00002af1",
    "e7810a71": "bef8d6c9",
    "6e400001": "6e400002",
}


def is_ble_only(address: str) -> bool:
    with suppress(OSError), open_dbus_connection("SYSTEM") as bus:
        return Device(bus, address).is_ble_only()
    return False


class Serial:
    """As much of a pyserial port as the adapter's link uses."""

    def __init__(self, port: None, timeout: float, **line_settings: object) -> None:
        self.port, self.timeout = "", timeout
        self._received = bytearray()
        self._has_answered = self._dropped = False
        self._replies = self._commands = self._write_type = ""

    @property
    def portstr(self) -> str:
        return self.port

    def open(self) -> None:
        address = self.port.removeprefix("ble://")
        try:
            self._device = Device(open_dbus_connection("SYSTEM"), address, self._hear)
        except OSError as error:
            raise SensorError(f"cannot talk to BlueZ ({error})") from error
        try:
            self._connect(address)
        except (SensorError, OSError) as error:
            self.close()
            raise SensorError(f"cannot connect to {address} by BLE ({error})") from error

    def _connect(self, address: str) -> None:
        device = self._device
        if not device.is_known():
            device.search("le", SEARCH_S)
        if not device.is_known():
            raise SensorError("it is not in sight")
        if not device.get("Connected"):
            device.call(device.path, "Device1", "Connect")
        deadline = time.monotonic() + RESOLVE_S
        while not device.get("ServicesResolved"):
            if time.monotonic() > deadline:
                raise SensorError("it does not list its services")
            device.wait(0.1)
        self._choose_characteristics(device.call("/", "ObjectManager", "GetManagedObjects")[0])
        changes = MatchRule(type="signal", sender="org.bluez", member="PropertiesChanged", path_namespace=device.path)
        device.bus.send(message_bus.AddMatch(changes))
        device.call(self._replies, "GattCharacteristic1", "StartNotify")

    def _choose_characteristics(self, objects: dict[str, Any]) -> None:
        def under(parent: str, interface: str) -> dict[str, Any]:
            paths = (path for path in sorted(objects) if path.startswith(f"{parent}/") and interface in objects[path])
            return {path: {key: value for key, (_, value) in objects[path][interface].items()} for path in paths}

        for path, service in under(self._device.path, "org.bluez.GattService1").items():
            usual = SERVICES.get(service["UUID"][:8])
            found = under(path, "org.bluez.GattCharacteristic1")
            notifying = [path for path in found if {"notify", "indicate"} & set(found[path]["Flags"])]
            writable = [path for path in found if {"write", "write-without-response"} & set(found[path]["Flags"])]
            if usual and notifying and writable:
                self._replies = notifying[0]
                self._commands = next((path for path in writable if found[path]["UUID"][:8] == usual), writable[0])
                self._write_type = (
                    "command" if "write-without-response" in found[self._commands]["Flags"] else "request"
                )
                return
        raise SensorError("it has none of the services by which ELM327 adapters are known")

    def _hear(self, message: Message) -> None:
        fields = message.header.fields
        if message.header.message_type == MessageType.signal and fields[HeaderFields.member] == "PropertiesChanged":
            changed = message.body[1]
            if fields[HeaderFields.path] == self._replies and "Value" in changed:
                self._received += changed["Value"][1]
                self._has_answered = True
            self._dropped = self._dropped or changed.get("Connected") == ("b", False)

    def write(self, data: bytes) -> None:
        options = {"type": ("s", self._write_type)}
        try:
            for at in range(0, len(data), WRITE_BYTES):
                part = data[at : at + WRITE_BYTES]
                self._device.call(self._commands, "GattCharacteristic1", "WriteValue", "aya{sv}", part, options)
        except RefusalError as error:
            raise ConnectionError(str(error)) from error

    def read(self, size: int) -> bytes:
        self._device.wait(self.timeout)
        if self._dropped:
            raise ConnectionError("the BLE link has dropped")
        data, self._received = self._received[:size], self._received[size:]
        return bytes(data)

    def reset_input_buffer(self) -> None:
        self._device.wait(0)
        self._received.clear()

    def close(self) -> None:
        # Connecting again takes seconds, so a link that has worked is kept for the next opening.
        with self._device.bus, suppress(RefusalError, OSError):
            if not self._has_answered:
                self._device.call(self._device.path, "Device1", "Disconnect")
