"""Harsh driving: seconds that the style model finds unusual and that pass a physical floor, merged into events."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edge.core.readings import Array, Columns
from edge.core.series import anywhere, as_number, full_like, series_like, where
from edge.core.trip import Event
from edge.core.vehicle import Vehicle
from edge.inference.runtime import Model
from edge.inference.shapley import shapley_values
from edge.signals import style
from edge.signals.history import Last, hold
from edge.signals.road import ROADS


class Kind(NamedTuple):
    feature: str
    floor: float
    """The least value of the feature that is harsh in a car."""
    merge_s: int
    """Seconds this close together are one event."""


# Vendors call 0.3 g and more harsh, on accelerometers. A two-second mean of speeds reads lower.
KINDS = {
    "start": Kind("launch_ms2", 2.5, 8),
    "brake": Kind("braking_ms2", 3.0, 5),
    "corner": Kind("cornering_ms2", 3.6, 5),
    "fluctuation": Kind("swing_ms2", 0.5, 30),
    "speed": Kind("excess_kmh", 8.0, 60),
    "revs": Kind("excess_rpm", 1100.0, 10),
}
_BY_WEIGHT = ("start", "brake", "corner")
# `excess_kmh` starts at the speed limit of easy driving. Without this, each km/h would add a tenth to severity.
_SEVERITY_OFFSET = {"speed": 20.0}
# Nobody brakes like this by habit: it takes most of a dry road's grip.
EMERGENCY_MS2 = 5.2
# For this long after an emergency stop, nothing counts against the driver.
EXCUSED_S = 30
LEAD_UP_S = 4
_READINGS = {"excess_kmh": "speed_kmh", "excess_rpm": "rpm", "excess_load_pct": "load_pct"}


class OpenEvent(NamedTuple):
    newest_second: float = -np.inf
    peak_severity: float = 0.0


class EventState(NamedTuple):
    second: int = 0
    open: tuple[OpenEvent, ...] = (OpenEvent(),) * len(KINDS)
    emergency: Last = Last()


@lru_cache(64)
def floors(vehicle: Vehicle) -> tuple[float, ...]:
    share = style.norms(vehicle).share_of_g
    return tuple(kind.floor * (share if name in _BY_WEIGHT else 1) for name, kind in KINDS.items())


def emergency_ms2(vehicle: Vehicle) -> float:
    return EMERGENCY_MS2 * style.norms(vehicle).share_of_g


def step(state: EventState, values: Columns, vehicle: Vehicle, threshold: float) -> tuple[EventState, Columns]:
    """`harsh_KIND` is a second's severity, or 0. `opens_KIND` marks the first second of each event."""
    unusual, none = values["anomaly"] >= threshold, full_like(values["anomaly"], 0)
    found, current = {"events_opened": none, "events_worsening": none}, []
    for (name, kind), floor, event in zip(KINDS.items(), floors(vehicle), state.open, strict=True):
        offset = _SEVERITY_OFFSET.get(name, 0.0)
        severity = (values[kind.feature] + offset) / (floor + offset)
        # Breaking a known limit counts however usual it is.
        counts = (severity >= 1) & (unusual | (values["judged_limit_kmh"] > 0) if name == "speed" else unusual)
        if name == "start":
            # A speed reading is late to leave zero and then catches up, so a start must stay harsh for a third second.
            counts &= values["mean_accel_ms2"] >= floor
        harsh = opens = none
        if anywhere(counts):
            harsh = where(counts, severity, 0.0)
            event, opens, worsening = _merged(event, harsh, state.second, kind.merge_s)
            found["events_opened"] = found["events_opened"] + opens
            found["events_worsening"] = found["events_worsening"] + worsening
        found[f"harsh_{name}"], found[f"opens_{name}"] = harsh, opens
        current.append(event)

    emergency = values["braking_ms2"] >= emergency_ms2(vehicle)
    last_emergency, since = hold(state.emergency, where(emergency, 1.0, np.nan))
    found["excused"] = as_number(since.age_s <= EXCUSED_S)
    found["last_emergency_s"] = where(emergency, since.age_before_s, np.nan)
    return EventState(state.second + none.size, tuple(current), last_emergency), found


def _merged(event: OpenEvent, harsh: Array, first_second: int, merge_s: int) -> tuple[OpenEvent, Array, Array]:
    """Marks the seconds that open an event, and gives how much each adds to its event's peak severity."""
    last, peak = event
    opens, worsening = np.zeros((2, harsh.size))
    for row in np.flatnonzero(harsh).tolist():
        if first_second + row - last > merge_s:
            opens[row], peak = 1, 1.0
        worsening[row] = max(harsh.item(row) - peak, 0)
        last, peak = first_second + row, max(peak, harsh.item(row))
    return OpenEvent(last, peak), series_like(harsh, opens), series_like(harsh, worsening)


def list_events(values: Columns, model: Model) -> list[Event]:
    events = []
    for kind in KINDS:
        seconds = np.flatnonzero(values[f"harsh_{kind}"])
        for run in np.split(seconds, np.flatnonzero(values[f"opens_{kind}"][seconds]))[1:]:
            events.append(_event(kind, int(run[0]), int(run[-1]) + 1, values, model))
    return sorted(events, key=lambda event: event.second)


def attribute(model: Model, window: dict[str, float]) -> dict[str, float]:
    """Each feature's Shapley share of a window's score, measured from calm driving on the same road."""
    names = [feature.name for feature in model.entry.features]
    row = np.array([window[name] for name in names])
    calm = np.where([name in style.CONTEXT for name in names], row, 0.0)
    shares = zip(names, shapley_values(model.checked, row, calm).tolist(), row != calm, strict=True)
    return {name: round(share, 4) for name, share, active in shares if active}


def _event(kind: str, first: int, stop: int, values: Columns, model: Model) -> Event:
    peak = first + int(values[f"harsh_{kind}"][first:stop].argmax())
    window = {name: float(column[peak]) for name, column in values.items()}
    attributions = attribute(model, window)
    figures = {name: window[_READINGS.get(name, name)] for name in attributions}
    if "swing_ms2" in figures:
        speeds = values["speed_kmh"][max(peak + 1 - style.SWING_S, 0) : peak + 1]
        figures["swing_ms2"] = float(np.nanmax(speeds) - np.nanmin(speeds))
    lead_up = values["speed_kmh"][max(first - LEAD_UP_S, 0) : first + 1]
    speed = {"start": np.nanmin(lead_up), "brake": np.nanmax(lead_up)}.get(kind, window["speed_kmh"])
    lat, lon = (None if np.isnan(window[name]) else window[name] for name in ("lat", "lon"))
    limit_kmh = window["judged_limit_kmh"]
    return Event(
        second=first,
        kind=kind,
        severity=round(window[f"harsh_{kind}"], 2),
        speed_kmh=round(float(speed), 1),
        duration_s=stop - first,
        lat=lat,
        lon=lon,
        road=ROADS[int(window["road"])],
        emergency=kind == "brake" and not np.isnan(window["last_emergency_s"]),
        figures={name: round(figure, 2) for name, figure in figures.items()},
        attributions=attributions,
        limit_kmh=limit_kmh if kind == "speed" and window["speed_kmh"] > limit_kmh else None,
    )
