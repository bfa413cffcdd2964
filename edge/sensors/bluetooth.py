"""Pairing with the one configured adapter through BlueZ, with nobody at the keyboard."""

import logging
import subprocess
import time
from contextlib import suppress
from typing import Any

from jeepney import DBusAddress, HeaderFields, Message, MessageType, new_error, new_method_call, new_method_return
from jeepney.io.blocking import DBusConnection

from edge.core.errors import SensorError

log = logging.getLogger(__name__)

PORT = "/dev/rfcomm0"
RADIO, AGENT = "/org/bluez/hci0", "/softpedal/agent"
# An inquiry takes 10.24 s. It slows Wi-Fi, which shares the aerial, so there is a rest after each.
SEARCH_S, REST_S, REPLY_S = 12.0, 20.0, 90.0


class RefusalError(SensorError):
    """BlueZ answered with an error."""


def bind(address: str) -> None:
    """Binds the adapter's address to PORT. The kernel then connects whenever the port is opened."""
    try:
        subprocess.run(["rfcomm", "release", PORT], capture_output=True, check=False)
        done = subprocess.run(["rfcomm", "bind", PORT, address, "1"], capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise SensorError("rfcomm is missing. Install it with: sudo apt install bluez") from error
    if done.returncode:
        reason = done.stderr.strip()
        raise SensorError(f"Cannot bind {PORT} ({reason}). Run: sudo systemctl restart softpedal-bluetooth")


class Pairing:
    """Pairs with the adapter, and stays BlueZ's agent, as some adapters ask for the PIN at every connection."""

    def __init__(self, bus: DBusConnection, address: str, pin: str) -> None:
        self._bus, self._address, self._pin = bus, address, pin
        self._device = f"{RADIO}/dev_{address.replace(':', '_')}"

    def run(self) -> None:
        try:
            self.register()
            logged = ""
            while True:
                if (status := self.attempt()) != logged:
                    log.info("%s", logged := status)
                self.answer_for(REST_S)
        except RefusalError as error:
            raise SensorError(f"Bluetooth is not ready ({error}). Check `rfkill` and `bluetoothctl show`.") from error

    def register(self) -> None:
        self._switch_on(RADIO, "Adapter1", "Powered")
        self._call("/org/bluez", "AgentManager1", "RegisterAgent", "os", AGENT, "KeyboardDisplay")
        self._call("/org/bluez", "AgentManager1", "RequestDefaultAgent", "o", AGENT)

    def attempt(self) -> str:
        """Pairs if that is still to do, and says how things stand."""
        if self._paired() is None:
            self._call(RADIO, "Adapter1", "SetDiscoveryFilter", "a{sv}", {"Transport": ("s", "bredr")})
            self._call(RADIO, "Adapter1", "StartDiscovery")
            self.answer_for(SEARCH_S)
            self._call(RADIO, "Adapter1", "StopDiscovery")
        if (paired := self._paired()) is None:
            return f"{self._address} is not in sight. Plug it in, and press its button if it has one."
        if not paired:
            try:
                self._call(self._device, "Device1", "Pair")
                self._switch_on(self._device, "Device1", "Trusted")
            except RefusalError as error:
                return f"{self._address} did not pair ({error}). Check bluetooth_pin under [sensors]."
        return f"{self._address} is paired."

    def answer_for(self, seconds: float, serial: int | None = None) -> Message | None:
        """Answers BlueZ's questions until the time is up, or the reply to that call comes."""
        deadline = time.monotonic() + seconds
        with suppress(TimeoutError):
            while True:
                message = self._bus.receive(timeout=max(0, deadline - time.monotonic()))
                if message.header.message_type == MessageType.method_call:
                    self._bus.send(self._answer(message))
                elif serial and message.header.fields.get(HeaderFields.reply_serial) == serial:
                    return message
        return None

    def _answer(self, question: Message) -> Message:
        asked = question.header.fields[HeaderFields.member]
        if question.body[:1] == (self._device,):
            if asked == "RequestPinCode":
                return new_method_return(question, "s", (self._pin,))
            if asked == "RequestPasskey" and self._pin.isdecimal() and len(self._pin) <= 6:
                return new_method_return(question, "u", (int(self._pin),))
            if asked in ("RequestConfirmation", "RequestAuthorization"):
                return new_method_return(question)
        return new_error(question, "org.bluez.Error.Rejected")

    def _paired(self) -> bool | None:
        """Whether the adapter is paired, or None if BlueZ has not seen it."""
        with suppress(RefusalError):
            return bool(self._call(self._device, None, "Get", "ss", "org.bluez.Device1", "Paired")[0][1])
        return None

    def _switch_on(self, path: str, interface: str, name: str) -> None:
        self._call(path, None, "Set", "ssv", f"org.bluez.{interface}", name, ("b", True))

    def _call(self, path: str, interface: str | None, method: str, signature: str | None = None, *body: object) -> Any:
        name = f"org.bluez.{interface}" if interface else "org.freedesktop.DBus.Properties"
        serial = next(self._bus.outgoing_serial)
        self._bus.send(new_method_call(DBusAddress(path, "org.bluez", name), method, signature, body), serial=serial)
        if (reply := self.answer_for(REPLY_S, serial)) is None:
            raise RefusalError(f"no reply to {method}")
        if reply.header.message_type == MessageType.error:
            raise RefusalError(reply.header.fields[HeaderFields.error_name])
        return reply.body
