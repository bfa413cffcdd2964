"""CAN frames as an ELM327 prints them, in hex without spaces: sorting them into messages, and telling who sent them."""

import re
from collections.abc import Iterable

# The hex digits of a frame's id, and the bus's kbit/s, by the adapter's number for each CAN protocol.
ID_DIGITS = {"6": 3, "7": 8, "8": 3, "9": 8}
KBITS = {"6": 500, "7": 500, "8": 250, "9": 250}
# The parameter groups that a J1939 vehicle sends several times a second: gearbox, pedal, rpm, speed and fuel.
_J1939_GROUPS = {0xF002, 0xF003, 0xF004, 0xFEF1, 0xFEF2}


def by_message(frames: Iterable[str], protocol: str) -> list[list[str]]:
    """The frames in groups that python-obd can assemble, without those that the adapter printed twice."""
    if protocol not in ID_DIGITS:
        return [list(dict.fromkeys(frames))]
    digits = ID_DIGITS[protocol]
    messages: list[list[str]] = []
    latest: dict[str, list[str]] = {}
    for frame in frames:
        sender = frame[:digits]
        # Only a neighbour counts as a double. Frames 16 apart in a long message can be alike.
        if sender in latest and latest[sender][-1] == frame:
            continue
        if sender not in latest or not frame[digits:].startswith("2"):
            latest[sender] = []
            messages.append(latest[sender])
        latest[sender].append(frame)
    return [message for place, message in enumerate(messages) if message not in messages[:place]]


def overheard_ids(lines: Iterable[str], protocol: str) -> list[int]:
    """The ids of the frames among these lines. Frames that are not diagnostic ones come marked as a data error."""
    frame = re.compile(rf"([0-9A-F]{{{ID_DIGITS[protocol]}}})([0-9A-F]{{2}}){{1,8}}(<DATAERROR)?")
    return [int(match[1], 16) for line in lines if (match := frame.fullmatch(line.replace(" ", "")))]


def is_j1939(ids: Iterable[int]) -> bool:
    return any(can_id >> 8 & 0x3FFFF in _J1939_GROUPS for can_id in ids)
