"""Harsh driving: seconds that the anomaly model finds unusual and that pass a physical floor."""

from typing import NamedTuple

import msgspec
import numpy as np

from edge.readings import Array, Columns, Mask


class Kind(NamedTuple):
    feature: str
    floor: float
    merge_s: int
    """Seconds this close together are one event."""


# Vendors call 0.3 g and more harsh, on accelerometers. A two-second mean of speeds reads lower.
KINDS = {
    "start": Kind("launch_ms2", 2.5, 8),
    "brake": Kind("braking_ms2", 3.0, 5),
    "corner": Kind("cornering_ms2", 3.8, 5),
    "fluctuation": Kind("swing_ms2", 0.7, 30),
    "speed": Kind("excess_kmh", 22.0, 60),
    "revs": Kind("excess_rpm", 1200.0, 10),
}
_FLOORS = np.array([kind.floor for kind in KINDS.values()])[:, None]


class Event(msgspec.Struct, frozen=True):
    second: int
    kind: str
    severity: float
    """The peak, as a multiple of the kind's floor."""
    speed_kmh: float


def flag(values: Columns, threshold: float) -> dict[str, Mask]:
    harsh = np.array([values[kind.feature] for kind in KINDS.values()]) >= _FLOORS
    return dict(zip(KINDS, harsh & (values["anomaly"] >= threshold), strict=True))


def list_events(values: Columns, threshold: float) -> list[Event]:
    events = []
    for name, flagged in flag(values, threshold).items():
        kind, seconds = KINDS[name], np.flatnonzero(flagged)
        for run in np.split(seconds, np.flatnonzero(np.diff(seconds) > kind.merge_s) + 1) if len(seconds) else ():
            severity = float(values[kind.feature][run].max() / kind.floor)
            events.append(Event(int(run[0]), name, round(severity, 2), _speed_before(values["speed_kmh"], run[0])))
    return sorted(events, key=lambda event: event.second)


def _speed_before(speeds: Array, second: int) -> float:
    lead_up = speeds[max(second - 2, 0) : second + 1]
    return round(float(next(iter(lead_up[~np.isnan(lead_up)]), 0.0)), 1)
