"""An ELM327 in front of a car's ECUs, at the level of bytes, with the faults that real ones have."""

import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from edge.sensors import pids
from edge.sensors.frames import ID_DIGITS, KBITS
from edge.simulator.ecus import FakeEcus

_ERRORS = {
    "no-data": "NO DATA",
    "can-error": "CAN ERROR",
    "bus-init": "BUS INIT: ...ERROR",
    "stopped": "STOPPED",
    "buffer-full": "BUFFER FULL",
    "junk": "\xfc7E8 0\x00 4Z",
}
# What a car's and a lorry's control units tell each other, by the digits of an id.
_CHATTER = {3: "1A0 F3 00 7D 00 <DATA ERROR", 8: "10 24 20 40 F3 00 7D 00 <DATA ERROR"}
_J1939_CHATTER = "0C F0 04 00 F0 7D 8C 40 1F 00 F0 8C <DATA ERROR"


@dataclass
class FakeElm(FakeEcus):
    unknown_commands: tuple[str, ...] = ()
    ignition: bool = True
    volts: float = 14.1
    faults: deque[str] = field(default_factory=deque)
    commands: deque[str] = field(default_factory=lambda: deque(maxlen=10_000))
    bus_requests: int = 0
    """All that the adapter has put on the bus, which includes listening while it acknowledges frames."""
    prints_checksum: bool = True
    doubles_frames: bool = False
    search: Literal["works", "fails", "refused"] = "works"
    deaf_s: float = 0.0
    """For how long after a reset it hears nothing."""
    chatter: bool = False
    """Whether the car's own CAN traffic reaches the socket. On many cars a gateway keeps it away."""
    j1939: bool = False
    """A heavy vehicle, which answers no OBD-II request."""
    misses: list[tuple[int, str]] = field(default_factory=list)
    """Each is an ECU, and a request that it leaves unanswered once."""
    clock: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        if self.recorded:
            self.protocol = self.recorded.protocol
            self.ecus = tuple(n for n, name in enumerate(self.recorded.offers) if len(name) == ID_DIGITS[self.protocol])
        self._restart()
        self._deaf_until, self._listening = -float("inf"), False

    def answer(self, line: bytes) -> bytes:
        if self._listening:
            self._listening = False
            return b"STOPPED\r\r>"
        if self.clock() < self._deaf_until or line == b" ":
            return b""
        typed = line.decode("latin-1")
        command = typed.replace(" ", "").upper()
        self.commands.append(command)
        echo = [typed] if self._echo else []
        if command in self.unknown_commands:
            lines: list[str] | None = ["?"]
        elif command.startswith("AT"):
            lines = self._setting(command[2:])
        elif re.fullmatch(r"([0-9A-F]{2})+[0-9A-F]?", command):
            lines = self._request(bytes.fromhex(command[: len(command) // 2 * 2]))
        else:
            lines = ["?"]
        end = "\r\n" if self._linefeeds else "\r"
        return (
            b"" if lines is None else (end.join([*echo, *lines, "", "" if self._listening else ">"])).encode("latin-1")
        )

    def _restart(self) -> None:
        self._take_defaults()
        self._deaf_until = self.clock() + self.deaf_s

    def _take_defaults(self) -> None:
        self._address: dict[str, str] = {}
        self._echo, self._headers, self._linefeeds = True, False, True
        self._chosen, self._found = "0", False
        self._silent = False

    def _setting(self, name: str) -> list[str]:
        if name in ("Z", "WS"):
            self._restart()
            return ["\xfc", "ELM327 v1.5"]
        if name == "RV":
            return [f"{self.volts:.1f}V"]
        if name == "I":
            return ["ELM327 v1.5"]
        if name == "MA":
            return self._listen()
        if name == "DPN":
            return [f"A{self.protocol if self._found else 0}" if self._chosen == "0" else self._chosen]
        if switch := re.fullmatch(r"([EHL])([01])", name):
            setattr(self, {"E": "_echo", "H": "_headers", "L": "_linefeeds"}[switch[1]], switch[2] == "1")
        elif choice := re.fullmatch(r"[ST]P([0-9A-C])", name):
            self._chosen, self._found = choice[1], False
        elif address := re.fullmatch(r"(SH|CP|CRA|CEA|TA|ST|FCSH|FCSD|FCSM)([0-9A-FX]*)", name):
            self._address[address[1]] = address[2]
        elif name == "D":
            self._take_defaults()
        elif name == "CSM1":
            self._silent = True
        elif name != "PC":
            return ["?"]
        return ["OK"]

    def _listen(self) -> list[str]:
        self._listening = True
        if not self._silent or self._chosen == "0":
            self.bus_requests += 1
        if self._chosen != self.protocol or not self._is_can:
            return []
        if self.j1939 and self.ignition:
            return [_J1939_CHATTER] * 3
        return [_CHATTER[ID_DIGITS[self.protocol]]] * 3 if self.chatter else []

    def _request(self, request: bytes) -> list[str] | None:
        self.bus_requests += 1
        searching = ["SEARCHING..."] if self._chosen == "0" and not self._found else []
        if searching and self.ignition and self.search == "refused":
            return [*searching, "7EC 03 7F 01 7F"]
        missed = searching and self.search == "fails"
        header = self._header()
        # A recorded car's own requests may have the other length of id than its standard ones.
        on_bus = self._chosen in ("0", self.protocol) or (
            header and KBITS.get(self._chosen) == KBITS.get(self.protocol)
        )
        # A search ends only on an answer to mode 01.
        missed = missed or (searching and not (self.ecus and self.dialect == pids.CLASSIC))
        if missed or self.j1939 or not self.ignition or not on_bus:
            return [*searching, "UNABLE TO CONNECT"] if searching else ["NO DATA" if self._found else "CAN ERROR"]
        self._found = True
        fault = self.faults.popleft() if self.faults else None
        if fault == "silent":
            return None
        if fault == "reset":
            self._restart()
            return ["LV RESET"]
        if fault in _ERRORS:
            return [_ERRORS[fault]]
        lines = self._makers_reply(header, request) if header else []
        for ecu in () if header else self.ecus:
            if (miss := (ecu, request.hex().upper())) in self.misses:
                self.misses.remove(miss)
            elif self._passes_filter(self._can_id(ecu)):
                lines += self._reply(ecu, request, fault)
        if self.doubles_frames:
            lines = [line for line in lines for _ in range(2)]
        return searching + (lines or ["NO DATA"])

    def _header(self) -> str:
        """The CAN id that requests go to, or nothing while they go to all ECUs."""
        header = self._address.get("SH", "")
        header = self._address.get("CP", "18") + header if header and self._chosen in "79" else header[-3:]
        return "" if header in ("7DF", "18DB33F1") and not self._address.get("CEA") else header

    def _passes_filter(self, frame: str) -> bool:
        """Unless it is told an id, an ELM327 shows only the ids of the standard's ECUs."""
        return bool(re.match(self._address.get("CRA", "").replace("X", ".") or "7E[89A-F]|..DAF1", frame))

    def _makers_reply(self, header: str, request: bytes) -> list[str]:
        flow_control = self._address.get("FCSM") == "1" and self._address.get("FCSH") == header
        asked = (header, self._address.get("CEA", ""), request.hex().upper(), flow_control)
        return list(filter(self._passes_filter, self.recorded.frames(*asked))) if self.recorded else []

    def _reply(self, ecu: int, request: bytes, fault: str | None) -> list[str]:
        messages = self._messages(ecu, request, all_ones=fault == "all-ones")
        if fault == "refusal":
            messages = [bytes([0x7F, request[0], 0x12])]
        elif fault == "late":
            # The answer to a request that we never make: distance with the warning light on.
            messages = [b"\x41\x21\x32\x00"]
        elif fault == "wait":
            messages = [bytes([0x7F, request[0], 0x78]), *messages]
        lines = [line for message in messages for line in self._frames(ecu, message)]
        if fault == "cut" and lines:
            return [" ".join(lines[0].split()[: 4 if self.protocol == "6" else 7 if self._is_can else 5])]
        return lines

    def _frames(self, ecu: int, message: bytes) -> list[str]:
        if not self._headers:
            return [message.hex(" ").upper()]
        if not self._is_can:
            frame = bytes([0x48, 0x6B, 0x10 + 8 * ecu]) + message
            checksum = bytes([sum(frame) % 256]) if self.prints_checksum else b""
            return [(frame + checksum).hex(" ").upper()]
        header = self._can_id(ecu) if self.protocol in "68" else bytes.fromhex(self._can_id(ecu)).hex(" ").upper()
        if len(message) <= 7:
            frames = [bytes([len(message)]) + message]
        else:
            rest = (message[at : at + 7].ljust(7, b"\xaa") for at in range(6, len(message), 7))
            frames = [bytes([0x10, len(message)]) + message[:6]]
            frames += [bytes([0x20 + number % 16]) + part for number, part in enumerate(rest, 1)]
        return [f"{header} {frame.hex(' ').upper()}" for frame in frames]
