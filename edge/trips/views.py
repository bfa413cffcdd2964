"""What there is to show, in metric values. None is a figure that is not known."""

from typing import NamedTuple

from edge.core.vehicle import PowertrainType
from edge.trips.energy import Bill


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
    powertrain: PowertrainType = "combustion"
    on_battery: bool = False
    """It runs on energy from the mains, and `recent` has kW in the place of L/h."""
    trip_kwh: float | None = None
    battery_pct: float | None = None
    lift: str | None = None
    """The reason of the look-ahead sign, while that shows. There is then no cue."""
    limit_kmh: float | None = None


class Parked(NamedTuple):
    title: str
    km: float
    seconds: int
    litres: float | None
    estimate: bool
    petrol_assumed: bool
    bill: Bill
    idle_s: int
    grade: int | None
    events: tuple[tuple[str, int], ...]
    fault_codes: tuple[str, ...]
    notes: tuple[str, ...] = ()
    powertrain: PowertrainType = "combustion"
    kwh: float | None = None
    currency: str = ""


class Silent(NamedTuple):
    """All that a silent coach shows: whether it records, and what is at fault."""

    recording: bool
    fault_codes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return "RECORDING" if self.recording else "READY"


class Note(NamedTuple):
    """A notice, which takes the whole screen while the vehicle stands."""

    title: str
    text: str


View = Waiting | Driving | Parked | Silent | Note


class Frame(NamedTuple):
    view: View
    signs: tuple[str, ...] = ()
    night: bool = False
    prompt: tuple[str, ...] = ()
    """The choices of driver, while the vehicle stands."""
    second: int = 0
    """Turns the pages of a summary that does not fit."""
    driver: str = ""
    """Whose trip it is."""
