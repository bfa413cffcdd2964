"""Total litres of Ann Arbor vehicles that the factory model's fit did not see (five folds by vehicle)"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import print_table
from edge.core.readings import Array, Columns, join, length
from edge.core.series import or_else
from edge.core.vehicle import Vehicle
from edge.inference.bundle import DEMAND
from edge.inference.fuel import MOTION, model_lph
from edge.inference.runtime import Models
from edge.signals import fuel, size
from edge.signals.power import kind_of
from trainer.exporting.onnx_export import export
from trainer.exporting.parts import factory_parts, runnable
from trainer.fuel import factory
from trainer.fuel.factory import Sample, without_size
from trainer.fuel.factory_scores import FOLDS, road_load_terms, solve_road_load
from trainer.training import ann_arbor
from trainer.training.factory import FLEET_HOURS, car_samples
from trainer.training.public_drives import signals_by_car, signals_of

FUEL_SIGNALS = ("maf_gs", "short_trim_pct", "long_trim_pct", "ecu_fuel_lph", "measured_litres")
WITH_FACTS = ("Motion alone", "Baseline", "With absolute load, where the car has it")
WITHOUT_FACTS = ("No guess", "Guessed from revs", "Guessed from air flow", "Measured by air flow and load")


class Car(NamedTuple):
    taught: Sample
    tested: Sample
    """Its seconds with air flow, a fuel rate or a stopped engine. `by_load_lph` is the rate with those hidden."""


def run(drives: Path) -> None:
    fleet = [car for listed in ann_arbor.vehicles_in(drives.parent / ann_arbor.FOLDER) if (car := _read(listed))]
    others, found = car_samples(signals_by_car(drives)), []
    for fold in range(FOLDS):
        train = others + [car.taught for at, car in enumerate(fleet) if at % FOLDS != fold]
        models = runnable(factory_parts() | {DEMAND: export(DEMAND, factory.fit(train))})
        lines = {k: solve_road_load([s for s in train if kind_of(s.vehicle) == k]) for k in ("petrol", "hybrid")}
        tested = [car.tested for car in fleet[fold::FOLDS] if car.tested.rows["rpm"].astype(bool).sum() >= 120]
        found += [(held, _shares(held, models, lines[kind_of(held.vehicle)])) for held in tested]

    kinds = ("combustion", "hybrid", "plug-in")
    groups = {"All": [shares for _, shares in found]}
    groups |= {kind: [shares for held, shares in found if held.vehicle.powertrain == kind] for kind in kinds}
    groups["Over 4.0 L"] = [shares for held, shares in found if held.vehicle.displacement_l > 4]
    groups["No stated mass"] = [shares for held, shares in found if not held.vehicle.mass_kg]
    groups["With absolute load"] = [shares for held, shares in found if (held.rows["by_load_lph"] > 0).any()]
    rows = [(name, len(group), *_errors(np.array(group)[:, :3])) for name, group in groups.items()]
    print_table(("Mass and displacement stated: error, median and 90th percentile", "Vehicles", *WITH_FACTS), rows)

    rows = []
    for name, low, high in (("Up to 2.0 L", 0, 2), ("2.1 to 3.4 L", 2, 3.4), ("3.5 to 4.0 L", 3.4, 4), ("More", 4, 20)):
        engines = [(held.vehicle, shares[3:]) for held, shares in found if held.vehicle.powertrain == "combustion"]
        group = [shares for vehicle, shares in engines if low < vehicle.displacement_l <= high]
        rows.append((name, len(group), *(f"{share:.2f}" for share in np.median(group, axis=0))))
    print_table(("No facts stated: model over truth, median", "Vehicles", *WITHOUT_FACTS), rows)

    measured = [(held.rows["measured_litres"], held.vehicle.displacement_l) for held, _ in found]
    ratios = np.array([[np.nanmedian(litres) / stated] for litres, stated in measured if (litres > 0).any()])
    print(f"Measured displacement is off the stated by {_errors(ratios)[0]}, over {len(ratios)} vehicles.")


def _read(listed: ann_arbor.Listed) -> Car | None:
    vehicle, drives = listed.as_stated(), ann_arbor.spread_over_the_year(ann_arbor.read_vehicle(listed), FLEET_HOURS)
    trips = [signals_of(drive.readings, vehicle) for drive in drives]
    taught = factory.sample_of(listed.id, ((vehicle, values) for values in trips))
    return taught and Car(taught, Sample(listed.id, vehicle, join([_tested(values, vehicle) for values in trips])))


def _tested(values: Columns, vehicle: Vehicle) -> Columns:
    hidden = values | dict.fromkeys(FUEL_SIGNALS, np.full(length(values), np.nan))
    hints = size.step(size.SizeState(), values, without_size(vehicle))[1]
    rows = {name: values[name] for name in MOTION} | {name: hints[name] for name in size.SIGNALS}
    rows["lph"] = or_else(values["sensed_lph"], 0.0)
    rows["by_load_lph"] = fuel.step(fuel.FuelState(), hidden, vehicle)[1]["sensed_lph"]
    known = np.isfinite(values["maf_gs"]) | np.isfinite(values["ecu_fuel_lph"]) | (values["rpm"] == 0)
    kept = known & np.isfinite(values["rpm"] + values["speed_kmh"])
    return {name: column[kept].astype(np.float32) for name, column in rows.items()}


def _shares(held: Sample, models: Models, baseline: Array) -> list[float]:
    """The litres by each of WITH_FACTS and WITHOUT_FACTS, as a share of the true ones."""
    rows, bare, unknown = held.rows, without_size(held.vehicle), np.full(length(held.rows), np.nan)
    motion = {name: rows[name] for name in MOTION}
    by_motion, unmeasured = model_lph(models, motion, held.vehicle), rows | {"measured_litres": unknown}
    rates = [by_motion, road_load_terms(held) @ baseline, or_else(rows["by_load_lph"], by_motion)]
    rates += [
        model_lph(models, seen, bare) for seen in (motion, unmeasured | {size.AIR_HINT: unknown}, unmeasured, rows)
    ]
    return [float(rate.sum() / rows["lph"].sum()) for rate in rates]


def _errors(shares: Array) -> list[str]:
    return [f"{median:.1%}, {ninth:.1%}" for median, ninth in np.percentile(np.abs(shares - 1), (50, 90), axis=0).T]
