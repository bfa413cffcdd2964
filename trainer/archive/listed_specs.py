"""What the imported list of vehicles says of each one's engine and mass. Logs and stated facts outrank it."""

from collections import defaultdict
from contextlib import suppress

import msgspec

from edge.core.vehicle import Specs
from edge.store.sqlite import as_json
from trainer.archive.catalogue import Catalogue

_FIELD_OF_FACT = {"mass_kg": "mass_kg", "displacement_l": "displacement_l", "powertrain": "powertrain"}
_FIELD_OF_FACT |= {"fuel_type": "fuel"}


def renew(catalogue: Catalogue) -> None:
    """Call it after the list has changed. A vehicle whose facts change waits to be graded again."""
    listed: dict[int, Specs] = defaultdict(Specs)
    query = f"SELECT vehicle, name, coalesce(text, number) FROM facts WHERE name IN {tuple(_FIELD_OF_FACT)}"
    for key, name, value in catalogue.db.execute(query):
        # A trailer's or an excavator's figures are outside what Specs allows.
        with suppress(msgspec.ValidationError):
            listed[key] = listed[key].updated(msgspec.convert({_FIELD_OF_FACT[name]: value}, Specs))
    for vehicle in catalogue.vehicles():
        if vehicle.listed != listed[vehicle.key]:
            query = "UPDATE vehicles SET listed = ? WHERE key = ?"
            catalogue.db.execute(query, [as_json(listed[vehicle.key]), vehicle.key])
            catalogue.drop_summaries(vehicle)
