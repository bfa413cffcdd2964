"""An ELM327 and the ECUs behind it, at the level of bytes, with the faults that real ones have."""

import re
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import nan
from typing import Literal

from edge.sensors import pids
from edge.sensors.frames import ID_DIGITS, KBITS
from edge.sensors.key_off import RUN_TIME_PID
from edge.simulator.pid_bytes import encoded, support_list
from edge.simulator.recorded_car import RecordedCar

_ERRORS = {
    "no-data": "NO DATA",
    "can-error": "CAN ERROR",
    "bus-init": "BUS INIT: ...ERROR",
    "stopped": "STOPPED",
    "buffer-full": "BUFFER FULL",
    "junk": "\xfc7E8 0\x00 4Z",
}
ENGINE, GEARBOX = 0, 1
# What a car's and a lorry's control units tell each other, by the digits of an id.
_CHATTER = {3: "1A0 F3 00 7D 00 <DATA ERROR", 8: "10 24 20 40 F3 00 7D 00 <DATA ERROR"}
_J1939_CHATTER = "0C F0 04 00 F0 7D 8C 40 1F 00 F0 8C <DATA ERROR"


@dataclass
class FakeElm:
    protocol: str = "6"
    vin: str | None = "1SPDL00BENCH00012"
    fuel_code: int | None = None
    fault_codes: tuple[int, ...] = ()
    ecus: tuple[int, ...] = (ENGINE,)
    takes_batches: bool = True
    unknown_commands: tuple[str, ...] = ()
    ignition: bool = True
    volts: float = 14.1
    values: Mapping[str, float] = field(default_factory=dict)
    """The car offers each channel that is a key here."""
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
    run_s: int | None = None
    """The time since the engine was started, if the car gives it."""
    j1939: bool = False
    """A heavy vehicle, which answers no OBD-II request."""
    dialect: pids.Dialect = pids.CLASSIC
    newer_pids: bool = False
    """Air flow, coolant and intake temperature come as PIDs 66, 67 and 68."""
    maxima: Mapping[int, bytes] = field(default_factory=dict)
    """Its answers to PIDs 4F and 50."""
    misses: list[tuple[int, str]] = field(default_factory=list)
    """Each is an ECU, and a request that it leaves unanswered once."""
    recorded: RecordedCar | None = None
    """The ECUs are a real car's. `values` fills in the PIDs that they support and that were not recorded."""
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

    @property
    def _is_can(self) -> bool:
        return self.protocol in "6789"

    def _messages(self, ecu: int, request: bytes, all_ones: bool) -> list[bytes]:
        if self.dialect == pids.ON_UDS and not request.startswith(b"\x22\xf4"):
            return self._uds_facts(request.hex().upper()) if ecu == self.ecus[0] else []
        if request[0] == self.dialect.service:
            if len(request) > 7 or (len(request) > 2 and not self._is_can):
                return []
            # An ECU may answer in any order.
            prefix = self.dialect.pid_prefix
            asked = list(request[1 + len(prefix) :: 1 + len(prefix)])
            if request.hex().upper() != self.dialect.request(asked):
                return []
            asked = sorted(asked if self.takes_batches else asked[:1], reverse=True)
            found = [(pid, data) for pid in asked if (data := self._pid(ecu, pid)) is not None]
            body = b"".join(prefix + bytes([pid]) + (b"\xff" * len(data) if all_ones else data) for pid, data in found)
            return [bytes([request[0] + 0x40]) + body] if body else []
        if request == b"\x03":
            codes = b"".join(code.to_bytes(2) for code in self.fault_codes if ecu == self.ecus[0])
            if self._is_can:
                return [b"\x43" + bytes([len(codes) // 2]) + codes if codes else b"\x43"]
            return [b"\x43" + codes[at : at + 6].ljust(6, b"\0") for at in range(0, len(codes), 6)]
        if request == b"\x09\x02" and self.vin and ecu == self.ecus[0]:
            if self._is_can:
                return [b"\x49\x02\x01" + self.vin.encode()]
            padded = self.vin.encode().rjust(20, b"\0")
            return [bytes([0x49, 2, part + 1]) + padded[4 * part : 4 * part + 4] for part in range(5)]
        return []

    def _uds_facts(self, request: str) -> list[bytes]:
        if request == "19423308FF":
            return [b"\x59\x42\x33\xff\x1e\x04" + b"".join(b"\x02%b\x00\x08" % c.to_bytes(2) for c in self.fault_codes)]
        return [b"\x62\xf8\x02" + self.vin.encode()] if request == "22F802" and self.vin else []

    def _offered(self, ecu: int) -> set[int]:
        if self.recorded:
            return self.recorded.offers[self._can_id(ecu)]
        if ecu == GEARBOX and ENGINE in self.ecus:
            return {pids.SPEED}
        offered = {pid for pid, entry in pids.PIDS.items() if any(f.channel in self.values for f in entry.fields)}
        offered -= set(pids.NEWER_FORMS.values() if self.newer_pids else pids.NEWER_FORMS)
        offered |= set() if self.run_s is None else {RUN_TIME_PID}
        return offered | {pids.MONITORS, *self.maxima} | ({pids.FUEL_TYPE} if self.fuel_code else set())

    def _pid(self, ecu: int, pid: int) -> bytes | None:
        offered = self._offered(ecu)
        if pid in pids.SUPPORT_LISTS:
            return support_list(pid, offered)
        if pid not in offered:
            return None
        if self.recorded and self.recorded.is_recorded(pid):
            return self.recorded.pid(self._can_id(ecu), pid)
        if pid == pids.MONITORS:
            return bytes([0x80 * bool(self.fault_codes) + len(self.fault_codes), 0, 0, 0])
        if pid == RUN_TIME_PID and self.run_s is not None:
            return self.run_s.to_bytes(2)
        if pid == pids.FUEL_TYPE:
            return bytes([self.fuel_code]) if self.fuel_code else None
        if pid in (pids.MAXIMA, pids.MAF_MAXIMUM):
            return self.maxima.get(pid, bytes(4))
        values = dict(self.values)
        # The gearbox reports a slightly different speed, so that tests can see that the engine's is used.
        if ecu == GEARBOX and ENGINE in self.ecus and not self.recorded:
            values["obd_speed_kmh"] = values.get("obd_speed_kmh", nan) + 3
        return encoded(pid, values, self.maxima) if pid in pids.PIDS else None

    def _can_id(self, ecu: int) -> str:
        if self.recorded:
            return list(self.recorded.offers)[ecu]
        return f"7E{8 + ecu:X}" if self.protocol in "68" else f"18DAF1{0x10 + 8 * ecu:02X}"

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
