"""The link to an ELM327. This is the only module that imports python-obd, which is GPL-2.0.

The library sets the adapter up and assembles frames. Its one sending method is
replaced, so that every command passes the allow-list and no read outlasts its deadline.
"""

import logging
import re
import select
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, module_from_spec
from itertools import filterfalse
from pathlib import Path

import serial

from edge.core.errors import NoReplyError, SensorError
from edge.sensors import frames, pids
from edge.sensors.address import DIAGNOSTIC_ID, Address, everyone

# The package's `__init__` builds pint's units for the decoders, at half a second and 20 MB, so it is not run.
if "obd" not in sys.modules and (_package := find_spec("obd")):
    sys.modules["obd"] = module_from_spec(_package)

from obd.elm327 import ELM327
from obd.protocols.protocol import Message, Protocol

# We report each failure ourselves.
logging.getLogger("obd").setLevel(logging.CRITICAL + 1)
# Where pyserial finds `protocol_ble`.
serial.protocol_handler_packages.append("edge.sensors")

# Requests that only read. Nothing that clears, writes or opens a session can be sent.
_READS = "01([0-9A-F]{2}){1,6}|03|0902|21[0-9A-F]{2}|22([0-9A-F]{4}){1,3}|19423308FF"
_SET_UP = "Z|D|E0|H1|L0|SP[0-9]|TP[1-9]|DPN|RV|PC|CSM1|MA|AR"
_ADDRESSING = "(FC)?SH[0-9A-F]{3,8}|CRA[0-9A-FX]{0,8}|(CP|TA|ST|CEA)[0-9A-F]{2}|CEA|FCSD([0-9A-F]{2})?300000|FCSM[01]"
ALLOWED = re.compile(f"AT({_SET_UP}|{_ADDRESSING})|{_READS}".encode())
_READ = re.compile(_READS)
_SLOW_REQUESTS = {text.encode() for d in (pids.CLASSIC, pids.ON_UDS) for text in (d.vin_request, d.codes_request)}
# The same speed of CAN, with the other length of identifier.
_OTHER_ID_LENGTH = {"6": "7", "7": "6", "8": "9", "9": "8"}
REPLY_S = 3.0
# A search tries ten protocols, two of them with a slow five-baud start.
SEARCH_S = 25.0
# A five-baud start takes 3 s. An adapter that has printed nothing after this long has lost the request.
SLOW_START_S = 4.0
# Some adapters print their prompt after a reset, and hear nothing for another 150 ms.
RESET_PAUSE_S = 0.25
# A bus that is awake carries a frame every few milliseconds.
LISTEN_S = 0.2
# For trying them one by one: the commonest and quickest first.
PROTOCOLS = ("6", "7", "8", "9", "5", "3", "4", "1", "2")
# How often the deadlines are checked while the adapter is silent, and how often a reply is read as it trickles in.
_WAIT_SLICE_S, _READ_SLICE_S = 0.1, 0.01
_MAX_REPLY_BYTES = 8192
_ENGINE_IDS = (0x00, 0x10)
_RESTARTED = re.compile(r"LV ?RESET|ELM ?327|ERR\d\d")
_NO_CODES = re.compile(r"\A(7E[89A-F]|18DAF1..)0143(..)*\Z")


class AdapterResetError(SensorError):
    """The adapter restarted, as it does when the starter motor pulls the voltage down."""


class _LostRequestError(NoReplyError):
    """The adapter printed nothing at all."""


class Elm(ELM327):  # type: ignore[misc]
    def __init__(self, port: str, baud: int | None = None, reply_s: float = REPLY_S) -> None:
        """Opens the port and sets the adapter up, with no request on the vehicle's bus."""
        self._reply_s = reply_s
        self._ready = self._connected = self._echoes = self._lacks_checksum = False
        self._protocol: str | None = None
        self.dialect = pids.CLASSIC
        """The one in which the car last answered."""
        self._proven_protocol: str | None = None
        self._settings: dict[str, str] = {}
        """How the adapter has been told to address requests. Empty while it has its defaults."""
        self._standard_protocol = ""
        self.heard_reply = False
        """Whether the car has sent anything in reply, even a refusal."""
        self.repeats_lost = False
        """Whether a lost request is sent again once connected. Until then it always is."""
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

    def connect(self, protocol: str | None, maker_answers: Callable[[], bool] = lambda: False) -> str | None:
        """Tries one protocol, or searches for one, and gives the number of that in which the car answers.

        `maker_answers` tries a maker's own requests, on a CAN bus where the standard ones get no answer.
        """
        if protocol is not None:
            return self._try(protocol, maker_answers)
        self._proven_protocol = None
        with suppress(NoReplyError):
            if found := self._try(None, maker_answers):
                return found
        # A clone's search can miss a protocol that works, and any adapter's stops at the first refusal.
        return next((found for one in self._safe_protocols() if (found := self._try(one, maker_answers))), None)

    def _car_answers(self) -> list[str]:
        """Asks whether a car is there, and gives the frames that prove it. A refusal is no proof."""
        # A parked car is asked no more than is needed, so a dialect that has worked is the only one tried.
        known = self._proven_protocol is not None and self._protocol == self._proven_protocol
        dialects = [pids.CLASSIC, pids.ON_UDS] if self._protocol in frames.ID_DIGITS else [pids.CLASSIC]
        for dialect in [self.dialect] if known else dialects:
            printed = self._ELM327__send(dialect.request([0]).encode())
            self.heard_reply |= any(re.fullmatch("[0-9A-F]{6,}", frame) for frame in printed)
            if proof := [frame for frame in printed if re.match("(.{5}|.{6}|.{10})(4100|62F400)", frame)]:
                self.dialect = dialect
                return proof
        return []

    def _try(self, protocol: str | None, maker_answers: Callable[[], bool]) -> str | None:
        self._choose(protocol)
        if not (proof := self._car_answers()):
            if protocol is None or protocol not in frames.ID_DIGITS:
                return None
            self._standard_protocol = protocol
            self._connected = maker_answers()
            return protocol if self._connected else None
        found = protocol or "".join(self._ELM327__send(b"ATDPN")).removeprefix("A")
        if found not in PROTOCOLS:
            return None
        self._protocol = self._standard_protocol = self._proven_protocol = found
        # On the older buses the answer is three bytes of header, six of data, and a checksum that some clones omit.
        self._lacks_checksum = found not in frames.ID_DIGITS and all(len(frame) == 18 for frame in proof)
        self._connected = bool(self._assemble(proof))
        return found if self._connected else None

    def _choose(self, protocol: str | None) -> bool:
        """Sets the protocol, or the search for one, which sends nothing yet. False if the adapter refuses."""
        self._forget_address()
        self._connected, self._protocol = False, protocol
        # An adapter may have restarted unseen, and lost its headers.
        self._ELM327__send(b"ATH1")
        # ATSP also writes to the adapter's EEPROM, so for a known protocol it is the second choice.
        commands = (f"ATTP{protocol}", f"ATSP{protocol}") if protocol else ("ATSP0",)
        return any("OK" in self._ELM327__send(command.encode()) for command in commands)

    def _safe_protocols(self) -> list[str]:
        """The protocols to try one by one, less CAN at a speed other than the bus's, which would disturb it."""
        heard = next((kbits for protocol, kbits in frames.KBITS.items() if self.listen(protocol)), None)
        return [protocol for protocol in PROTOCOLS if heard is None or frames.KBITS.get(protocol, heard) == heard]

    def listen(self, protocol: str) -> list[int] | None:
        """The ids of the frames that pass on a CAN bus in a moment. None if the adapter cannot listen in silence.

        The data sheet (ELM327DSJ, "MA" and "CSM") says that under CSM1 it sends nothing, not even an acknowledgement.
        """
        self._forget_address()
        if protocol not in frames.ID_DIGITS or "OK" not in self._ELM327__send(b"ATCSM1") or not self._choose(protocol):
            return None
        lines = self._ELM327__send(b"ATMA")
        return None if "?" in lines else frames.overheard_ids(lines, protocol)

    def request(self, command: str) -> list[bytes]:
        """Each ECU's message, the engine's first."""
        if self._settings and not self._point_at(everyone(frames.ID_DIGITS[self._standard_protocol] == 8)):
            return []
        return self._assemble(self._send_read(command))

    def request_from(self, address: Address, command: str) -> list[bytes]:
        """The messages of the ECU at a CAN address. None come if the adapter cannot be pointed at it."""
        if not DIAGNOSTIC_ID.fullmatch(address.header):
            raise ValueError(f"{address.header!r} is no address for read-only requests")
        if not self._point_at(address):
            return []
        digits = len(address.header)
        printed = [frame for frame in self._send_read(command) if frame[:digits].endswith(address.reply)]
        if address.extended:
            # Each frame begins with the tester's address, which leaves seven bytes.
            return self._assemble([frame[:digits] + frame[digits + 2 :] for frame in printed], frame_bytes=7)
        return self._assemble(printed)

    def _send_read(self, command: str) -> list[str]:
        if not _READ.fullmatch(command):
            raise ValueError(f"{command!r} is not a read-only request")
        return self._ELM327__send(command.encode())

    def _point_at(self, address: Address) -> bool:
        """Sends the settings that differ from those in force. False if the adapter lacks one that is essential."""
        protocol = self._protocol or ""
        self._settings = self._settings or everyone(long=True).settings() | {"SH": ""}
        if frames.ID_DIGITS[protocol] != len(address.header):
            if "OK" not in self._ELM327__send(f"ATTP{_OTHER_ID_LENGTH[protocol]}".encode()):
                return False
            self._protocol = _OTHER_ID_LENGTH[protocol]
        for name, value in address.settings().items():
            if self._settings.get(name) != value:
                # Older adapters lift the filter on answers only with ATAR.
                commands = ("ATCRA", "ATAR") if (name, value) == ("CRA", "") else (f"AT{name}{value}",)
                if any("OK" in self._ELM327__send(command.encode()) for command in commands):
                    self._settings[name] = value
                elif name in ("CP", "SH", "CEA"):
                    # An adapter that has never taken a header still sends to all ECUs.
                    return address == everyone(address.is_long) and not self._settings["SH"]
        return True

    def _forget_address(self) -> None:
        """Restores the adapter's defaults. A header, once set, would stay through a change of protocol."""
        if self._settings:
            # The echo comes back for a moment, and is no sign of a restart.
            self._settings, self._ready = {}, False
            for command in (b"ATD", b"ATE0", b"ATL0"):
                self._ELM327__send(command)
            self._ready = True

    def _assemble(self, printed: list[str], frame_bytes: int = 8) -> list[bytes]:
        parse = _parser_of(self._protocol)
        # The library drops the last byte of a frame unread, so any will do for a checksum.
        printed = [frame + "00" for frame in printed] if self._lacks_checksum else printed
        messages: list[Message] = []
        # The library drops an answer that follows "please wait".
        for group in frames.by_message(filterfalse(_is_please_wait, printed), self._protocol or ""):
            # It also indexes into frames without checking their length.
            with suppress(IndexError):
                messages += [message for message in parse(group) if _is_whole(message, frame_bytes)]
        if len(messages) > 1:
            messages.sort(key=lambda message: (message.tx_id not in _ENGINE_IDS, message.tx_id))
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
        lines = self._exchange_or_repeat(command)
        if command == b"ATZ":
            time.sleep(RESET_PAUSE_S)
        # Some clones say OK to ATE0 and go on echoing.
        self._echoes = self._echoes or (not self._ready and command == b"ATH1" and "ATH1" in lines)
        echo = command.decode()
        if self._echoes:
            lines = [line for line in lines if line != echo]
        self._last = (command, lines)
        if self._ready and (echo in lines or any(map(_RESTARTED.search, lines))):
            raise AdapterResetError("the adapter restarted")
        # Some clones lack ATL0, and the lines split as well either way.
        if command == b"ATL0":
            return ["OK"]
        if command.startswith(b"AT"):
            return lines
        # The library crashes on a bare "no codes".
        lines = [line.replace(" ", "") for line in lines]
        return [f"{bare[1]}024300" if (bare := _NO_CODES.match(line)) else line for line in lines]

    def _exchange_or_repeat(self, command: bytes) -> list[str]:
        """Sends a command, with the deadlines that suit it. While connecting, one that was lost is sent once more."""
        start_s = limit_s = self._reply_s
        if command in _SLOW_REQUESTS:
            limit_s *= 3
        elif not (self._connected or command.startswith(b"AT") or self._protocol in frames.ID_DIGITS):
            start_s, limit_s = SLOW_START_S, SEARCH_S
        try:
            return self._exchange(command, start_s, limit_s)
        except _LostRequestError:
            if self._connected and not self.repeats_lost:
                raise
        if not command.startswith(b"AT"):
            # A busy adapter swallows a character, and what is left of a request would be another request.
            self._exchange(b"ATH1", self._reply_s, self._reply_s)
            time.sleep(RESET_PAUSE_S)
        # Some clones print nothing until they have finished.
        return self._exchange(command, limit_s, limit_s)

    def _exchange(self, command: bytes, start_s: float, limit_s: float) -> list[str]:
        """The lines of the reply, which must begin within `start_s` and end within `limit_s`."""
        port: serial.Serial | None = self._ELM327__port
        if port is None:
            raise SensorError("the adapter's port is closed")
        reply = bytearray()
        sent_at, listening = time.monotonic(), command == b"ATMA"
        try:
            descriptor = _descriptor_of(port)
            if port.timeout != (timeout := _READ_SLICE_S if descriptor is None else 0):
                port.timeout, port.write_timeout = timeout, self._reply_s
            port.reset_input_buffer()
            port.write(command + b"\r")
            while b">" not in reply:
                waited_s = time.monotonic() - sent_at
                if listening and (waited_s > LISTEN_S or len(reply) > _MAX_REPLY_BYTES / 4):
                    # Any character ends listening. A space does no harm if it has ended by itself.
                    port.write(b" ")
                    listening = False
                if waited_s > start_s and reply.strip() in (b"", command):
                    raise _LostRequestError(f"the adapter did not answer {command.decode()} within {start_s:g} s")
                if waited_s > limit_s or len(reply) > _MAX_REPLY_BYTES:
                    raise NoReplyError(f"the adapter did not answer {command.decode()} within {limit_s:g} s")
                if descriptor is not None:
                    if reply:
                        time.sleep(_READ_SLICE_S)
                    select.select([descriptor], [], [], _WAIT_SLICE_S)
                reply += port.read(1024)
        # An unplugged terminal raises termios.error, which is no OSError and does not exist on Windows.
        except SensorError:
            raise
        except Exception as error:
            raise SensorError(f"the adapter was disconnected ({error})") from error
        text = reply.replace(b"\0", b"").partition(b">")[0].decode("ascii", "ignore")
        return list(filter(None, map(str.strip, text.splitlines())))


@cache
def _parser_of(protocol: str) -> Protocol:
    """It keeps nothing from one reply to the next."""
    return ELM327._SUPPORTED_PROTOCOLS[protocol]([])


def _descriptor_of(port: serial.Serial) -> int | None:
    """What to sleep on until a reply comes. A BLE link and a port on Windows have none, and are read in slices."""
    try:
        return port.fileno()
    except (AttributeError, OSError):
        return None


def _is_whole(message: Message, frame_bytes: int) -> bool:
    """Whether no bytes are missing. The library joins short frames, and would take padding for a value."""
    if not message.data:
        return False
    *earlier, last = sizes = [len(frame.data) for frame in message.frames]
    if message.frames[0].type is None:
        # The older buses state no length. Their fault codes come three to a frame.
        return message.data[0] != 0x43 or set(sizes) == {7}
    # On CAN a frame is full, or is the last and ends with the message. The first of several has a second length byte.
    stated = max(frame.data_len or 0 for frame in message.frames)
    carried = sum(sizes) - len(sizes) - bool(earlier)
    return set(earlier) <= {frame_bytes} and (carried >= stated if last == frame_bytes else carried == stated)


def _is_please_wait(frame: str) -> bool:
    """Whether this is `7F mode 78` (response pending), after a CAN header of either length or a three-byte one."""
    return "7F" in frame and re.fullmatch(r"((...|.{8})03)7F..78(..)*|.{6}7F0[139]78..", frame) is not None
