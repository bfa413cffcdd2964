"""Each vehicle's models, and the units that run them."""

import msgspec

from trainer.archive.models import last_training
from trainer.console.api.routing import LIMIT, Limit, Offset, Open, Page, Routes, Search, iso, page_of, paged
from trainer.console.view import View
from trainer.services import rollout
from trainer.services.diagnosis import Condition
from trainer.services.rollout import Bundle, FuelModel, Rollout, UnitState
from trainer.services.software_status import SoftwareVersion, UnitSoftware, software_status

routes = Routes("Models and software")


class Release(msgspec.Struct):
    """Number 0 is the factory's bundle."""

    number: int
    fuel_model: FuelModel | None


class UnitRelease(msgspec.Struct):
    """`runs` is what the unit last reported, and null if it never has."""

    id: str
    condition: Condition
    state: UnitState
    runs: Release | None


class Training(msgspec.Struct):
    """The fuel model's errors on held-out trips."""

    time: str | None
    candidate_error_l_per_100km: float | None
    earlier_error_l_per_100km: float | None


class VehicleModels(msgspec.Struct):
    """`unpublished` names the parts that publishing would change, and `rolled_back` those that it would leave."""

    vehicle_key: int
    vehicle: str
    trained_fuel_model: FuelModel
    training: Training | None
    unpublished: list[str]
    rolled_back: list[str]
    published: Release | None
    units: list[UnitRelease]


@routes.get("/models")
def models(view: Open, q: Search = "", limit: Limit = LIMIT, offset: Offset = 0) -> Page[VehicleModels]:
    """For each vehicle, what is trained, what is published, and what its units run."""
    vehicles = rollout.list_vehicles(view.catalogue, search=q).vehicles
    shown = rollout.rollouts(view.catalogue, vehicles=vehicles[offset : offset + limit])
    return page_of([_models_of(view, one) for one in shown], len(vehicles), offset)


@routes.get("/software")
def software_versions(view: Open, limit: Limit = LIMIT, offset: Offset = 0) -> Page[SoftwareVersion]:
    """The stored versions of the units' software, the newest first, and how far each is rolled out."""
    return paged(software_status(view.catalogue).versions, limit, offset)


@routes.get("/software/units")
def software_of_units(view: Open, q: Search = "", limit: Limit = LIMIT, offset: Offset = 0) -> Page[UnitSoftware]:
    """What each unit runs and is to take. Those that need attention come first."""
    return paged(software_status(view.catalogue, search=q).units, limit, offset)


def _models_of(view: View, one: Rollout) -> VehicleModels:
    training = None
    with view.reading():
        report = last_training(view.catalogue, one.vehicle, "fuel.rate")
    if report:
        errors = (report["fuel"]["rate"][side]["mae_l_per_100km"] for side in ("candidate", "in_service"))
        training = Training(iso(report["time"]), *errors)
    return VehicleModels(
        vehicle_key=one.vehicle.key,
        vehicle=one.vehicle.id,
        trained_fuel_model=one.trained,
        training=training,
        unpublished=one.waiting.changes,
        rolled_back=list(one.waiting.held),
        published=_release(one.published),
        units=[
            UnitRelease(own.unit.id, view.condition_of(own.unit.id), own.state, _release(own.runs)) for own in one.units
        ],
    )


def _release(bundle: Bundle | None) -> Release | None:
    return Release(*bundle) if bundle else None
