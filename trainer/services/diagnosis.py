"""The condition of each unit, and the part that is most likely at fault."""

import time
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Literal, NamedTuple, get_args

from edge.core.measures import DAY_S
from edge.protocol.messages import Diagnosis, Health, SentCheck
from trainer.archive import signs_of_use
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.listening import days_listened
from trainer.archive.signs_of_use import Use
from trainer.archive.units import Unit
from trainer.services import alerts
from trainer.services.alerts import Alert, Part

# In the order in which they need attention.
Condition = Literal["needs a visit", "cut off", "quiet", "never synced", "unchecked", "working", "replaced", "revoked"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)

SILENT_DAYS = 14
# A silent unit is taken for dead only once it could have reached the trainer on this many days: two weeks' work.
LISTENED_DAYS = 10
# In whole weekdays without a call. Easter takes two, so only a third can raise an alert.
QUIET_WEEKDAYS, SUSPECT_WEEKDAYS = 2, 3
# A vehicle that is driven on this many days in four weeks seldom stands for a whole working week.
BUSY_DAYS, HABIT_DAYS, BUSY_WEEKDAYS = 18, 28, 5
# An outage takes this many units, and this share of those that called until it, within a long weekend.
OUTAGE_UNITS, OUTAGE_SHARE, TOGETHER_S = 3, 0.8, 4 * DAY_S
# A fuel card can date a fill a day late, and with no time.
FILL_LAG_S = 2 * DAY_S
IN_USE_KM, IDLE_STARTS, WEAK_DBM = 100, 3, -80
_PARTS: dict[str, Part] = {"storage": "card", "coach": "software", "adapter": "adapter", "ecu": "ECU", "gps": "GPS"}


class Diagnosed(NamedTuple):
    condition: Condition
    found: list[Alert]
    """The alerts beside `alerts.of_health`."""
    faults: list[Alert]
    """All its alerts that name a part. The likely cause of the others comes first."""
    is_heard: bool = False
    """Its last report is recent."""

    @property
    def part(self) -> Part | None:
        return self.faults[0].part if self.faults else None


class _Silence(NamedTuple):
    days: int
    weekdays: int
    listened: int


def diagnose(catalogue: Catalogue, units: Sequence[Unit], only: VehicleRow | None = None) -> dict[str, Diagnosed]:
    """By id, inside the caller's transaction. `units` are all those of the fleet, or of `only`."""
    now, listened = time.time(), days_listened(catalogue)
    uses, cut_off = signs_of_use.uses(catalogue, only, now), _cut_off(catalogue, now, listened)
    last_heard = {unit.vehicle: unit for unit in units if unit.last_seen and not unit.revoked}
    found = {}
    for unit in units:
        silence = _silence(unit.last_seen or unit.enrolled, listened - unit.heard_on, now)
        quiet = silence.weekdays >= QUIET_WEEKDAYS
        if unit.revoked or (quiet and last_heard.get(unit.vehicle, unit) is not unit):
            found[unit.id] = Diagnosed("revoked" if unit.revoked else "replaced", [], [])
            continue
        use, health = uses[unit.vehicle], unit.health
        own = list(_of_report(unit, health, use)) if health else []
        known = [*own, *(alert for alert in (alerts.of_health(health) if health else ()) if alert.part)]
        if unit.id in cut_off:
            silent = _of_outage(silence, len(cut_off))
        else:
            silent = _of_silence(catalogue, unit, silence, use, known)
        faults = sorted([*silent, *known], key=lambda alert: alert.part in alerts.AT_THE_DEPOT)
        found[unit.id] = Diagnosed(_condition(health, faults, quiet), [*own, *silent], faults, not quiet)
    return found


def _condition(health: Health | None, faults: list[Alert], quiet: bool) -> Condition:
    if faults:
        return "cut off" if faults[0].part in alerts.AT_THE_DEPOT else "needs a visit"
    if health is None:
        return "never synced"
    if quiet:
        return "quiet"
    passed = {check.name for check in health.diagnosis.checks if check.status == "ok"} if health.diagnosis else set()
    return "working" if passed & {"ecu", "gps"} else "unchecked"


def _of_report(unit: Unit, health: Health, use: Use) -> Iterator[Alert]:
    """Causes come before what they can cause: a poor supply corrupts a card, and a bad card crashes the coach."""
    report = health.diagnosis or Diagnosis()
    tally, failed = report.tally, {check.name: check for check in report.checks if check.status == "fail"}
    if tally.supply_is_poor:
        yield alerts.PoorSupply(tally.dips or 0, tally.power_cuts)
    if tally.runs_hot:
        yield alerts.Overheating(tally.hottest_c or 0, tally.hot_s // 60)
    broken = {_PARTS[name]: failed[name] for name in _PARTS if name in failed}
    # Dropped trips have an alert of their own.
    if (card := broken.pop("card", None)) and "dropped" not in card.detail:
        yield alerts.PartFailed("card", card.detail)
    if tally.keeps_crashing:
        broken.pop("software", None)
        yield alerts.Restarts(tally.crashes, report.last_crash)
    for part, check in broken.items():
        yield alerts.PartFailed(part, check.detail)
    if failed.keys() & _PARTS.keys() or tally.keeps_crashing or health.moved or health.unsent_trips:
        return
    if report.idle_starts >= IDLE_STARTS:
        yield alerts.RecordsNothing(_first_sensor(report.checks), report.idle_starts)
    elif max(use.last_trip or 0, unit.enrolled) + FILL_LAG_S < (use.last_fill or 0) < (unit.last_seen or 0) - DAY_S:
        yield alerts.RecordsNothing(_first_sensor(report.checks), 0)


def _first_sensor(checks: list[SentCheck]) -> Part:
    """The one that would have shown a drive."""
    adapter = next((check.status for check in checks if check.name == "adapter"), None)
    return "adapter" if adapter is None else "ECU" if adapter == "ok" else "GPS"


def _of_silence(catalogue: Catalogue, unit: Unit, silence: _Silence, use: Use, known: list[Alert]) -> list[Alert]:
    """A parked vehicle is as silent as a dead unit, so only its habits or a sign of use or fault make it news."""
    if silence.weekdays < SUSPECT_WEEKDAYS:
        return []
    if silence.listened < (LISTENED_DAYS if silence.days >= SILENT_DAYS else SUSPECT_WEEKDAYS):
        return [alerts.UnitUnheard(silence.days, silence.listened)] if silence.days >= SILENT_DAYS else []
    since = (unit.last_seen or unit.enrolled) + FILL_LAG_S
    in_use = (use.last_fill or 0) > since or (
        signs_of_use.km_on_record(catalogue, unit.vehicle, since, time.time()) >= IN_USE_KM
    )
    report = (unit.health and unit.health.diagnosis) or Diagnosis()
    clue = _clue(unit.health, report, {alert.part for alert in known})
    out_of_habit = min(silence.weekdays, silence.listened) >= BUSY_WEEKDAYS and (
        signs_of_use.days_driven(catalogue, unit.vehicle, unit.last_seen or 0, HABIT_DAYS) >= BUSY_DAYS
    )
    early = unit.health and not report.by_stick and (in_use or out_of_habit or clue in ("supply", "cooling", "card"))
    return [alerts.UnitSilent(silence.days, clue, in_use)] if early or silence.days >= SILENT_DAYS else []


def _clue(health: Health | None, report: Diagnosis, failing: set[Part | None]) -> alerts.Clue:
    if health is None:
        return "never"
    if "supply" in failing:
        return "supply"
    if "cooling" in failing:
        return "cooling"
    if "card" in failing or report.damaged_databases:
        return "card"
    if report.by_stick:
        return "stick"
    return "Wi-Fi" if (report.wifi_dbm or 0) <= WEAK_DBM else "none"


def _of_outage(silence: _Silence, units: int) -> list[Alert]:
    # Fewer than half, as a trainer may run on weekdays alone.
    if silence.listened < max(SUSPECT_WEEKDAYS, min(silence.weekdays // 2, LISTENED_DAYS)):
        return [alerts.UnitUnheard(silence.days, silence.listened)]
    return [alerts.DepotQuiet(silence.days, units)]


def _cut_off(catalogue: Catalogue, now: float, listened: int) -> set[str]:
    """The units that went quiet together, if they are nearly all that called until then."""
    contacts = signs_of_use.network_contacts(catalogue)
    missed = {unit_id: _silence(seen, listened - day, now).weekdays for unit_id, (seen, day) in contacts.items()}
    quiet = {unit_id: contacts[unit_id][0] for unit_id, days in missed.items() if days >= QUIET_WEEKDAYS}
    suspect = [seen for unit_id, seen in quiet.items() if missed[unit_id] >= SUSPECT_WEEKDAYS]
    if len(suspect) < OUTAGE_UNITS:
        return set()
    began = median_low(suspect)
    together = {unit_id for unit_id, seen in quiet.items() if abs(seen - began) <= TOGETHER_S}
    calling = sum(seen >= began - TOGETHER_S for seen, _ in contacts.values())
    if len(together) < max(OUTAGE_UNITS, OUTAGE_SHARE * calling):
        return set()
    return {unit_id for unit_id in together if missed[unit_id] >= SUSPECT_WEEKDAYS}


def _silence(since: int, listened: int, now: float) -> _Silence:
    # A clock that was ahead when the unit was last heard must not hide its silence.
    days = max(int(now - since) // DAY_S, listened - 1, 0)
    weekdays = _weekdays_before(int(now) // DAY_S) - _weekdays_before(since // DAY_S + 1)
    return _Silence(days, max(weekdays, (listened - 1) // 7 * 5), listened)


def _weekdays_before(day: int) -> int:
    """Day 0 was a Thursday."""
    weeks, rest = divmod(day + 3, 7)
    return 5 * weeks + min(rest, 5)
