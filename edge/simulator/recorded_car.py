"""A real car's recorded replies, for the bench car to play. docs/profiles.md has the file's format."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.core.errors import ConfigError
from edge.core.files import read_json
from edge.sensors import pids

MAX_BYTES = 5_000_000
# An optional header, an optional reply address, the request, and options after a bar.
_COMMAND = re.compile(r"(?:(\w+)\.)?(?:\w+\.)?((?:[0-9A-F]{2})+)(?:\|([^:]*))?(?::.*)?")


class Reply(msgspec.Struct, frozen=True):
    response: str
    expected_values: dict[str, str | float | None] = {}

    @property
    def frames(self) -> list[str]:
        return [frame for line in self.response.splitlines() if (frame := line.replace(" ", "").upper())]


class _File(msgspec.Struct):
    supported: dict[str, list[str]]
    replies: dict[str, list[Reply]]


class Recording(NamedTuple):
    """The replies to one request."""

    header: str
    request: str
    extended: str
    needs_flow_control: bool
    replies: list[Reply]


class RecordedCar:
    """Each request has several replies. `turn` picks the one that is played."""

    def __init__(self, path: Path) -> None:
        file = read_json(path, _File, "file of recorded replies", MAX_BYTES)
        self.turn = 0
        self.recordings: list[Recording] = []
        self.offers: dict[str, set[int]] = defaultdict(set)
        """The standard PIDs of each ECU, by the CAN id from which it answers."""
        self._pid_bytes: dict[tuple[str, int], dict[int, bytes]] = defaultdict(dict)
        self._counts: dict[tuple[str, int], int] = {}
        for header, commands in file.supported.items():
            for request in (named[2] for named in map(_COMMAND.fullmatch, commands) if named):
                if re.fullmatch("01..", request) and (ecu := _answering_id(header.upper())):
                    self.offers[ecu].add(int(request[2:], 16))
        for command, replies in file.replies.items():
            if (match := _COMMAND.fullmatch(command)) and match[1] and replies:
                options = dict(option.partition("=")[::2] for option in (match[3] or "").split(","))
                self._add(Recording(match[1], match[2], options.get("e", ""), "fc" in options, replies))
        if not self.offers and not self.recordings:
            raise ConfigError(f"{path} has no supported PID and no reply, so there is nothing to play.")

    @property
    def protocol(self) -> str:
        ids = list(self.offers) or [recording.header for recording in self.recordings]
        return "6" if 2 * sum(len(name) == 3 for name in ids) >= len(ids) else "7"

    @property
    def likely_car(self) -> str:
        """The simulated car that best fills in what was not recorded."""
        offered = set[int]().union(*self.offers.values())
        if pids.STATUS not in offered:
            return "electric"
        return "hybrid" if offered & {pids.BATTERY, pids.CHARGE} else "petrol"

    def is_recorded(self, pid: int) -> bool:
        return any(recorded == pid for _, recorded in self._counts)

    def pid(self, ecu: str, pid: int) -> bytes | None:
        """One ECU's recorded bytes for a standard PID."""
        return self._pid_bytes[ecu, pid].get(self.turn % self._counts[ecu, pid]) if (ecu, pid) in self._counts else None

    def frames(self, header: str, extended: str, request: str, flow_control: bool) -> list[str]:
        """A maker's reply just as it was recorded, stray lines and all."""
        for recording in self.recordings:
            # A 29-bit header is recorded without its first and last byte.
            if (recording.request, recording.extended) == (request, extended) and recording.header in (
                header,
                header[2:6],
            ):
                frames = recording.replies[self.turn % len(recording.replies)].frames
                return frames[:1] if recording.needs_flow_control and not flow_control else frames
        return []

    def _add(self, recording: Recording) -> None:
        self.recordings.append(recording)
        if not re.fullmatch("(01|22F4)..", recording.request):
            return
        pid, echo = int(recording.request[-2:], 16), f"{int(recording.request[:2], 16) + 0x40:X}{recording.request[2:]}"
        for turn, reply in enumerate(recording.replies):
            for ecu, message in _messages(reply.frames, 3 if len(recording.header) == 3 else 8):
                if message.startswith(echo) and self._counts.setdefault((ecu, pid), len(recording.replies)) > turn:
                    self.offers[ecu].add(pid)
                    self._pid_bytes[ecu, pid].setdefault(turn, bytes.fromhex(message[len(echo) :]))


def _answering_id(header: str) -> str | None:
    """The CAN id that answers standard requests to this header. None for the address that all ECUs share."""
    if re.fullmatch("7E[0-7]", header):
        return f"{int(header, 16) + 8:X}"
    return f"18DAF1{header[-2:]}" if re.fullmatch("(18DAF1|DA)?[0-9A-F]{2}", header) else None


def _messages(frames: list[str], id_digits: int) -> list[tuple[str, str]]:
    """The CAN id and the hex digits of each whole message in these frames."""
    whole = [frame for frame in frames if re.fullmatch(f"[0-9A-F]{{{id_digits}}}([0-9A-F]{{2}})+", frame)]
    split = [(frame[:id_digits], frame[id_digits:]) for frame in whole]
    found = []
    for at, (ecu, data) in enumerate(split):
        if data[0] in "01":
            size, body = (int(data[1], 16), data[2:]) if data[0] == "0" else (int(data[1:4], 16), data[4:])
            body += "".join(more[2:] for other, more in split[at:] if other == ecu and data[0] + more[0] == "12")
            found += [(ecu, body[: 2 * size])] if len(body) >= 2 * size else []
    return found
