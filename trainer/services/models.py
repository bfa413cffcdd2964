"""A vehicle's newest models: writing them as a bundle, and asking them about fuel."""

from pathlib import Path
from typing import NamedTuple

from edge.core.vehicle import resolve_vehicle
from edge.inference.runtime import load_models
from edge.signals.gear_table import table_for
from edge.trips.pipeline import dense, fuel_keys
from trainer.archive.catalogue import Catalogue
from trainer.archive.models import learnt_of
from trainer.exporting.parts import runnable, write_folder
from trainer.fuel.what_if import Answer, answers
from trainer.releases.contents import bundle_files, in_service


class WrittenBundle(NamedTuple):
    id: str
    description: str


class Demand(NamedTuple):
    own_model: bool
    """False where the factory's model answered."""
    answers: list[Answer]


def write_bundle(catalogue: Catalogue, *, vehicle_id: str, out: Path, paper_model: str | None = None) -> WrittenBundle:
    """Writes the models to a folder. `paper_model` names a model of the study to use for the fuel rate."""
    with catalogue.transaction(write=False):
        vehicle = catalogue.vehicle(vehicle_id)
    write_folder(out, bundle_files(catalogue, vehicle, paper_model))
    models = load_models(out)
    return WrittenBundle(models.id, models.manifest.description)


def demand(
    catalogue: Catalogue,
    *,
    vehicle_id: str,
    speed_kmh: float,
    gear: int | None = None,
    accel_ms2: float = 0.0,
    slope_deg: float = 0.0,
) -> Demand:
    """What the vehicle would burn when driven like this, and after each change that can be made from it."""
    with catalogue.transaction(write=False):
        row = catalogue.vehicle(vehicle_id)
        own, about, *_ = learnt_of(catalogue, row)
    models, vehicle = runnable(in_service(own)), resolve_vehicle(row.specs, log=about.specs)
    factor = about.calibration.get(fuel_keys(vehicle, models)[-1], 1.0)
    found = answers(
        models, vehicle, table_for(vehicle, dense(about.gear_evidence)), speed_kmh, gear, accel_ms2, slope_deg
    )
    found = [a._replace(lph=round(a.lph * factor, 3), l_per_100km=round(a.l_per_100km * factor, 3)) for a in found]
    return Demand(models.demand.entry.trained_on is not None, found)
