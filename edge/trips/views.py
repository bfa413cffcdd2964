"""What there is to show, in metric values. None is a figure that is not known."""

from typing import NamedTuple


class Waiting(NamedTuple):
    words: str = "READY"
    notes: tuple[str, ...] = ()


class Driving(NamedTuple):
    speed_kmh: float | None
    recent: tuple[float, float] | None
    """Mean km/h and L/h of the last few seconds."""
    estimate: bool
    trip_km: float
    trip_l: float | None
    trip_estimate: bool
    trip_s: int
    petrol_assumed: bool
    gear: int | None
    shift: int
    cue: str | None
    grade: int | None = None
    notes: tuple[str, ...] = ()
    """Faults, shown only until the vehicle moves."""


class Parked(NamedTuple):
    title: str
    km: float
    seconds: int
    litres: float | None
    estimate: bool
    petrol_assumed: bool
    co2_kg: float | None
    idle_s: int
    grade: int | None
    events: tuple[tuple[str, int], ...]
    fault_codes: tuple[str, ...]
    notes: tuple[str, ...] = ()


View = Waiting | Driving | Parked


class Frame(NamedTuple):
    view: View
    signs: tuple[str, ...] = ()
    night: bool = False
    prompt: tuple[str, ...] = ()
    """The choices of driver, while the vehicle stands."""
    second: int = 0
    """Turns the pages of a summary that does not fit."""
