"""The link to an ELM327. This is the only module that imports python-obd, which is GPL-2.0.

The library sets the adapter up, finds the protocol and assembles frames. Its one sending method is
replaced, so that every command passes the allow-list and no read outlasts its deadline.
"""

import logging
import re
import time
from contextlib import suppress
from pathlib import Path

import serial

from edge.core.errors import NoReplyError, SensorError

# python-obd redefines some of pint's units as it loads, and pint warns of each.
logging.getLogger("pint").setLevel(logging.ERROR)

from obd.elm327 import ELM327  # noqa: E402
from obd.protocols.protocol import Message  # noqa: E402

# Its handler would draw over the screen, and we report each failure ourselves.
logging.getLogger("obd").handlers.clear()
logging.getLogger("obd").setLevel(logging.CRITICAL + 1)

# Set-up and requests that only read. Mode 04, which clears codes, can never be sent.
ALLOWED = re.compile(rb"AT(Z|E0|H1|L0|SP0|TP[1-9A]|DPN|RV|PC)|01([0-9A-F]{2}){1,6}|03|0902")
REPLY_S = 3.0
# A search tries ten protocols, two of them with a slow five-baud start.
SEARCH_S = 25.0
_READ_SLICE_S = 0.01
_MAX_REPLY_BYTES = 8192
_ENGINE_IDS = (0x00, 0x10)
_RESTARTED = re.compile(r"LV ?RESET|ELM ?327|ERR\d\d")
_NO_CODES = re.compile(r"\A(7E[89A-F]|18DAF1..)0143(..)*\Z")


class AdapterResetError(SensorError):
    """The adapter restarted, as it does when the starter motor pulls the voltage down."""


class Elm(ELM327):  # type: ignore[misc]
    def __init__(self, port: str, baud: int | None = None, reply_s: float = REPLY_S) -> None:
        """Opens the port and sets the adapter up, with no request on the vehicle's bus."""
        self._reply_s = reply_s
        self._ready = self._connected = self._echoes = False
        self._last: tuple[bytes, list[str]] = (b"", [])
        # Only a real serial line has a baud rate to find, and probing for one fails on slow links.
        if "://" in port or re.match(r"/dev/(pts/|rfcomm)", str(Path(port).resolve())):
            baud = baud or 38400
        try:
            super().__init__(port, baud, None, timeout=0.3, check_voltage=False)
        except (OSError, ValueError) as error:
            self.close()
            raise SensorError(f"cannot use {port}: {error}") from error
        except SensorError:
            self.close()
            raise
        if not self._ready:
            raise SensorError(self._setup_failure(port))

    def set_protocol(self, protocol: str | None) -> bool:
        """Overrides the library's last step of setting up, so that the bus is left alone until `connect`."""
        self._ready = True
        return False

    def connect(self, protocol: str | None) -> str | None:
        """Tries one protocol, or searches for one. The library can report success when no ECU has answered."""
        self._connected = False
        # An adapter may have restarted unseen, and lost its headers.
        self._ELM327__send(b"ATH1")
        with suppress(IndexError):
            self._connected = super().set_protocol(protocol)
        return str(self.protocol_id()) if self._connected else None

    def request(self, command: str) -> list[bytes]:
        """Each ECU's message, the engine's first."""
        try:
            messages = [message for message in self.send_and_parse(command.encode()) if _is_whole(message)]
        # The library indexes into frames without checking their length.
        except IndexError:
            return []
        messages.sort(key=lambda message: message.tx_id not in _ENGINE_IDS)
        return [bytes(message.data) for message in messages]

    def volts(self) -> float | None:
        """The battery voltage, which the adapter measures without waking the bus. Some clones cannot."""
        match = re.fullmatch(r"(\d{1,2}(?:\.\d+)?) ?V?", "".join(self._ELM327__send(b"ATRV")), re.I)
        return float(match[1]) if match and float(match[1]) > 6 else None

    def leave_bus(self) -> None:
        """Closes the protocol. Until then, on K-line, the adapter keeps sending keep-alive messages."""
        self._connected = False
        self._ELM327__send(b"ATPC")

    def close(self) -> None:
        port, self._ELM327__port = self._ELM327__port, None  # type: ignore[has-type]
        if port is not None:
            with suppress(OSError):
                port.close()

    def _ELM327__error(self, reason: object) -> None:
        self._failure = str(reason)
        self.close()

    def _setup_failure(self, port: str) -> str:
        command, lines = self._last
        if command:
            return f"{port} answered {' '.join(lines)[:40]!r} to {command.decode()}, so it is no working ELM327"
        if "baudrate" in self._failure:
            return f"nothing on {port} answers like an ELM327 at any baud rate"
        return f"cannot open {port} ({self._failure.rpartition('] ')[2].partition(': ')[0]})"

    def _ELM327__send(self, command: bytes, delay: float | None = None, end_marker: bytes = b">") -> list[str]:
        if not ALLOWED.fullmatch(command):
            raise ValueError(f"{command!r} is not a read-only request")
        limit_s = self._reply_s * (3 if command in (b"03", b"0902") else 1)
        lines = self._exchange(command, SEARCH_S if command == b"0100" and not self._connected else limit_s)
        # Some clones say OK to ATE0 and go on echoing.
        self._echoes = self._echoes or (not self._ready and command == b"ATH1" and "ATH1" in lines)
        lines = [line for line in lines if not (self._echoes and line == command.decode())]
        self._last = (command, lines)
        if self._ready and any(_RESTARTED.search(line) or line == command.decode() for line in lines):
            raise AdapterResetError("the adapter restarted")
        # Some clones lack ATL0, and the lines split as well either way.
        if command == b"ATL0":
            return ["OK"]
        if command == b"0100" and not self._connected and not any("4100" in line.replace(" ", "") for line in lines):
            # The library takes any other failure for a connection.
            return ["UNABLE TO CONNECT"]
        if command.startswith(b"AT"):
            return lines
        # The library drops an answer that follows "please wait", and crashes on a bare "no codes".
        frames = (line.replace(" ", "") for line in lines)
        return [_NO_CODES.sub(r"\g<1>024300", frame) for frame in frames if not _is_please_wait(frame)]

    def _exchange(self, command: bytes, limit_s: float) -> list[str]:
        port: serial.Serial | None = self._ELM327__port
        if port is None:
            raise SensorError("the adapter's port is closed")
        reply = bytearray()
        deadline = time.monotonic() + limit_s
        try:
            if port.timeout != _READ_SLICE_S:
                port.timeout, port.write_timeout = _READ_SLICE_S, self._reply_s
            port.reset_input_buffer()
            port.write(command + b"\r")
            while b">" not in reply:
                if time.monotonic() > deadline or len(reply) > _MAX_REPLY_BYTES:
                    raise NoReplyError(f"the adapter did not answer {command.decode()} within {limit_s:g} s")
                reply += port.read(1024)
        # An unplugged terminal raises termios.error, which is no OSError and does not exist on Windows.
        except SensorError:
            raise
        except Exception as error:
            raise SensorError(f"the adapter was disconnected ({error})") from error
        text = reply.replace(b"\0", b"").partition(b">")[0].decode("ascii", "ignore")
        return [line.strip() for line in text.splitlines() if line.strip()]


def _is_whole(message: Message) -> bool:
    """Whether no bytes are missing. The library joins short frames, and would take padding for a value."""
    if not message.data:
        return False
    *earlier, last = sizes = [len(frame.data) for frame in message.frames]
    if message.frames[0].type is None:
        # The older buses state no length. Their fault codes come three to a frame.
        return message.data[0] != 0x43 or set(sizes) == {7}
    # On CAN a frame is full, or is the last and ends with the message. The first of several has a second length byte.
    stated = max(frame.data_len or 0 for frame in message.frames)
    return set(earlier) <= {8} and (last == 8 or sum(sizes) - len(sizes) - bool(earlier) == stated)


def _is_please_wait(frame: str) -> bool:
    """Whether this is `7F mode 78` (response pending), after a CAN header of either length or a three-byte one."""
    return re.fullmatch(r"((...|.{8})03)7F0[139]78(..)*|.{6}7F0[139]78..", frame) is not None
