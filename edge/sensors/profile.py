"""A maker's profile: a file in the OBDb signal-set format, reduced to the signals that give our channels."""

import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from edge.core.errors import ConfigError
from edge.core.files import read_json
from edge.core.measures import KM_PER_MILE
from edge.sensors.address import DIAGNOSTIC_ID, Address

MAX_BYTES = 5_000_000
# More would keep a car that answers none of them waiting for minutes.
MAX_SOURCES = 6
_READING_REQUEST = re.compile(r"(01|21)[0-9A-F]{2}|22[0-9A-F]{4}")
_Byte = Annotated[str, msgspec.Meta(pattern=r"^[0-9A-Fa-f]{2}\Z")]


class Format(msgspec.Struct, frozen=True):
    """Where a signal's bits are, and what they mean."""

    len: Annotated[int, msgspec.Meta(ge=1)]
    bix: Annotated[int, msgspec.Meta(ge=0)] = 0
    blsb: bool = False
    sign: bool = False
    mul: float = 1
    div: float = 1
    add: float = 0
    min: float = -float("inf")
    max: float = float("inf")
    nullmin: float = -float("inf")
    nullmax: float = float("inf")
    unit: str = ""

    def value(self, data: bytes) -> float | None:
        """None if the reply is too short, or the file says that this value is none or impossible."""
        if self.bix + self.len > 8 * len(data):
            return None
        if self.blsb:
            first, end = self.bix // 8, self.bix // 8 + (self.len + 7) // 8
            data = data[:first] + data[first:end][::-1] + data[end:]
        raw = int.from_bytes(data) >> (8 * len(data) - self.bix - self.len) & (1 << self.len) - 1
        if self.sign and raw >> self.len - 1:
            raw -= 1 << self.len
        value = raw * self.mul / self.div + self.add
        return value if self.min <= round(value, 6) <= self.max and self.nullmin < value < self.nullmax else None


class _Signal(msgspec.Struct, frozen=True):
    id: str
    fmt: Format
    name: str = ""
    metric: str = msgspec.field(default="", name="suggestedMetric")


class _Years(msgspec.Struct, frozen=True):
    first: int | None = msgspec.field(default=None, name="from")
    last: int | None = msgspec.field(default=None, name="to")
    years: tuple[int, ...] = ()

    def include(self, year: int) -> bool:
        late, early = self.first is not None and year >= self.first, self.last is not None and year <= self.last
        # With `from` after `to`, the filter leaves out the years between.
        is_span = self.first is not None and self.last is not None and self.first <= self.last
        return year in self.years or (late and early if is_span else late or early)


class _Command(msgspec.Struct, frozen=True):
    hdr: str
    cmd: dict[str, str]
    signals: tuple[_Signal, ...]
    rax: Annotated[str, msgspec.Meta(pattern=r"^[0-9A-Fa-f]{0,8}\Z")] = ""
    eax: _Byte | None = None
    pri: _Byte | None = None
    tst: _Byte = "F1"
    tmo: _Byte = "32"
    fcm1: bool = False
    dbg: bool = False
    proto: str = "15765"
    filter: _Years | None = None

    @property
    def request(self) -> str:
        return "".join(service + identifier for service, identifier in self.cmd.items()).upper()

    @property
    def address(self) -> Address:
        header = f"{self.pri or 18}{self.hdr}{self.tst}" if len(self.hdr) == 4 else self.hdr
        # Flow control goes to one ECU, and the adapter finds that by itself after a request to all.
        flow_control = self.fcm1 and self.hdr.upper() not in ("7DF", "DB33")
        texts = (header, self._reply_id()[-len(header) :], self.eax or "", self.tst, self.tmo)
        header, reply, extended, tester, timeout = (text.upper() for text in texts)
        return Address(header, reply, extended, tester, flow_control, timeout)

    def _reply_id(self) -> str:
        """The answer's CAN id, or its end. Where the file has none, it is the usual one for the header."""
        header = self.hdr.upper()
        if len(header) == 4:
            reply = self.rax or (header[2:] if header.startswith("DA") else "")
            if len(reply) == 2:
                return f"{self.pri or 18}DA{self.tst}{reply}"
            return f"{self.pri or ''}{reply}" if reply else ""
        if self.rax or not re.fullmatch("[67][0-9A-F][0-7]", header):
            return self.rax
        return f"6{self.eax}" if self.eax and header == "6F1" else f"{int(header, 16) + 8:X}"

    @property
    def only_reads(self) -> bool:
        # An ECU at a standard address would take an extended address for the start of the request.
        misaddressed = self.eax and re.fullmatch(r"7DF|7E[0-7]|.{4}", self.hdr.upper())
        is_diagnostic = self.proto.startswith("15765") and DIAGNOSTIC_ID.fullmatch(self.address.header)
        return bool(_READING_REQUEST.fullmatch(self.request) and is_diagnostic and not misaddressed)


class _SignalSet(msgspec.Struct):
    commands: list[_Command]


class _Meaning(NamedTuple):
    """How a channel's signal is known: by OBDb's suggested metric, or by its whole name."""

    metric: str | None
    names: str
    units: dict[str, tuple[float, float]]
    """The factor and the offset that turn each unit into the channel's."""


_PACK = r"(hv|high voltage|hybrid|hybrid ev|traction|main|drive)( battery)?( pack| system)?|(battery )?pack|battery"
_DETAIL = r"( (dc|hd|total|displayed|dashboard|high resolution|[12]))*"
_MEANINGS = {
    "obd_speed_kmh": _Meaning(
        "speed",
        f"vehicle speed{_DETAIL}",
        {"kilometersPerHour": (1, 0), "milesPerHour": (KM_PER_MILE, 0), "metersPerSecond": (3.6, 0)},
    ),
    "battery_a": _Meaning(
        "tractionBatteryCurrent", f"({_PACK}){_DETAIL} current{_DETAIL}", {"amps": (1, 0), "milliamps": (0.001, 0)}
    ),
    "battery_v": _Meaning(
        "tractionBatteryVoltage", f"({_PACK}){_DETAIL} voltage{_DETAIL}", {"volts": (1, 0), "millivolts": (0.001, 0)}
    ),
    "battery_pct": _Meaning(
        "stateOfCharge", f"(?!battery )({_PACK}) (state of charge|charge|soc){_DETAIL}", {"percent": (1, 0)}
    ),
    "odometer_km": _Meaning("odometer", "odometer", {"kilometers": (1, 0), "miles": (KM_PER_MILE, 0)}),
    "ambient_c": _Meaning(
        None,
        r"(ambient|outside|outdoor|exterior)( air)? temperature( from .*| [12])?",
        {"celsius": (1, 0), "fahrenheit": (5 / 9, -160 / 9), "kelvin": (1, -273.15)},
    ),
}
_STARTER_BATTERY = re.compile(r"12 ?V|14 ?V|AUX|(\b|_)LV(\b|_)", re.I)


class Source(NamedTuple):
    """One signal that gives a channel."""

    channel: str
    id: str
    address: Address
    request: str
    format: Format

    def value(self, message: bytes) -> float | None:
        """The channel's value in an ECU's message. None if that is no answer to this request, or holds none."""
        asked = bytes.fromhex(self.request)
        echo = bytes([asked[0] + 0x40]) + asked[1:]
        value = self.format.value(message[len(echo) :]) if message.startswith(echo) else None
        factor, offset = _MEANINGS[self.channel].units[self.format.unit]
        return None if value is None else value * factor + offset


class MakerProfile(NamedTuple):
    sources: dict[str, list[Source]]
    """Each channel's signals, the most trusted first."""
    notes: list[str]
    """What was left out, and why."""


def load_profile(path: Path, year: int | None = None) -> MakerProfile:
    """The profile in a file. `year` is the car's model year, which picks among commands that depend on it."""
    commands = read_json(path, _SignalSet, "OBDb signal set", MAX_BYTES).commands
    safe = [command for command in commands if command.only_reads]
    notes = []
    if unsafe := len(commands) - len(safe):
        notes.append(f"Commands that are no plain reading of a diagnostic CAN address are never sent: {unsafe} here.")
    usable = [c for c in safe if not c.dbg and (year is None or c.filter is None or c.filter.include(year))]
    found = [(source, command, signal) for command in usable for source, signal in _sources_in(command)]
    # The same request can mean one thing in one model year and another in the next.
    versions: dict[tuple[Address, str], set[_Years | None]] = {}
    for command in usable:
        versions.setdefault((command.address, command.request), set()).add(command.filter)
    if year is None and (doubtful := {s.id for s, _, _ in found if len(versions[s.address, s.request]) > 1}):
        notes.append(f"These depend on the model year, and need profile_year: {', '.join(sorted(doubtful))}.")
        found = [(source, command, signal) for source, command, signal in found if source.id not in doubtful]
    # A request that brings the current as well costs nothing more.
    with_current = {(source.address, source.request) for source, _, _ in found if source.channel == "battery_a"}
    found.sort(
        key=lambda it: ((it[0].address, it[0].request) not in with_current, not it[2].metric, bool(it[1].filter))
    )
    sources = {name: [source for source, _, _ in found if source.channel == name][:MAX_SOURCES] for name in _MEANINGS}
    if not found:
        problem = f"{path} has no usable signal for speed, the drive battery, the odometer or outside temperature."
        raise ConfigError(" ".join([problem, *notes, "Use this model's own signal set, or none."]))
    return MakerProfile({name: ranked for name, ranked in sources.items() if ranked}, notes)


def essence_of(path: Path) -> str:
    """The file with only the commands that this module can have a use for, which is small enough to send to a unit."""
    commands = read_json(path, _SignalSet, "OBDb signal set", MAX_BYTES).commands
    useful = {(one.address, one.request) for one in commands if one.only_reads and _sources_in(one)}
    if not useful:
        raise ConfigError(f"{path} has no usable signal. Use this model's own signal set, or none.")
    as_written = read_json(path, dict[str, Any], "OBDb signal set", MAX_BYTES)["commands"]
    kept = [
        raw
        for raw, one in zip(as_written, commands, strict=True)
        if one.only_reads and (one.address, one.request) in useful
    ]
    return msgspec.json.encode({"commands": kept}).decode()


def _sources_in(command: _Command) -> list[tuple[Source, _Signal]]:
    of_drive_battery = any(signal.metric.startswith(("stateOfCharge", "tractionBattery")) for signal in command.signals)
    return [
        (Source(channel, signal.id, command.address, command.request, signal.fmt), signal)
        for signal in command.signals
        for channel in _MEANINGS
        if _gives(signal, channel, of_drive_battery)
    ]


def _gives(signal: _Signal, channel: str, of_drive_battery: bool) -> bool:
    meaning, form = _MEANINGS[channel], signal.fmt
    if form.unit not in meaning.units or not form.div or form.len > 64:
        return False
    if channel.startswith("battery") and _STARTER_BATTERY.search(f"{signal.id} {signal.name}"):
        return False
    if signal.metric:
        return signal.metric == meaning.metric
    name = " ".join(re.findall(r"[a-z0-9]+", signal.name[:100].lower()))
    # A bare "battery current" may be the starter battery's, unless the drive battery is in the same reply.
    if channel == "battery_a" and re.match("battery (?!pack)", name) and not of_drive_battery:
        return False
    return re.fullmatch(meaning.names, name) is not None
