"""A bench car: a simulated drive, fed second by second to a fake adapter and receiver."""

import random
from collections.abc import Iterator, Sequence
from itertools import count
from math import isnan

from edge.core.readings import ENGINE_CHANNELS, Columns, length
from edge.simulator.adapter import FakeElm
from edge.simulator.choices import BAD_REPLIES, LINK_FAULTS, QUIRKS
from edge.simulator.receiver import sentences

REPLY_FAULT_EVERY_S = 7
LINK_FAULT_EVERY_S = 45
PARKED_S = 45
RECORDED_REPLY_S = 10
PARKED_VOLTS, CHARGING_VOLTS = 12.5, 14.1


def fit_faults(elm: FakeElm, faults: Sequence[str]) -> None:
    """Sets up the faults that are permanent: the check-engine light, a clone adapter, and its quirks."""
    if "check-engine" in faults:
        elm.fault_codes = (0x0301, 0x0420)
    if "clone" in faults:
        elm.takes_batches, elm.unknown_commands = False, ("ATRV", "ATL0", "ATPC", "ATCSM1")
    for quirk in QUIRKS.keys() & faults:
        setattr(elm, *QUIRKS[quirk])


def play(
    elm: FakeElm, readings: Columns, faults: Sequence[str], start_utc_s: int, seed: int, parked_s: int | None = None
) -> Iterator[bytes]:
    """Each step sets the adapter to the next second and gives its NMEA. The car parks, then starts over."""
    rng = random.Random(seed)
    offered = [name for name in ENGINE_CHANNELS if not all(map(isnan, readings[name]))]
    reply_faults = [fault for fault in BAD_REPLIES if fault in faults or "bad-replies" in faults]
    link_faults = [fault for fault in faults if fault in LINK_FAULTS]
    for second in count():
        row = second % (length(readings) + (parked_s or PARKED_S))
        elm.ignition = row < length(readings)
        elm.volts = CHARGING_VOLTS if elm.ignition else PARKED_VOLTS
        values = {name: float(column[min(row, len(column) - 1)]) for name, column in readings.items()}
        elm.values = {name: values[name] for name in offered}
        if elm.recorded:
            elm.recorded.turn = second // RECORDED_REPLY_S
        if elm.ignition and second and not elm.faults:
            if link_faults and second % LINK_FAULT_EVERY_S == 0:
                elm.faults.append(rng.choice(link_faults))
            elif reply_faults and second % REPLY_FAULT_EVERY_S == 0:
                elm.faults.append(rng.choice(reply_faults))
        if "gps-silent" in faults and second % 90 >= 75:
            yield b""
        else:
            yield sentences({} if "gps-dropout" in faults and 40 <= second % 90 < 55 else values, start_utc_s + second)
