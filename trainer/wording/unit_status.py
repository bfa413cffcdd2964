"""The units as a tech sees them, in words that the command line and the console share."""

from datetime import tzinfo
from itertools import groupby
from typing import NamedTuple

import msgspec

from edge.core.measures import counted, iso_time, local_time
from edge.protocol.messages import Health
from edge.terminal.output import table_lines, wrapped
from trainer.services.alerts import Part
from trainer.services.diagnosis import Condition
from trainer.services.rollout import UnitState
from trainer.services.unit_status import UnitInFull, UnitList, UnitReport
from trainer.wording import software
from trainer.wording.alerts import Advice, advice_on, sentence
from trainer.wording.configuring import notes_on, state_in_words
from trainer.wording.keys import STANDINGS

# A longer list of units with nothing to mend is folded.
FEW_UNITS = 12
MEANINGS: dict[Condition, str] = {
    "needs a visit": "A part has failed, or is likely to have.",
    "cut off": "The fault seems to be at the depot.",
    "quiet": "Not heard for two weekdays or more. The vehicle may be parked or away.",
    "never synced": "Enrolled, and not heard yet.",
    "unchecked": "It syncs, but its coach has seen no drive yet, or is too old to report checks.",
    "working": "Heard lately, and no check fails.",
    "replaced": "Another unit of its vehicle has called since. Revoke this one if it is gone.",
    "revoked": "Shut out.",
}


class Errand(NamedTuple):
    """The units that need the same thing done."""

    part: str
    action: str
    units: list[tuple[UnitReport, str]]
    """Each with what is wrong."""


class Fault(msgspec.Struct):
    part: Part | None
    kind: str
    headline: str
    meaning: str
    action: str


class ListedUnit(msgspec.Struct):
    """`part` is the one most likely at fault, and `state` that of its models."""

    id: str
    vehicle_key: int
    vehicle: str
    condition: Condition
    part: Part | None
    faults: list[Fault]
    version: str | None
    state: UnitState
    not_taken: list[str]
    enrolled: str
    last_seen: str | None
    health: Health | None


def as_listed(one: UnitReport) -> ListedUnit:
    unit, told = one.unit, zip(one.faults, advice_for(one), strict=True)
    return ListedUnit(
        id=unit.id,
        vehicle_key=unit.vehicle,
        vehicle=one.vehicle_id,
        condition=one.condition,
        part=one.part,
        faults=[Fault(alert.part, said.kind, said.headline, said.meaning, said.action) for alert, said in told],
        version=unit.health.version if unit.health else None,
        state=one.state,
        not_taken=not_taken(one),
        enrolled=iso_time(unit.enrolled),
        last_seen=iso_time(unit.last_seen) if unit.last_seen else None,
        health=unit.health,
    )


def advice_for(one: UnitReport) -> list[Advice]:
    return [advice_on(alert, one.vehicle_id, one.unit.vehicle) for alert in one.faults]


def errands(units: list[UnitReport]) -> list[Errand]:
    grouped: dict[tuple[str, str], list[tuple[UnitReport, str]]] = {}
    for one in units:
        if advice := advice_for(one):
            told = " ".join(sentence(each.headline) for each in advice)
            grouped.setdefault((one.part or "", advice[0].action), []).append((one, told))
    return [Errand(*key, own) for key, own in grouped.items()]


def is_outage(errand: Errand) -> bool:
    """Whether it would say the same of each of many units."""
    return len(errand.units) > FEW_UNITS and errand.units[0][0].condition == "cut off"


def without_faults(units: list[UnitReport]) -> dict[Condition, list[UnitReport]]:
    sound = (one for one in units if not one.faults)
    return {condition: list(own) for condition, own in groupby(sound, lambda one: one.condition)}


def heading(name: str) -> str:
    return name[:1].upper() + name[1:]


def of_many(condition: Condition, count: int) -> str:
    return "need a visit" if condition == "needs a visit" and count != 1 else condition


def models_of(one: UnitReport) -> str:
    if (health := one.unit.health) is None or one.unit.revoked:
        return ""
    runs = f"release {health.sequence}" if health.sequence else "factory"
    return runs if one.state == "up to date" else f"{runs}, {one.state}"


def not_taken(one: UnitReport) -> list[str]:
    """Where it stands with each thing that comes from the desk, unless it simply has it."""
    if one.unit.health is None or one.condition in ("replaced", "revoked"):
        return []
    found = {
        "software": one.software.state if one.software else "",
        "settings": state_in_words(one.settings),
        "models": one.state,
        "keys": {"behind": "awaits sync", "unknown_list": "unknown here"}.get(one.keys, ""),
    }
    # One that cannot take software is told of once a version is published to it.
    if one.software and one.software.target is None:
        del found["software"]
    return [f"{name}: {state}" for name, state in found.items() if state not in ("", "up to date", "taken")]


def pending(units: list[UnitReport]) -> dict[str, list[UnitReport]]:
    found: dict[str, list[UnitReport]] = {}
    for one in units:
        for state in not_taken(one):
            found.setdefault(state, []).append(one)
    return dict(sorted(found.items()))


def facts_of(one: UnitReport, zone: tzinfo | None) -> dict[str, str]:
    unit, health = one.unit, one.unit.health
    report = health and health.diagnosis
    way = " by stick" if report and report.by_stick else ""
    facts = {
        "enrolled": local_time(unit.enrolled, zone),
        "last sync": local_time(unit.last_seen, zone) + way if unit.last_seen else "never",
        "models": models_of(one),
    }
    if health and one.software:
        facts["software"] = f"{one.version}, {one.software.state}. {software.detail_of(one.software)}".strip(". ,")
    if health:
        facts["settings"] = " ".join(
            [f"{state_in_words(one.settings) or 'none given'}.", *notes_on(one.settings)]
        ).rstrip(".")
        facts["keys"] = STANDINGS[one.keys]
        facts["card"] = f"{health.free_bytes / 1e9:.1f} GB free, {counted(health.unsent_trips, 'trip')} unsent"
    if report:
        tally = report.tally
        facts["Wi-Fi"] = f"{report.wifi_dbm} dBm" if report.wifi_dbm else ""
        facts["crashes"] = f"{tally.crashes}, the last time because {report.last_crash}" if tally.crashes else "none"
        facts["counted over"] = f"its last {tally.driven_s / 3600:.1f} hours of driving, and the stops between"
    return {name: fact for name, fact in facts.items() if fact}


def lines_of_units(listed: UnitList, zone: tzinfo | None, in_full: bool, width: int) -> list[str]:
    """Unless `in_full`, those with nothing to mend are only named, or counted if they are many."""
    counts = ", ".join(f"{count} {of_many(condition, count)}" for condition, count in listed.conditions.items())
    lines = wrapped(f"{counted(sum(listed.conditions.values()), 'unit')}: {counts}".rstrip(": "), width)
    if listed.versions:
        lines += wrapped("Software: " + ", ".join(f"{name} on {n}" for name, n in listed.versions.items()), width)
    for errand in errands(listed.units):
        lines += ["", *wrapped(f"{errand.part.upper()}: {errand.action}", width, indent=0)]
        if is_outage(errand):
            lines += wrapped(f"  {_some_names([one for one, _ in errand.units])}: {errand.units[0][1]}", width)
        else:
            lines += _in_columns([(f"  {one.vehicle_id}", told) for one, told in errand.units], width)
    if in_full:
        rows = [["vehicle", "condition", "unit", "software", "last sync"]]
        for one in listed.units:
            seen = local_time(one.unit.last_seen, zone) if one.unit.last_seen else "never"
            rows.append([one.vehicle_id, one.condition, one.unit.id, one.version, seen])
        return [*lines, "", *(table_lines(rows, "<<<<<") if listed.units else ["No unit matches."])]
    for groups in filter(None, (without_faults(listed.units).items(), pending(listed.units).items())):
        lines += [
            "",
            *_in_columns([(f"{heading(name)} ({len(own)})", _some_names(own)) for name, own in groups], width),
        ]
    return lines


def lines_of_unit(found: UnitInFull, zone: tzinfo | None, width: int) -> list[str]:
    one = found.report
    lines = wrapped(f"Unit {one.unit.id} of {one.vehicle_id}: {one.condition}. {MEANINGS[one.condition]}", width)
    for advice in advice_for(one):
        told = "", sentence(advice.headline), f"  {advice.meaning}", f"  To do: {advice.action}"
        lines += [line for text in told for line in wrapped(text, width)]
    lines += ["", *_in_columns(list(facts_of(one, zone).items()), width)]
    if report := one.unit.health and one.unit.health.diagnosis:
        rows = [(f"{c.name:8} {c.status.upper()}", f"{c.detail.rstrip('.')}. {c.advice}") for c in report.checks]
        lines += ["", "Its checks at the last sync:", *_in_columns(rows, width)]
    return [*lines, "", "The end of its log, by its own clock, in UTC:", *found.log] if found.log else lines


def _some_names(units: list[UnitReport]) -> str:
    names = ", ".join(one.vehicle_id for one in units[: FEW_UNITS if len(units) <= FEW_UNITS else 3])
    return f"{names} and {len(units) - 3} more" if len(units) > FEW_UNITS else names


def _in_columns(rows: list[tuple[str, str]], width: int) -> list[str]:
    """Labels, each with a text that wraps beside it."""
    indent = min(max(len(label) for label, _ in rows) + 2, width // 2)
    return [line for label, text in rows for line in wrapped(f"{label:{indent - 2}}  {text}", width, indent)]
