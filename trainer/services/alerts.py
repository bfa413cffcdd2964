"""What needs the operator's attention. An alert is a class here, and a line in `trainer.wording.alerts`."""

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

SILENT_DAYS = 14
DROPOUT_PCT = 30
FUEL_TRIPS = 5


class Alert(msgspec.Struct, frozen=True):
    rank: ClassVar[int] = 6
    """The console lists vehicles by their lowest rank."""


class FaultCodes(Alert, frozen=True):
    codes: list[str]

    @property
    def rank(self) -> int:  # type: ignore[override]
        return {"stop": -1, "week": 0, "service": CheckEngine.rank}[explain(self.codes)[0].urgency]


class CheckEngine(Alert, frozen=True):
    rank = 1


class FuelDrift(Alert, frozen=True):
    rank = 2
    since: int


class UpdateFailed(Alert, frozen=True):
    rank = 3
    problem: str
    """In the unit's words."""


class TripsDropped(Alert, frozen=True):
    rank = 4
    trips: int


class UnitSilent(Alert, frozen=True):
    rank = 5
    days: int


class UnitMoved(Alert, frozen=True):
    vin: str | None


class SettingsIgnored(Alert, frozen=True):
    settings: list[str]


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
    """It comes from the fleet's analysis, so only the console raises it."""

    rank = 7
    before: str
    now: str


def alerts_of(
    catalogue: Catalogue, vehicle: VehicleRow, unit: Unit | None, held: dict[str, int], doubted: list[str]
) -> Iterator[Alert]:
    """The alerts of a vehicle with this unit, and these held and doubted trips."""
    if unit and unit.health:
        yield from _of_health(unit.health)
    if unit and (days := int(time.time() - (unit.last_seen or unit.enrolled)) // DAY_S) >= SILENT_DAYS:
        yield UnitSilent(days)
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


def faults_in(found: list[Alert]) -> list[Fault]:
    """The fault codes among these alerts, explained, most urgent first."""
    return explain(code for alert in found if isinstance(alert, FaultCodes) for code in alert.codes)


def _of_health(health: Health) -> Iterator[Alert]:
    if health.fault_codes:
        yield FaultCodes(health.fault_codes)
    elif health.check_engine:
        yield CheckEngine()
    if health.update_problem:
        yield UpdateFailed(health.update_problem)
    if health.ignored_settings:
        yield SettingsIgnored(health.ignored_settings)
    if health.moved:
        yield UnitMoved(health.vin)
    if health.dropped_trips:
        yield TripsDropped(health.dropped_trips)
    if health.free_bytes < LOW_BYTES / 2:
        yield CardNearlyFull(health.free_bytes)
    for sensor, pct in (("OBD", health.obd_dropout_pct), ("GPS", health.gps_dropout_pct)):
        if pct and pct > DROPOUT_PCT:
            yield SensorDropouts(sensor, pct)
