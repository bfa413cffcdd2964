"""What a vehicle's units are told to set: the fleet's settings under the vehicle's own, numbered and signed."""

import time
from typing import Any

import msgspec
from msgspec.structs import replace

from edge.core.names import id_key
from edge.core.settings import BLUETOOTH_PORT, USUAL_GPSD, Flat, config_from, nested, numbered_drivers
from edge.core.vehicle import Specs
from edge.protocol.messages import MAX_SETTINGS_NUMBER, Health, Hello, Signed
from edge.protocol.settings import PURPOSE, SettingsOrder
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow
from trainer.archive.keys import keys_of, sign
from trainer.archive.unit_settings import Layer, all_layers, layer_of, save_layer
from trainer.archive.units import forbid_positions, list_units

POSITIONS, DRIVERS, PROFILE = "privacy.positions", "coach.drivers", "sensors.profile"


def order_of(vehicle: VehicleRow, fleet: Layer, own: Layer) -> SettingsOrder:
    """The vehicle's own settings outrank the fleet's, and so do its known facts and an enrolment without positions."""
    known = {f"vehicle.{name}" for name, value in facts_without_settings(vehicle, own).items() if value}
    if own.enrolled_without_positions:
        known.add(POSITIONS)
    settings = {name: value for name, value in fleet.settings.items() if name not in known}
    if "sensors.bluetooth" in own.settings:
        settings["sensors.obd"] = BLUETOOTH_PORT
    profile = own.profile if PROFILE in own.settings else fleet.profile
    return SettingsOrder(vehicle.id, max(fleet.number, own.number), settings | own.settings, profile)


def settings_for(catalogue: Catalogue, vehicle: VehicleRow, hello: Hello | None = None) -> Signed | None:
    """The vehicle's settings, unless the unit has had them. They are signed only now, so always by the key in force."""
    order = order_of(vehicle, layer_of(catalogue, FLEET), layer_of(catalogue, vehicle))
    if not order.number or (hello and not _lacks(catalogue, hello.health, order)):
        return None
    return sign(catalogue, "models", PURPOSE, msgspec.json.encode(order))


def _lacks(catalogue: Catalogue, health: Health, order: SettingsOrder) -> bool:
    """A unit that is about to hear of new keys needs its settings signed by those."""
    report = health.settings
    return report is not None and (report.number < order.number or health.key_list_id != keys_of(catalogue).trust.id)


def next_number(catalogue: Catalogue) -> int:
    """Above all that this trainer has given, and that its units report.

    The clock only lifts it, so that settings given after restoring a backup mostly pass those that were lost.
    """
    reports = [unit.health.settings for unit in list_units(catalogue) if unit.health and not unit.revoked]
    numbers = [one.number for one in (*all_layers(catalogue).values(), *reports) if one]
    return 1 + max(0, *(number for number in (*numbers, int(1000 * time.time())) if number < MAX_SETTINGS_NUMBER // 2))


def facts_without_settings(vehicle: VehicleRow, own: Layer) -> dict[str, Any]:
    """The vehicle's record as enrolments and imports have made it."""
    facts = msgspec.structs.asdict(vehicle.specs)
    return facts | {name: before for name, (given, before) in own.replaced_facts.items() if facts.get(name) == given}


def renew_record(catalogue: Catalogue, vehicle: VehicleRow) -> VehicleRow:
    """Brings the trainer's own record of the vehicle into line with its settings."""
    own = layer_of(catalogue, vehicle)
    settings, facts = order_of(vehicle, layer_of(catalogue, FLEET), own).settings, facts_without_settings(vehicle, own)
    given = nested(settings).get("vehicle", {})
    if (replaced := {name: [value, facts[name]] for name, value in given.items()}) != own.replaced_facts:
        save_layer(catalogue, vehicle, replace(own, replaced_facts=replaced))
    renewed = vehicle._replace(specs=msgspec.convert(facts | given, Specs))
    catalogue.save_vehicle(renewed)
    forbidden = settings[POSITIONS] == "none" if POSITIONS in settings else own.enrolled_without_positions
    forbid_positions(catalogue, vehicle, forbidden)
    return renewed


def note_enrolment(catalogue: Catalogue, vehicle: VehicleRow, stated: Flat) -> VehicleRow:
    """An enrolment is the newest word, so what it states against the settings becomes the vehicle's own.

    It gives the vehicle with the facts for the enrolment itself, which hold when a setting is removed.
    """
    fleet, before = layer_of(catalogue, FLEET), layer_of(catalogue, vehicle)
    facts = msgspec.convert(facts_without_settings(vehicle, before), Specs).updated(
        config_from(nested(stated), "The settings").vehicle
    )
    vehicle, own = vehicle._replace(specs=facts), replace(before, replaced_facts={})
    if POSITIONS in stated:
        own = replace(own, enrolled_without_positions=stated[POSITIONS] == "none")
    given = order_of(vehicle, fleet, own).settings
    # Every card states this one, without being asked to.
    stated = {name: value for name, value in stated.items() if (name, value) != ("sensors.gps", USUAL_GPSD)}
    if against := {name: value for name, value in stated.items() if given.get(name, value) != value}:
        own = replace(own, settings=own.settings | against, profile="" if PROFILE in against else own.profile)
    if order_of(vehicle, fleet, own) != order_of(catalogue.vehicle_by_key(vehicle.key), fleet, before):
        own = replace(own, number=next_number(catalogue))
    save_layer(catalogue, vehicle, own)
    renew_record(catalogue, vehicle)
    return vehicle


def forget_driver(catalogue: Catalogue, driver: str) -> None:
    """Takes the name out of every list. The others keep their numbers, which they type in the cab."""
    for key, layer in all_layers(catalogue).items():
        listed = numbered_drivers(layer.settings.get(DRIVERS, ()))
        if len(kept := {str(n): name for n, name in listed.items() if id_key(name) != id_key(driver)}) < len(listed):
            without = replace(layer, settings=layer.settings | {DRIVERS: kept}, number=next_number(catalogue))
            save_layer(catalogue, catalogue.vehicle_by_key(key) if key else FLEET, without)


def forget_vehicle(catalogue: Catalogue, vehicle: VehicleRow) -> None:
    """Drops its facts and drivers. Its unit must go on reading its sensors and withholding positions."""
    own = layer_of(catalogue, vehicle)
    kept = {name: value for name, value in own.settings.items() if name != DRIVERS and not name.startswith("vehicle.")}
    number = own.number if kept == own.settings else next_number(catalogue)
    save_layer(catalogue, vehicle, replace(own, settings=kept, number=number, replaced_facts={}))
