"""Alerts as text: what happened, what it means, what to do, and where."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from urllib.parse import quote

from edge.core.fault_codes import ACTIONS, Urgency, explain
from edge.core.measures import METRIC, Units, counted, iso_time
from trainer.services import alerts
from trainer.services.overview import Raised
from trainer.wording import unit_faults
from trainer.wording.servicing import left_in_words


class Place(NamedTuple):
    name: str
    path: str
    """In the console. `{key}` and `{name}` stand for the vehicle's."""


class Wording(NamedTuple):
    headline: Callable[[Any, Units], str]
    meaning: str | Callable[[Any], str]
    action: str | Callable[[Any], str]
    place: Place


class Advice(NamedTuple):
    """One alert in words."""

    vehicle: str
    kind: str
    urgent: bool
    headline: str
    meaning: str
    action: str
    place: str
    link: str


VEHICLE, MODELS = Place("Vehicle", "/vehicles/{key}"), Place("Models", "/models/{key}")
UNIT, SERVICES = Place("Units", "/data/units?q={name}#list"), Place("Record the service", "/services/{key}")
_FAULT_ACTIONS: dict[Urgency, str] = {
    "stop": "Tell the driver now to stop safely, and have it recovered to a workshop.",
    "week": "Book it into a workshop this week, and give them the codes.",
    "service": "It can go on working. Give the workshop the codes at the next service.",
}


_SOFTWARE = {
    "went back": (
        "went back from software number {}",
        "The new software failed its probation on this unit, which coaches with the old one again.",
        "If the fault lay with this unit, mend it and resume with a retry. If not, publish a mended version.",
    ),
    "unheard": (
        "not heard since it was to switch to software number {}",
        "The vehicle may only be away, or the new software may have cut the unit off.",
        "Ask the driver whether the unit coaches. If it does, resume the rollout.",
    ),
    "refused": (
        "does not take software number {}",
        "The unit goes on coaching with the software that it had.",
        "Remove the cause, and resume the rollout with a retry.",
    ),
}


def _headline_of_software(alert: alerts.SoftwareFailed, _: Units) -> str:
    why = f": {alert.why.rstrip('.')}" if alert.why else ""
    return f"{_SOFTWARE[alert.state][0].format(alert.number)}{why}{'. The rollout is stopped' * alert.stopped}"


def _meaning_of_codes(alert: alerts.FaultCodes) -> str:
    shared: dict[str, list[str]] = {}
    for fault in explain(alert.codes):
        shared.setdefault(fault.meaning, []).append(fault.code)
    return " ".join(f"{' '.join(codes)}: {meaning}" for meaning, codes in shared.items())


WORDS: dict[type[alerts.Alert], Wording] = {
    alerts.FaultCodes: Wording(
        lambda a, _: f"fault codes {' '.join(a.codes)}: {ACTIONS[explain(a.codes)[0].urgency].lower()}",
        _meaning_of_codes,
        lambda a: _FAULT_ACTIONS[explain(a.codes)[0].urgency],
        VEHICLE,
    ),
    alerts.CheckEngine: Wording(
        lambda a, _: "check-engine light on",
        "The engine has found a fault, and the unit could not read which.",
        "Have a workshop read the codes this week. If the light flashes, the driver must stop.",
        VEHICLE,
    ),
    alerts.FuelDrift: Wording(
        lambda a, _: f"fuel drift since {iso_time(a.since)[:10]}, beyond what driving and weather explain",
        "It burns more than it used to for the same driving, which is often the first sign of a fault.",
        "Ask whether its load has changed. If not, have the tyre pressures, brakes, air filter and thermostat checked.",
        MODELS,
    ),
    alerts.ServiceOverdue: Wording(
        lambda a, units: f"service overdue by {left_in_words(a.days_left, a.km_left, a.estimated, units)}",
        "It has gone past its service interval, which risks wear and the warranty.",
        "Book the service now. If it has been done, record it.",
        SERVICES,
    ),
    alerts.ServiceDue: Wording(
        lambda a, units: f"service due in {left_in_words(a.days_left, a.km_left, a.estimated, units)}",
        "It is near the end of its service interval.",
        "Book the service, and record it once it is done.",
        SERVICES,
    ),
    alerts.UpdateFailed: Wording(
        lambda a, _: a.problem,
        "The unit could not take its newest release. It goes on coaching with the models that it had.",
        "Publish again. If that fails too, upgrade the unit's software, and run `softpedal doctor` on it.",
        MODELS,
    ),
    alerts.SoftwareFailed: Wording(
        _headline_of_software,
        lambda a: _SOFTWARE[a.state][1],
        lambda a: _SOFTWARE[a.state][2],
        Place("Software", "/data/software?q={name}"),
    ),
    alerts.SettingsRefused: Wording(
        lambda a, _: f"settings refused: {a.problem}",
        "The unit could not use its newest settings. It goes on coaching with those that it had.",
        "Correct or remove the setting. If the unit does not know it, upgrade its software.",
        Place("Settings", "/data/settings/{key}"),
    ),
    alerts.TripsDropped: Wording(
        lambda a, _: f"{counted(a.trips, 'trip')} dropped unsent on a full card",
        "The unit's card filled up before it could upload. Those trips are lost, and totals lack them.",
        "Bring the vehicle within reach of the trainer more often, or fit a larger card.",
        UNIT,
    ),
    alerts.PartFailed: Wording(
        lambda a, _: unit_faults.headline_of_failure(a),
        lambda a: unit_faults.FAILED[a.part][1],
        lambda a: unit_faults.FAILED[a.part][2],
        UNIT,
    ),
    alerts.RecordsNothing: Wording(
        lambda a, _: unit_faults.headline_of_no_trips(a),
        "The vehicle seems to be in use, and its unit sees no drive.",
        lambda a: unit_faults.FAILED[a.part][2],
        UNIT,
    ),
    alerts.PoorSupply: Wording(
        lambda a, _: unit_faults.headline_of_supply(a),
        "A weak supply restarts the unit, drops its adapter and can corrupt its card.",
        unit_faults.SUPPLY,
        UNIT,
    ),
    alerts.Overheating: Wording(
        lambda a, _: f"unit overheats: up to {a.hottest_c:.0f} °C, and slowed for {counted(a.minutes, 'minute')}",
        "A hot Pi slows down, and heat wears its card out.",
        unit_faults.COOLING,
        UNIT,
    ),
    alerts.Restarts: Wording(
        lambda a, _: f"coach crashed {a.crashes} times, the last time because {a.last_cause}",
        "Each crash cuts a trip, and one that comes at every start leaves the unit recording nothing.",
        "Read the unit's log on its page. If that began with an update, go back. If not, write a new card for it.",
        UNIT,
    ),
    alerts.UnitSilent: Wording(
        lambda a, _: unit_faults.headline_of_silence(a),
        lambda a: unit_faults.SILENT[a.clue][0],
        lambda a: unit_faults.SILENT[a.clue][1],
        UNIT,
    ),
    alerts.DepotQuiet: Wording(
        lambda a, _: f"silent for {a.days} days, as {a.units} units went quiet together: likely the depot's network",
        "The trainer was running, and hardly any unit reaches it. Or the depot is closed.",
        "Check the depot's Wi-Fi and its password, this computer's firewall, and that its address is still the same.",
        Place("Units", "/data/units"),
    ),
    alerts.UnitUnheard: Wording(
        lambda a, _: f"no contact for {a.days} days, of which the trainer listened on {a.listened}",
        "The unit may be fine: the trainer was off for most of that time, or this computer's clock has jumped.",
        "Check this computer's date, and leave `softpedal-trainer serve` running or collect trips by USB stick.",
        UNIT,
    ),
    alerts.UnitMoved: Wording(
        lambda a, _: f"unit is in another vehicle, {a.vin}",
        "The unit reads another VIN than this vehicle's, so its new trips are held apart.",
        "Put the unit back, or enrol it for the vehicle that it is in now.",
        Place("Enrol a unit", "/data/units"),
    ),
    alerts.SettingsIgnored: Wording(
        lambda a, _: f"unit does not know the settings {', '.join(a.settings)}",
        "The unit's software is older than these settings, so it runs without them.",
        "Upgrade the unit's software.",
        UNIT,
    ),
    alerts.CardNearlyFull: Wording(
        lambda a, _: "card nearly full",
        "Once the unit's card is full, it drops its oldest trips, even those that it has not uploaded.",
        "Let the unit upload. If the card stays full, clear other files from it or fit a larger one.",
        UNIT,
    ),
    alerts.SensorDropouts: Wording(
        lambda a, _: f"no {a.sensor} {a.pct:.0f}% of the time",
        lambda a: (
            f"Its recent trips often lack {'positions' if a.sensor == 'GPS' else 'engine readings'}, so their"
            " figures are rougher."
        ),
        lambda a: (
            ("Give the GPS receiver a view of the sky" if a.sensor == "GPS" else "Push the OBD adapter home")
            + ", check its cable, and run `softpedal doctor` on the unit."
        ),
        VEHICLE,
    ),
    alerts.WrongFuel: Wording(
        lambda a, _: f"stated as {a.stated}, but runs like a {a.seen}",
        "Its readings contradict its stated fuel. Litres and CO2 follow the stated fuel, so they may be wrong.",
        "Check the vehicle's papers, and correct the fuel in the vehicle list or the unit's settings.",
        Place("Import records", "/data#records"),
    ),
    alerts.TripsHeld: Wording(
        lambda a, _: f"{counted(a.trips, 'trip')} of {a.source} to `reassign`",
        "Its unit recorded these trips in another vehicle. They count for no vehicle until you say whose they are.",
        "Give them to the vehicle that drove them, with `softpedal-trainer reassign VEHICLE --to OTHER`.",
        VEHICLE,
    ),
    alerts.TripsDoubted: Wording(
        lambda a, _: f"{counted(a.trips, 'trip')} may be from before an erasure: see `doubted`",
        "These trips came in after an erasure, and the unit could not tell when they were driven.",
        "List them with `softpedal-trainer doubted --vehicle VEHICLE`, and then erase or keep them.",
        VEHICLE,
    ),
    alerts.ZoneWorsened: Wording(
        lambda a, _: f"moved from zone {a.before} to {a.now}",
        "The last 90 days' repairs have made it a more often repaired or a dearer vehicle than it was.",
        "Look through its recent repairs for a common cause, and see whether a shorter service interval is suggested.",
        VEHICLE,
    ),
}


def advice_on(alert: alerts.Alert, vehicle: str, key: int, units: Units = METRIC, console: str = "") -> Advice:
    """`console` is what the link begins with."""
    words = WORDS[type(alert)]
    meaning, action = (text if isinstance(text, str) else text(alert) for text in (words.meaning, words.action))
    kind, link = (
        re.sub(r"\B(?=[A-Z])", "_", type(alert).__name__).lower(),
        console + words.place.path.format(key=key, name=quote(vehicle, safe="")),
    )
    return Advice(
        vehicle, kind, bool(alert.marks), words.headline(alert, units), meaning, action, words.place.name, link
    )


def grouped_advice(raised: Iterable[Raised], units: Units = METRIC, console: str = "") -> list[list[Advice]]:
    """Alerts with the same meaning and action together, so that those are said once."""
    groups: dict[tuple[str, str], list[Advice]] = {}
    for one in raised:
        advice = advice_on(one.alert, one.vehicle, one.key, units, console)
        groups.setdefault((advice.meaning, advice.action), []).append(advice)
    return list(groups.values())


def sentence(headline: str) -> str:
    return f"{headline[:1].upper()}{headline[1:].replace('`', '').rstrip('.')}."


def lines_of_alerts(found: list[alerts.Alert], units: Units = METRIC) -> list[str]:
    return [WORDS[type(alert)].headline(alert, units) for alert in found]
