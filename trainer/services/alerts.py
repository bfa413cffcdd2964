"""What needs the operator's attention. An alert is a class here, and its words are in `trainer.wording.alerts`."""

from collections.abc import Iterator
from typing import ClassVar, Literal

import msgspec

from edge.core.fault_codes import Fault, explain
from edge.core.vehicle import FUELS
from edge.protocol.messages import NOT_FITTED, Health
from edge.signals import fuel_type
from edge.store.outbox import LOW_BYTES
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.trips import fuel_votes
from trainer.archive.units import Unit
from trainer.services.servicing import Standing
from trainer.services.software_status import UnitSoftware

DROPOUT_PCT = 30
FUEL_TRIPS = 5

Part = Literal[
    "supply", "cooling", "card", "software", "adapter", "ECU", "GPS", "Wi-Fi", "stick", "depot network", "trainer"
]
AT_THE_DEPOT: tuple[Part, ...] = ("depot network", "trainer")
Clue = Literal["supply", "cooling", "card", "Wi-Fi", "stick", "never", "none"]


class Alert(msgspec.Struct, frozen=True):
    rank: ClassVar[int] = 6
    """The console lists vehicles by their lowest rank."""

    @property
    def marks(self) -> set[str]:
        """What makes it urgent, if anything does. A message goes when a vehicle has a mark that it did not have."""
        return set()

    @property
    def part(self) -> Part | None:
        """The part that a tech should look at, if it is about a unit's fault."""
        return None


class FaultCodes(Alert, frozen=True):
    codes: list[str]

    @property
    def rank(self) -> int:  # type: ignore[override]
        return {"stop": -1, "week": 0, "service": CheckEngine.rank}[explain(self.codes)[0].urgency]

    @property
    def marks(self) -> set[str]:
        # With the light's mark, so that codes which cannot be read for once are no news.
        return {*self.codes, *CheckEngine().marks}


class CheckEngine(Alert, frozen=True):
    rank = 1

    @property
    def marks(self) -> set[str]:
        return {"light"}


class FuelDrift(Alert, frozen=True):
    rank = 2
    since: int

    @property
    def marks(self) -> set[str]:
        return {"drift"}


class ServiceOverdue(Alert, frozen=True):
    rank = 3
    days_left: int | None
    km_left: float | None
    """Like `days_left`, it is negative once it has run out."""
    estimated: bool


class ServiceDue(Alert, frozen=True):
    rank = 7
    days_left: int | None
    km_left: float | None
    estimated: bool


class UpdateFailed(Alert, frozen=True):
    rank = 3
    problem: str
    """In the unit's words."""


class SoftwareFailed(Alert, frozen=True):
    rank = 3
    number: int
    state: str
    """`went back`, `unheard` or `refused`."""
    why: str
    stopped: bool

    @property
    def marks(self) -> set[str]:
        return set() if self.state == "refused" else {f"software {self.number} {self.state}"}


class TripsDropped(Alert, frozen=True):
    rank = 4
    part = "card"
    trips: int


class PartFailed(Alert, frozen=True):
    """One of the unit's own checks fails."""

    rank = 4
    failed: Part
    detail: str
    """In the unit's words."""

    @property
    def part(self) -> Part:
        return self.failed

    @property
    def marks(self) -> set[str]:
        return {f"failed {self.failed}"}


class RecordsNothing(Alert, frozen=True):
    """No check fails, and the vehicle seems to be driven. With no `starts`, a fill shows that."""

    rank = 4
    suspect: Part
    starts: int

    @property
    def part(self) -> Part:
        return self.suspect

    @property
    def marks(self) -> set[str]:
        return {"no trips"}


class PoorSupply(Alert, frozen=True):
    rank = 4
    part = "supply"
    dips: int
    power_cuts: int

    @property
    def marks(self) -> set[str]:
        return {"supply"}


class Overheating(Alert, frozen=True):
    rank = 4
    part = "cooling"
    hottest_c: float
    minutes: int

    @property
    def marks(self) -> set[str]:
        return {"heat"}


class Restarts(Alert, frozen=True):
    rank = 4
    part = "software"
    crashes: int
    last_cause: str

    @property
    def marks(self) -> set[str]:
        return {"failed software"}


class UnitSilent(Alert, frozen=True):
    rank = 5
    days: int
    clue: Clue = "none"
    """What its last report points to."""
    in_use: bool = False
    """A fill or the odometer shows that the vehicle has been driven since."""

    @property
    def part(self) -> Part:
        return "supply" if self.clue == "none" else "Wi-Fi" if self.clue == "never" else self.clue

    @property
    def marks(self) -> set[str]:
        return {"silent"}


class DepotQuiet(Alert, frozen=True):
    """Nearly all units went quiet together, while the trainer listened."""

    rank = 5
    part = "depot network"
    days: int
    units: int

    @property
    def marks(self) -> set[str]:
        return {"depot"}


class UnitUnheard(Alert, frozen=True):
    """It is as silent, but the trainer was mostly off, or its clock has jumped."""

    rank = 8
    part = "trainer"
    days: int
    listened: int


class UnitMoved(Alert, frozen=True):
    vin: str | None


class SettingsIgnored(Alert, frozen=True):
    settings: list[str]


class SettingsRefused(Alert, frozen=True):
    rank = 3
    problem: str
    """In the unit's words."""


class CardNearlyFull(Alert, frozen=True):
    part = "card"
    free_bytes: int

    @property
    def marks(self) -> set[str]:
        return {"card full"}


class SensorDropouts(Alert, frozen=True):
    sensor: str
    pct: float

    @property
    def part(self) -> Part:
        return "GPS" if self.sensor == "GPS" else "adapter"


class WrongFuel(Alert, frozen=True):
    stated: str
    seen: str


class TripsHeld(Alert, frozen=True):
    source: str
    trips: int


class TripsDoubted(Alert, frozen=True):
    trips: int


class ZoneWorsened(Alert, frozen=True):
    """It comes from the fleet's analysis, and not from `alerts_of`."""

    rank = 7
    before: str
    now: str


def alerts_of(
    catalogue: Catalogue,
    vehicle: VehicleRow,
    unit: Unit | None,
    held: dict[str, int],
    doubted: list[str],
) -> Iterator[Alert]:
    """The alerts of a vehicle with this unit, and these held and doubted trips."""
    if unit and unit.health:
        yield from of_health(unit.health)
    # A wrong entry in a vehicle list would spoil every litre, as the stated fuel always wins.
    if stated := vehicle.specs.fuel or vehicle.listed.fuel:
        seen = fuel_type.verdict(*fuel_votes(catalogue, vehicle, FUEL_TRIPS))
        if seen and FUELS[seen].engine != FUELS[stated].engine:
            yield WrongFuel(stated, seen)
    if vehicle.drift_since:
        yield FuelDrift(vehicle.drift_since)
    for source, count in held.items():
        yield TripsHeld(source, count)
    if doubted:
        yield TripsDoubted(len(doubted))


def of_service(standing: Standing | None) -> Iterator[Alert]:
    if standing and standing.is_due:
        kind = ServiceDue if standing.state == "due" else ServiceOverdue
        yield kind(standing.days_left, standing.km_left, standing.history.since_estimated)


def of_software(standing: UnitSoftware | None) -> Iterator[Alert]:
    if standing and standing.target and standing.state in ("went back", "unheard", "refused"):
        yield SoftwareFailed(standing.target, standing.state, standing.why, standing.stopped)


def faults_in(found: list[Alert]) -> list[Fault]:
    """The fault codes among these alerts, explained, most urgent first."""
    return explain(code for alert in found if isinstance(alert, FaultCodes) for code in alert.codes)


def of_health(health: Health) -> Iterator[Alert]:
    if health.fault_codes:
        yield FaultCodes(health.fault_codes)
    elif health.check_engine:
        yield CheckEngine()
    if health.update_problem:
        yield UpdateFailed(health.update_problem)
    if health.ignored_settings:
        yield SettingsIgnored(health.ignored_settings)
    if health.settings and health.settings.problem:
        yield SettingsRefused(health.settings.problem)
    if health.moved:
        yield UnitMoved(health.vin)
    if health.dropped_trips:
        yield TripsDropped(health.dropped_trips)
    if health.free_bytes < LOW_BYTES / 2:
        yield CardNearlyFull(health.free_bytes)
    # A sensor that has failed outright has an alert of its own, and one that is not fitted needs none.
    checks = health.diagnosis.checks if health.diagnosis else []
    told = {check.name for check in checks if check.status == "fail" or check.detail == NOT_FITTED}
    dropouts = ("OBD", {"adapter", "ecu"}, health.obd_dropout_pct), ("GPS", {"gps"}, health.gps_dropout_pct)
    for sensor, names, pct in dropouts:
        if pct and pct > DROPOUT_PCT and not names & told:
            yield SensorDropouts(sensor, pct)
