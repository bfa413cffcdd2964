"""One vehicle's job: its fuel models, gears, calibration and drift check, and grading its trips."""

from bisect import bisect_left
from typing import Any, NamedTuple

import msgspec
import numpy as np

from edge.core.calibration import Fill, calibrate
from edge.core.readings import Columns
from edge.core.series import or_else
from edge.core.trip import Summary
from edge.core.vehicle import PowertrainType, Specs, Vehicle
from edge.inference.fuel import model_lph
from edge.roads import limit_map
from edge.signals.fuel import MODEL
from edge.signals.gear_table import table_for
from edge.trips.pipeline import fuel_keys, sparse
from edge.trips.summary import GEAR_MEMORY_S
from trainer.archive.catalogue import VehicleRow
from trainer.archive.fills import FillRow
from trainer.archive.models import Learnt
from trainer.archive.trips import TripRow
from trainer.exporting.onnx_export import export
from trainer.exporting.parts import BLANK, Parts, factory_parts, runnable
from trainer.fuel import drift
from trainer.fuel.drift import DriftReport
from trainer.fuel.inputs import teaching_rows
from trainer.fuel.selection import MIN_NEW_S, FuelReport, select, waiting
from trainer.releases.contents import PAPER_PREFIX, in_service
from trainer.training.grading import Grader, VehicleHistory, short_hash
from trainer.training.history import History, derive_history, newest, vehicle_of

# Older driving says less about the vehicle as it is now. The second bounds time and memory, whatever asks for more.
FIT_HOURS, MAX_HOURS = 40, 120
REFIT_GROWTH, REFIT_AFTER_HOURS = 0.15, 25
# Six tanks, with room for partial fills.
LAST_FILLS = 14


class CalibrationReport(msgspec.Struct):
    factors: dict[str, float]
    tanks_used: int
    tanks_left_out: int
    inputs: str = ""
    """A hash of the facts, fills, models and trips that it was made from."""


class Report(msgspec.Struct):
    id: str
    hours: float
    fuel: FuelReport
    fuel_type: str | None = None
    fuel_type_basis: str | None = None
    powertrain: PowertrainType | None = None
    gears: dict[int, float] = {}
    """km/h per 1000 rpm."""
    calibration: CalibrationReport | None = None
    drift: DriftReport | None = None
    study: dict[str, Any] | None = None
    changed: bool = False
    """A fuel model was replaced."""
    inputs: str = ""
    """A hash of the facts, trips and fills that it was made from."""


class Work(NamedTuple):
    history: VehicleHistory
    fills: list[FillRow]
    study: bool
    last: Report | None


class Done(NamedTuple):
    row: VehicleRow
    report: Report
    learnt: Learnt | None
    """None if nothing has changed."""
    basis: str
    summaries: dict[str, Summary]
    lost: dict[str, str]


def has_news(work: Work) -> bool:
    return bool(Grader(work.history).due()) or not _as_last_time(work)


def train_vehicle(work: Work) -> Done:
    history, learnt, derived = work.history, None, dict[str, Columns]()
    if work.last and _as_last_time(work):
        fuel = msgspec.structs.replace(work.last.fuel, held_out_s=0, rate=None, demand=None)
        if history.learnt.trained_until and not fuel.needs_s:
            fuel = waiting(fuel.source, MIN_NEW_S, first=False)
        report = msgspec.structs.replace(work.last, fuel=fuel, study=None, changed=False)
    else:
        report, learnt, derived = _learn(work)
    grader = Grader(history._replace(learnt=learnt or history.learnt))
    return Done(history.row, report, learnt, grader.basis, grader.lacking(derived), history.samples.lost)


def _inputs(work: Work) -> str:
    trips = work.history.trips
    return short_hash([vehicle_of(work.history.row, trips), [trip.id for trip in trips], work.fills])


def _tank_inputs(work: Work, vehicle: Vehicle, parts: Parts) -> str:
    """A hash of all that the calibration rests on. The driving since the last fill is no part of that."""
    last_fill = max((fill.time for fill in work.fills), default=0)
    models = sorted(part.entry.sha256 for name, part in parts.items() if name.startswith("fuel"))
    return short_hash([vehicle, work.fills, models, [trip.id for trip in work.history.trips if trip.start < last_fill]])


def _as_last_time(work: Work) -> bool:
    samples, trips = work.history.samples, work.history.trips
    return not work.study and work.last is not None and work.last.inputs == _inputs(work) and samples.all_there(trips)


def _learn(work: Work) -> tuple[Report, Learnt | None, dict[str, Columns]]:
    """Also gives the signals of the trips that are likely to be graded next, by their id."""
    row, trips, samples, learnt, *_ = work.history
    vehicle, was, own = vehicle_of(row, trips), learnt.about.specs, learnt.parts
    # Models fitted before the vehicle's facts were corrected learnt from figures that were wrong.
    facts = vehicle.fuel, vehicle.mass_kg, vehicle.displacement_l, vehicle.powertrain
    if (was.fuel or "petrol", was.mass_kg, was.displacement_l, was.powertrain or "combustion") != facts:
        own, learnt = {}, learnt._replace(trained_until=None)
    total_s = sum(trip.duration_s for trip in trips)
    wait_s = 0 if work.study else _until_refit_s(learnt, total_s)
    calibration = _standing_calibration(work, vehicle, in_service(own), refit=wait_s <= 0)
    needed = _needed(work, refit=wait_s <= 0, tanks=not calibration)
    if not (read := list(samples.readable(needed))):
        return Report(row.id, 0, FuelReport("It has no trips. Import at least 20 minutes of driving.")), None, {}
    driving, derived = _derived(work.history, vehicle, read, first=learnt.trained_until is None)
    rows, source = teaching_rows(driving.rows)
    if wait_s > 0:
        fuel, parts = waiting(source, wait_s, first=False), in_service(own)
    else:
        fuel, parts = select(rows, source, vehicle, in_service(own), learnt.trained_until, learnt.trained_s)
    factory = factory_parts()
    kept = {name: part for name, part in parts.items() if part != factory.get(name)}
    papers = {name: part for name, part in own.items() if name.startswith(PAPER_PREFIX)}

    table = table_for(vehicle, driving.gear_evidence)
    hours = sum(trip.duration_s for trip in trips if trip.id not in samples.lost) / 3600
    report = Report(row.id, round(hours, 2), fuel, powertrain=vehicle.powertrain)
    if vehicle.drivetrain.burns_fuel:
        report.fuel_type, report.fuel_type_basis = vehicle.fuel, vehicle.fuel_basis
    report.inputs = "" if samples.lost else _inputs(work)
    report.gears = {
        int(n): round(float(np.exp(r)), 1) for r, n in zip(table.log_ratios, table.numbers, strict=True) if n == n
    }
    # A tank counts only if all of its driving is at hand.
    left_out = trips[: len(trips) - len(needed)]
    fills = [fill for fill in work.fills if not left_out or fill.time >= left_out[-1].start + left_out[-1].duration_s]
    if fills and not calibration:
        calibration = _calibrate(driving, parts, fills)
        calibration.inputs = "" if samples.lost else _tank_inputs(work, vehicle, parts)
    report.calibration = calibration
    # Manifold pressure follows the work asked of the engine, so its figure can show drift too.
    report.drift = drift.follow(rows, vehicle, row.drift_since, learnt.checked_until) if source else None
    if work.study and source:
        from trainer.fuel import study

        if done := study.run(rows):
            report.study = done[0]
            papers = {
                PAPER_PREFIX + name: export(PAPER_PREFIX + name, fitted._replace(trained_on=source))
                for name, fitted in done[1].items()
            }

    known_fuel = None if vehicle.fuel_basis == "assumed" else vehicle.fuel
    # Combustion is what a unit takes for granted, and a 0.1.0 unit refuses a bundle that names a powertrain.
    with_motor = vehicle.powertrain if vehicle.drivetrain.has_motor else None
    units_factors = {key: factor for trip in trips for key, factor in trip.calibration.items()}
    about = msgspec.structs.replace(
        BLANK,
        specs=Specs(known_fuel, vehicle.gearbox, vehicle.mass_kg, vehicle.displacement_l, with_motor),
        gear_evidence=sparse(driving.gear_evidence),
        calibration=units_factors | (report.calibration.factors if report.calibration else {}),
    )
    until = int(driving.rows["time"][-1]) + 1
    learnt = learnt._replace(parts=kept | papers, about=about, checked_until=until)
    report.changed = any(comparison and comparison.replaced for comparison in (fuel.rate, fuel.demand))
    if report.changed:
        learnt = learnt._replace(trained_until=until, trained_s=len(rows["time"]))
    return report, learnt._replace(tried_s=total_s) if fuel.rate else learnt, derived


def _derived(
    history: VehicleHistory, vehicle: Vehicle, read: list[tuple[TripRow, Columns]], first: bool
) -> tuple[History, dict[str, Columns]]:
    """A first model has every trip graded again, and later only the new ones are. Their signals are kept for that."""
    likely = history.trips if first else Grader(history).due()
    wanted = {trip.id for trip in newest(likely, FIT_HOURS)}
    kept = {at for at, (trip, _) in enumerate(read) if trip.id in wanted}
    limits = limit_map.unpack(history.limits) if history.limits else None
    driving = derive_history(vehicle, [(trip.start, readings) for trip, readings in read], kept, limits)
    return driving, {read[at][0].id: signals for at, signals in driving.whole.items()}


def _standing_calibration(work: Work, vehicle: Vehicle, parts: Parts, refit: bool) -> CalibrationReport | None:
    """The last one, if it would come out the same. Six tanks of driving are then not read."""
    if not work.last or not work.last.calibration or (refit and work.last.fuel.source):
        return None
    return work.last.calibration if work.last.calibration.inputs == _tank_inputs(work, vehicle, parts) else None


def _until_refit_s(learnt: Learnt, total_s: int) -> int:
    """The seconds of driving until the next fit. A day changes little in a model of weeks, and a fit costs as much."""
    if learnt.trained_until is None or total_s < learnt.tried_s or learnt.tried_s * REFIT_GROWTH <= MIN_NEW_S:
        return 0
    return round(min(REFIT_GROWTH * learnt.tried_s, REFIT_AFTER_HOURS * 3600)) - (total_s - learnt.tried_s)


def _needed(work: Work, refit: bool, tanks: bool) -> list[TripRow]:
    """The newest trips, back as far as the fit, the drift check, the gears and the last tanks reach."""
    row, trips, _, learnt, *_ = work.history
    starts = [trip.start for trip in trips]
    unchecked = max(bisect_left(starts, learnt.checked_until), len(trips) - drift.MAX_BATCH_TRIPS)
    watched = min(unchecked, bisect_left(starts, row.drift_since or 2**62)) - drift.RECENT_TRIPS - drift.BASELINE_TRIPS
    filled = bisect_left(starts, work.fills[-LAST_FILLS:][0].time) if tanks and work.fills else len(trips)
    recent = newest(trips, FIT_HOURS if refit else GEAR_MEMORY_S / 3600)
    return newest(trips[max(min(watched, filled, len(trips) - len(recent)), 0) :], MAX_HOURS)


def _calibrate(driving: History, parts: Parts, fills: list[FillRow]) -> CalibrationReport:
    rows, vehicle = driving.rows, driving.vehicle
    models = runnable(parts)
    lph = or_else(or_else(rows["sensed_lph"], model_lph(models, rows, vehicle)), 0.0).astype(float)
    keys, key_of_source = np.unique(fuel_keys(vehicle, models), return_inverse=True)
    key_of_row = key_of_source[or_else(rows["sensed_source"], MODEL).astype(int)]
    # The first fill that counts is one after which all driving is at hand.
    fills = fills[max(sum(fill.time <= rows["time"][0] for fill in fills) - 1, 0) :]
    order = np.argsort(rows["time"], kind="stable")
    before = np.searchsorted(rows["time"][order], [fill.time for fill in fills])
    burnt = {
        str(key): np.append(0, (lph * (key_of_row == at))[order].cumsum())[before] / 3600 for at, key in enumerate(keys)
    }
    factors, tanks = calibrate(
        [
            Fill(fill.litres, fill.partial, fill.missed, {key: float(litres[at]) for key, litres in burnt.items()})
            for at, fill in enumerate(fills)
        ]
    )
    used = sum(tank.verdict == "used" for tank in tanks)
    return CalibrationReport(factors, used, sum(tank.verdict not in ("used", "older") for tank in tanks))
