"""The settings that the operator has given for the fleet's units, and for each vehicle's."""

import msgspec

from edge.core.settings import Flat
from edge.store.sqlite import as_json
from trainer.archive.catalogue import Catalogue, VehicleRow


class Layer(msgspec.Struct, frozen=True):
    settings: Flat = {}
    number: int = 0
    """Rises with each change, and is 0 until the first."""
    profile: str = ""
    """The content of the file that `sensors.profile` names, if it travels with the settings."""
    enrolled_without_positions: bool = False
    replaced_facts: Flat = {}
    """For each fact that settings have put in the vehicle's record: that value, and the one before."""


def layer_of(catalogue: Catalogue, owner: VehicleRow) -> Layer:
    """A vehicle's own settings, or those of `FLEET`."""
    row = catalogue.db.execute("SELECT layer FROM unit_settings WHERE vehicle = ?", [owner.key]).fetchone()
    return msgspec.json.decode(row[0], type=Layer) if row else Layer()


def all_layers(catalogue: Catalogue) -> dict[int, Layer]:
    rows = catalogue.db.execute("SELECT vehicle, layer FROM unit_settings")
    return {key: msgspec.json.decode(layer, type=Layer) for key, layer in rows}


def save_layer(catalogue: Catalogue, owner: VehicleRow, layer: Layer) -> None:
    catalogue.db.execute("REPLACE INTO unit_settings (vehicle, layer) VALUES (?, ?)", [owner.key, as_json(layer)])
