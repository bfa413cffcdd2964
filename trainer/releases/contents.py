"""A vehicle's bundle: its own models where it has them, and the factory's for the rest."""

from msgspec.structs import replace

from edge.core.errors import Run, SoftpedalError
from edge.inference.bundle import FUEL_RATE_PREFIX
from edge.roads.layers import SUFFIX
from trainer.archive import data_files
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow
from trainer.archive.models import learnt_of
from trainer.exporting.parts import Files, Parts, factory_parts, files_of, without_rates

PAPER_PREFIX = "paper_"


def in_service(own: Parts) -> Parts:
    ours = {name: part for name, part in own.items() if not name.startswith(PAPER_PREFIX)}
    return ours | {name: part for name, part in factory_parts().items() if name not in ours}


def bundle_files(
    catalogue: Catalogue, vehicle: VehicleRow, paper_model: str | None = None, layers: bool = True
) -> Files:
    with catalogue.transaction(write=False):
        own, about, *_ = learnt_of(catalogue, vehicle)
        shared = learnt_of(catalogue, FLEET).parts
        data = data_files.contents(catalogue, vehicle, but_for_suffix=None if layers else SUFFIX)
    parts, description = in_service(own) | shared, "The vehicle's own models"
    if not any(name.startswith("fuel") for name in own):
        description = "Factory fuel models, with what is known of the vehicle"
    if paper_model:
        if PAPER_PREFIX + paper_model not in own:
            raise SoftpedalError(f"{vehicle.id} has no study yet.", Run("trainer", "train --study", "make one"))
        parts = {f"{FUEL_RATE_PREFIX}_{paper_model}": own[PAPER_PREFIX + paper_model]} | without_rates(parts)
        description = f"The fuel paper's {paper_model} model"
    return files_of(parts, replace(about, vehicle=vehicle.id, description=description), data)
