"""What needs the operator's attention. An alert is a class here, and its words are in `trainer.wording.alerts`."""

import time
from collections.abc import Iterator
from typing import ClassVar

import msgspec

from edge.core.fault_codes import Fault, explain
from edge.core.measures import DAY_S
from edge.core.vehicle import FUELS
from edge.protocol.messages import Health
from edge.signals import fuel_type
from edge.store.outbox import LOW_BYTES
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.trips import fuel_votes
from trainer.archive.units import Unit
from trainer.services.servicing import Standing
from trainer.services.software_status import UnitSoftware

SILENT_DAYS = 14
# A silent unit is taken for dead only once it could have reached the trainer on this many days: two weeks' work.
LISTENED_DAYS = 10
DROPOUT_PCT = 30
FUEL_TRIPS = 5


class Alert(msgspec.Struct, frozen=True):
    rank: ClassVar[int] = 6
    """The console lists vehicles by their lowest rank."""

    @property
    def marks(self) -> set[str]:
        """What makes it urgent, if anything does. A message goes when a vehicle has a mark that it did not have."""
        return set()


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
    trips: int


class UnitSilent(Alert, frozen=True):
    rank = 5
    days: int

    @property
    def marks(self) -> set[str]:
        return {"silent"}


class UnitUnheard(Alert, frozen=True):
    """It is as silent, but the trainer was mostly off, or its clock has jumped."""

    rank = 8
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
    free_bytes: int


class SensorDropouts(Alert, frozen=True):
    sensor: str
    pct: float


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
    listened: int,
) -> Iterator[Alert]:
    """The alerts of a vehicle with this unit, and these held and doubted trips. `listened` is `days_listened`."""
    if unit and unit.health:
        yield from _of_health(unit.health)
    if unit:
        yield from _of_silence(unit, listened - unit.heard_on)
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


def _of_silence(unit: Unit, listened: int) -> Iterator[Alert]:
    # A clock that was ahead when the unit was last heard must not hide its silence.
    days = max(int(time.time() - (unit.last_seen or unit.enrolled)) // DAY_S, listened - 1)
    if days >= SILENT_DAYS:
        yield UnitSilent(days) if listened >= LISTENED_DAYS else UnitUnheard(days, listened)


def _of_health(health: Health) -> Iterator[Alert]:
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
    for sensor, pct in (("OBD", health.obd_dropout_pct), ("GPS", health.gps_dropout_pct)):
        if pct and pct > DROPOUT_PCT:
            yield SensorDropouts(sensor, pct)
