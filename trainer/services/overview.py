"""Each vehicle at a glance: its trips, its unit, its release, and what needs attention."""

from typing import NamedTuple

import msgspec

from edge.core.measures import iso_time
from edge.core.vehicle import PowertrainType
from edge.protocol.messages import Health
from trainer.archive import rollups
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.held import held_counts
from trainer.archive.models import keys_with_models
from trainer.archive.receipts import doubted_ids
from trainer.archive.releases import newest_sequences
from trainer.archive.trips import TripTotals, trip_totals
from trainer.archive.units import Unit, list_units
from trainer.services.alerts import Alert, alerts_of


class UnitStatus(msgspec.Struct):
    id: str
    revoked: bool
    last_seen: str | None
    health: Health | None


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


class FleetStatus(NamedTuple):
    vehicles: list[VehicleStatus]
    repair_cost: float


def fleet_status(catalogue: Catalogue) -> FleetStatus:
    with catalogue.transaction(write=False):
        return FleetStatus(overview(catalogue), round(rollups.repair_cost(catalogue), 2))


def overview(catalogue: Catalogue, only: VehicleRow | None = None) -> list[VehicleStatus]:
    """The status of every vehicle, or of one, inside the caller's transaction."""
    all_totals, fitted, held = trip_totals(catalogue, only), keys_with_models(catalogue), held_counts(catalogue)
    published, doubted = newest_sequences(catalogue), doubted_ids(catalogue)
    units: dict[int, list[Unit]] = {}
    for unit in list_units(catalogue, only):
        units.setdefault(unit.vehicle, []).append(unit)
    found = []
    for row in [only] if only else catalogue.vehicles():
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
                units=[UnitStatus(u.id, bool(u.revoked), _iso(u.last_seen), u.health) for u in own],
                alerts=list(alerts_of(catalogue, row, current, own_held, own_doubted)),
            )
        )
    return found


def _iso(seconds: int | None) -> str | None:
    return iso_time(seconds) if seconds else None
