"""The fleet's status as text and as JSON."""

from typing import Any

from msgspec.structs import asdict

from edge.core.measures import UNITS, Units, counted
from edge.terminal.output import table_lines, wrapped
from trainer.services.alerts import faults_in
from trainer.services.overview import FleetStatus, VehicleStatus, raised_in
from trainer.services.unit_status import UnitList
from trainer.wording.alerts import advice_on, grouped_advice, lines_of_alerts
from trainer.wording.recipients import lines_of_troubles
from trainer.wording.unit_status import lines_of_units

# Where there are units, longer lists are folded.
FEW_VEHICLES, FEW_ALERTS = 20, 3


def json_of_status(status: FleetStatus) -> dict[str, Any]:
    units = UNITS[status.settings.display.units]
    vehicles = [
        asdict(one)
        | {
            "alerts": lines_of_alerts(one.alerts, units),
            "faults": [fault._asdict() for fault in faults_in(one.alerts)],
            "advice": [advice_on(alert, one.id, one.key, units, status.console)._asdict() for alert in one.alerts],
        }
        for one in status.vehicles
    ]
    return {"vehicles": vehicles, "repair_cost": status.repair_cost, "recipients": list(map(asdict, status.recipients))}


def _runs(vehicle: VehicleStatus) -> str:
    units = [unit for unit in vehicle.units if not unit.revoked]
    if not units:
        return "revoked" if vehicle.units else "no unit"
    return str(vehicle.sequence) if any(unit.health for unit in units) else "never synced"


def lines_of_status(
    status: FleetStatus, listed: UnitList | None = None, in_full: bool = False, width: int = 10_000
) -> list[str]:
    """The units, the vehicles, and then the alerts that the units' lines have not told."""
    units, zone = UNITS[status.settings.display.units], status.settings.fleet.zone()
    lines, raised = [], raised_in(status.vehicles)
    if listed and listed.units:
        lines += [*lines_of_units(listed, zone, in_full, width), ""]
        raised = [one for one in raised if not one.alert.part]
    folded = bool(lines) and not in_full and len(status.vehicles) > FEW_VEHICLES
    if folded:
        trips = counted(sum(one.trips for one in status.vehicles), "trip")
        more = "--all lists them, and --unit ID shows one unit's checks and log."
        lines += wrapped(f"{counted(len(status.vehicles), 'vehicle')} with {trips}. {more}", width, indent=0)
    else:
        lines += _table_of_vehicles(status.vehicles, units)
    for group in grouped_advice(raised, units, status.console):
        shown = group[:FEW_ALERTS] if folded and not group[0].urgent else group
        told = [f"{one.vehicle}: {one.headline.rstrip('.')}. {one.link}" for one in shown]
        if len(group) > len(shown):
            told.append(f"The same for {counted(len(group) - len(shown), 'more vehicle')}.")
        told += [f"  {group[0].meaning}", f"  To do: {group[0].action}"]
        lines += ["", *(line for text in told for line in wrapped(text, width))]
    troubles = lines_of_troubles(status.recipients, zone)
    return lines + (["", *troubles] if troubles else [])


def _table_of_vehicles(vehicles: list[VehicleStatus], units: Units) -> list[str]:
    rows = [["vehicle", "trips", "hours", units.distance, "last seen", "trained", "published", "runs", "powertrain"]]
    for one in vehicles:
        distance = f"{one.distance_km / units.km_per_unit:.0f}"
        driven = str(one.trips), f"{one.hours:.1f}", distance, (one.last_seen or "never")[:10]
        rows.append([one.id, *driven, one.fuel_model, str(one.published), _runs(one), one.powertrain or ""])
    return table_lines(rows, "<>>><<>><")
