"""Each vehicle at a glance: its trips, its unit, its release, and what needs attention."""

import time

import msgspec

from edge.core.measures import counted, iso_time
from edge.protocol.messages import Health
from edge.signals import fuel_type
from edge.store.outbox import LOW_BYTES
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.units import Unit, list_units
from trainer.hub.intake import held_counts

SILENT_DAYS = 14
DROPOUT_PCT = 30
FUEL_TRIPS = 5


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
    drift_since: str | None
    vin: str | None
    held_trips: dict[str, int]
    doubted_trips: list[str]
    """Those that came in after an erasure, and may be older than it."""
    units: list[UnitStatus]
    alerts: list[str]


def overview(catalogue: Catalogue, only: VehicleRow | None = None) -> list[VehicleStatus]:
    where = f"vehicle = {only.key}" if only else "1"
    totals, fitted, held = catalogue.totals(where), catalogue.keys_with_models(), held_counts(catalogue)
    published = dict(catalogue.db.execute("SELECT vehicle, max(sequence) FROM releases GROUP BY 1").fetchall())
    units: dict[int, list[Unit]] = {}
    for unit in list_units(catalogue, where):
        units.setdefault(unit.vehicle, []).append(unit)
    doubted, found = catalogue.doubted_trips(), []
    for row in [only] if only else catalogue.vehicles():
        trips, seconds, km, newest = totals.get(row.key, (0, 0, 0.0, 0))
        own = units.get(row.key, [])
        current = next((unit for unit in reversed(own) if not unit.revoked), None)
        seen = max(newest, *(unit.last_seen or 0 for unit in own), 0)
        alerts = _of_unit(current) if current else []
        alerts += _of_fuel_type(catalogue, row) if trips else []
        alerts += [f"fuel drift since {iso_time(row.drift_since)[:10]}"] if row.drift_since else []
        alerts += [
            f"{counted(count, 'trip')} of {source} to `reassign`" for source, count in held.get(row.key, {}).items()
        ]
        if row.key in doubted:
            alerts.append(f"{counted(len(doubted[row.key]), 'trip')} may be from before an erasure: see `doubted`")
        found.append(
            VehicleStatus(
                id=row.id,
                trips=trips,
                hours=round(seconds / 3600, 2),
                distance_km=round(km, 1),
                last_seen=iso_time(seen) if seen else None,
                sequence=current.health.sequence if current and current.health else 0,
                published=published.get(row.key, 0),
                fuel_model="own" if row.key in fitted else "factory",
                drift_since=iso_time(row.drift_since) if row.drift_since else None,
                vin=row.vin,
                held_trips=held.get(row.key, {}),
                doubted_trips=doubted.get(row.key, []),
                units=[
                    UnitStatus(u.id, bool(u.revoked), iso_time(u.last_seen) if u.last_seen else None, u.health)
                    for u in own
                ],
                alerts=alerts,
            )
        )
    return found


def _of_fuel_type(catalogue: Catalogue, row: VehicleRow) -> list[str]:
    """A wrong entry in a vehicle list would spoil every litre, and the stated fuel always wins."""
    if row.specs.fuel not in ("petrol", "diesel"):
        return []
    newest = f"SELECT diesel_votes, petrol_votes FROM trips WHERE vehicle = ? ORDER BY start DESC LIMIT {FUEL_TRIPS}"
    votes = catalogue.db.execute(f"SELECT sum(diesel_votes), sum(petrol_votes) FROM ({newest})", [row.key]).fetchone()
    seen = fuel_type.verdict(*votes)
    return [f"stated as {row.specs.fuel}, but runs like a {seen}"] if seen not in (None, row.specs.fuel) else []


def _of_unit(unit: Unit) -> list[str]:
    health, days = unit.health, int(time.time() - (unit.last_seen or unit.enrolled)) // 86_400
    silent = [f"unit silent for {days} days"] * (days >= SILENT_DAYS)
    if health is None:
        return silent
    alerts = {
        f"fault codes {' '.join(health.fault_codes)}": health.fault_codes,
        "check-engine light on": health.check_engine and not health.fault_codes,
        health.update_problem or "": health.update_problem,
        f"unit is in another vehicle, {health.vin}": health.moved,
        f"{counted(health.dropped_trips, 'trip')} dropped unsent on a full card": health.dropped_trips,
        "card nearly full": health.free_bytes < LOW_BYTES / 2,
    }
    for sensor, pct in {"OBD": health.obd_dropout_pct, "GPS": health.gps_dropout_pct}.items():
        alerts[f"no {sensor} {pct or 0:.0f}% of the time"] = (pct or 0) > DROPOUT_PCT
    return [words for words, applies in alerts.items() if applies] + silent
