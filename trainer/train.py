"""Training one vehicle: its fuel models, gears, calibration and drift check."""

import time
from typing import Any

import msgspec
import numpy as np

from edge.calibration import Fill, calibrate
from edge.inference.fuel import model_lph
from edge.pipeline import fuel_keys, sparse
from edge.signals.fuel import MODEL
from edge.signals.gear_table import table_for
from edge.signals.history import or_else
from edge.vehicle import Specs
from trainer.archive.catalogue import Catalogue, FillRow, VehicleRow
from trainer.bundles import BLANK, Parts, factory_parts, runnable
from trainer.export import export
from trainer.fuel import drift
from trainer.fuel.drift import DriftReport
from trainer.fuel.inputs import teaching_rows
from trainer.fuel.selection import FuelReport, select
from trainer.history import History, load_history
from trainer.releases import PAPER_PREFIX, in_service


class CalibrationReport(msgspec.Struct):
    factors: dict[str, float]
    tanks_used: int
    tanks_left_out: int


class Report(msgspec.Struct):
    id: str
    hours: float
    fuel: FuelReport
    fuel_type: str | None = None
    fuel_type_basis: str | None = None
    gears: dict[int, float] = {}
    """km/h per 1000 rpm."""
    calibration: CalibrationReport | None = None
    drift: DriftReport | None = None
    study: dict[str, Any] | None = None
    changed: bool = False
    """A fuel model was replaced."""


def train_vehicle(catalogue: Catalogue, row: VehicleRow, with_study: bool = False) -> Report:
    history = load_history(catalogue, row)
    if history is None:
        return Report(row.id, 0, FuelReport("It has no trips. Import at least 20 minutes of driving."))
    with catalogue.transaction(write=False):
        learnt, fills = catalogue.learnt(row), catalogue.fills(row)
        units_factors = {key: factor for trip in catalogue.trips(row) for key, factor in trip.calibration.items()}
    vehicle = history.vehicle
    rows, source = teaching_rows(history.rows)
    own = learnt.parts
    # Models fitted before the vehicle's facts were corrected learnt from figures that were wrong.
    was = learnt.about.specs
    if (was.fuel or "petrol", was.mass_kg, was.displacement_l) != (
        vehicle.fuel,
        vehicle.mass_kg,
        vehicle.displacement_l,
    ):
        own, learnt = {}, learnt._replace(trained_until=None)
    fuel, parts = select(rows, source, vehicle, in_service(own), learnt.trained_until, learnt.trained_s)
    factory = factory_parts()
    kept = {name: part for name, part in parts.items() if part != factory.get(name)}
    papers = {name: part for name, part in own.items() if name.startswith(PAPER_PREFIX)}

    table = table_for(vehicle, history.gear_evidence)
    report = Report(row.id, round(len(history.rows["rpm"]) / 3600, 2), fuel, vehicle.fuel, vehicle.fuel_basis)
    report.gears = {
        int(n): round(float(np.exp(r)), 1) for r, n in zip(table.log_ratios, table.numbers, strict=True) if n == n
    }
    report.calibration = _calibrate(history, parts, fills) if fills else None
    # Manifold pressure follows the work asked of the engine, so its figure can show drift too.
    report.drift = drift.follow(rows, vehicle, row.drift_since, learnt.checked_until) if source else None
    if with_study and source:
        from trainer.fuel import study

        if done := study.run(rows):
            report.study = done[0]
            papers = {
                PAPER_PREFIX + name: export(PAPER_PREFIX + name, fitted._replace(trained_on=source))
                for name, fitted in done[1].items()
            }

    known_fuel = None if vehicle.fuel_basis == "assumed" else vehicle.fuel
    about = msgspec.structs.replace(
        BLANK,
        specs=Specs(known_fuel, vehicle.gearbox, vehicle.mass_kg, vehicle.displacement_l),
        gear_evidence=sparse(history.gear_evidence),
        calibration=units_factors | (report.calibration.factors if report.calibration else {}),
    )
    until = int(history.rows["time"][-1]) + 1
    learnt = learnt._replace(parts=kept | papers, about=about, checked_until=until)
    report.changed = any(comparison and comparison.replaced for comparison in (fuel.rate, fuel.demand))
    if report.changed:
        learnt = learnt._replace(trained_until=until, trained_s=len(rows["time"]))
    with catalogue.transaction():
        catalogue.save_learnt(row, learnt)
        catalogue.save_vehicle(
            catalogue.vehicle(row.id)._replace(drift_since=report.drift.since if report.drift else None)
        )
        catalogue.add_training(row, int(time.time()), report)
    return report


def _calibrate(history: History, parts: Parts, fills: list[FillRow]) -> CalibrationReport:
    rows, vehicle = history.rows, history.vehicle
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
