"""Alerts as text."""

from collections.abc import Callable
from typing import Any

from edge.core.fault_codes import ACTIONS, explain, lines_of_faults
from edge.core.measures import counted, iso_time
from trainer.services import alerts

WORDS: dict[type[alerts.Alert], Callable[[Any], str]] = {
    alerts.FaultCodes: lambda a: f"fault codes {' '.join(a.codes)}: {ACTIONS[explain(a.codes)[0].urgency].lower()}",
    alerts.CheckEngine: lambda a: "check-engine light on",
    alerts.FuelDrift: lambda a: f"fuel drift since {iso_time(a.since)[:10]}, beyond what driving and weather explain",
    alerts.UpdateFailed: lambda a: a.problem,
    alerts.TripsDropped: lambda a: f"{counted(a.trips, 'trip')} dropped unsent on a full card",
    alerts.UnitSilent: lambda a: f"unit silent for {a.days} days",
    alerts.UnitMoved: lambda a: f"unit is in another vehicle, {a.vin}",
    alerts.SettingsIgnored: lambda a: f"unit does not know the settings {', '.join(a.settings)}",
    alerts.CardNearlyFull: lambda a: "card nearly full",
    alerts.SensorDropouts: lambda a: f"no {a.sensor} {a.pct:.0f}% of the time",
    alerts.WrongFuel: lambda a: f"stated as {a.stated}, but runs like a {a.seen}",
    alerts.TripsHeld: lambda a: f"{counted(a.trips, 'trip')} of {a.source} to `reassign`",
    alerts.TripsDoubted: lambda a: f"{counted(a.trips, 'trip')} may be from before an erasure: see `doubted`",
    alerts.ZoneWorsened: lambda a: f"moved from zone {a.before} to {a.now}",
}


def lines_of_alerts(found: list[alerts.Alert]) -> list[str]:
    return [WORDS[type(alert)](alert) for alert in found]


def lines_of_fault_codes(found: list[alerts.Alert]) -> list[str]:
    return lines_of_faults(alerts.faults_in(found))
