"""Each vehicle at a glance: its trips, its unit, its release, and what needs attention."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.core.measures import iso_time
from edge.core.vehicle import PowertrainType
from edge.protocol.messages import Health
from trainer.archive import rollups
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.held import held_counts
from trainer.archive.home import console_address
from trainer.archive.models import keys_with_models
from trainer.archive.receipts import doubted_ids
from trainer.archive.recipients import Recipient
from trainer.archive.releases import newest_sequences
from trainer.archive.settings import Settings, settings_of
from trainer.archive.trips import TripTotals, trip_totals
from trainer.archive.units import Unit, list_units
from trainer.grid.results import Analysis, Options
from trainer.services import software_status
from trainer.services.alerts import Alert, Part, ZoneWorsened, alerts_of, of_service, of_software
from trainer.services.diagnosis import Condition, diagnose
from trainer.services.recipients import list_recipients
from trainer.services.servicing import standings
from trainer.training.analysis import kept_analysis


class UnitStatus(msgspec.Struct):
    id: str
    revoked: bool
    last_seen: str | None
    health: Health | None
    version: str | None
    """Of its software, as it last reported."""
    condition: Condition
    part: Part | None
    """The one most likely at fault."""


class VehicleStatus(msgspec.Struct):
    id: str
    trips: int
    hours: float
    distance_km: float
    last_seen: str | None
    sequence: int
    """The release that its unit runs."""
    published: int
    fuel_model: str
    powertrain: PowertrainType | None
    """None until a trip has been graded, unless it was stated."""
    drift_since: str | None
    vin: str | None
    held_trips: dict[str, int]
    doubted_trips: list[str]
    """Those that came in after an erasure, and may be older than it."""
    units: list[UnitStatus]
    alerts: list[Alert]
    key: int
    """Its number in the console's addresses."""


class Raised(NamedTuple):
    vehicle: str
    key: int
    alert: Alert


class FleetStatus(NamedTuple):
    vehicles: list[VehicleStatus]
    repair_cost: float
    recipients: Sequence[Recipient] = ()
    settings: Settings = Settings()
    console: str = ""
    """What links to the console begin with."""


def fleet_status(catalogue: Catalogue) -> FleetStatus:
    analysis = kept_analysis(catalogue, Options())[0]
    with catalogue.transaction(write=False):
        vehicles, repair_cost = overview(catalogue), round(rollups.repair_cost(catalogue), 2)
    if isinstance(analysis, Analysis):
        grid = analysis.grids["all"]
        for one in vehicles:
            if before := grid.worsened.get(one.id):
                one.alerts.append(ZoneWorsened(before, grid.zones[one.id]))
    home = catalogue.home
    return FleetStatus(vehicles, repair_cost, list_recipients(catalogue), settings_of(home), console_link(home))


def console_link(home: Path) -> str:
    """The console's address as the settings give it, or else as it was last served."""
    served, _ = console_address(home)
    return (settings_of(home).messages.console_url or served).rstrip("/")


def raised_in(vehicles: list[VehicleStatus]) -> list[Raised]:
    """Their alerts, the most urgent first."""
    found = (Raised(one.id, one.key, alert) for one in vehicles for alert in one.alerts)
    return sorted(found, key=lambda raised: raised.alert.rank)


def overview(catalogue: Catalogue, only: VehicleRow | None = None) -> list[VehicleStatus]:
    """The status of every vehicle, or of one, inside the caller's transaction."""
    all_totals, fitted, held = trip_totals(catalogue, only), keys_with_models(catalogue), held_counts(catalogue)
    published, doubted = newest_sequences(catalogue), doubted_ids(catalogue)
    units: dict[int, list[Unit]] = {}
    for unit in (every := list_units(catalogue, only)):
        units.setdefault(unit.vehicle, []).append(unit)
    rows = [only] if only else catalogue.vehicles()
    services, diagnosed = standings(catalogue, rows, all_totals), diagnose(catalogue, every, only)
    software = software_status.standings(catalogue, every)
    found = []
    for row in rows:
        totals, own = all_totals.get(row.key, TripTotals()), units.get(row.key, [])
        own_held, own_doubted = held.get(row.key, {}), doubted.get(row.key, [])
        current = next((unit for unit in reversed(own) if not unit.revoked), None)
        found.append(
            VehicleStatus(
                id=row.id,
                trips=totals.trips,
                hours=round(totals.seconds / 3600, 2),
                distance_km=round(totals.km, 1),
                last_seen=_iso(max(0, totals.newest_end, *(unit.last_seen or 0 for unit in own))),
                sequence=current.health.sequence if current and current.health else 0,
                published=published.get(row.key, 0),
                fuel_model="own" if row.key in fitted else "factory",
                powertrain=row.known_powertrain,
                drift_since=_iso(row.drift_since),
                vin=row.vin,
                held_trips=own_held,
                doubted_trips=own_doubted,
                units=[
                    UnitStatus(
                        u.id,
                        bool(u.revoked),
                        _iso(u.last_seen),
                        u.health,
                        u.health.version if u.health else None,
                        diagnosed[u.id].condition,
                        diagnosed[u.id].part,
                    )
                    for u in own
                ],
                alerts=[
                    *alerts_of(catalogue, row, current, own_held, own_doubted),
                    *(alert for unit in own for alert in diagnosed[unit.id].found),
                    *(alert for unit in own for alert in of_software(software.get(unit.id))),
                    *of_service(services.get(row.key)),
                ],
                key=row.key,
            )
        )
    return found


def _iso(seconds: int | None) -> str | None:
    return iso_time(seconds) if seconds else None
