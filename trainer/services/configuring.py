"""Giving the fleet's or a vehicle's units their settings, and seeing what each has made of them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from edge.core.errors import Choose, ConfigError
from edge.core.settings import (
    SETTING_NAMES,
    Flat,
    Positions,
    config_from,
    flat,
    nested,
    read_settings,
    sensor_address,
    strictest,
)
from edge.protocol.messages import SettingsReport
from edge.protocol.settings import MAX_PROFILE_BYTES
from edge.sensors.profile import essence_of
from edge.store.enrolment_file import check_addresses
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow
from trainer.archive.unit_settings import Layer, all_layers, layer_of, save_layer
from trainer.archive.units import Unit, list_units
from trainer.hub.settings_orders import POSITIONS, PROFILE, next_number, order_of, renew_record
from trainer.services.previews import GO_AHEAD, Consent, carry_out

Stage = Literal["unset", "too old", "awaits sync", "refused", "newer", "overridden", "taken"]
# Right for every vehicle only in a fleet of one model.
_OF_ONE_MODEL = ("vehicle.mass_kg", "vehicle.displacement_l", PROFILE, "sensors.profile_year")


class Wish(NamedTuple):
    settings: Flat = {}  # noqa: RUF012 - never changed
    remove: Collection[str] = ()
    profile: str = ""
    """The content of the file that `sensors.profile` names."""


class Change(NamedTuple):
    name: str
    old: Any
    new: Any
    """None where it is not set."""


class Configured(NamedTuple):
    vehicle_id: str | None
    """None for the fleet."""
    changes: list[Change]
    units: int
    too_old: list[str]
    """The vehicles with a unit that takes no settings."""
    kept_by_vehicle: dict[str, list[str]]
    """For each changed setting of the fleet, the vehicles that keep their own."""
    kept_by_unit: dict[str, list[str]]
    """And those where a unit's own file or command line overrides it."""
    share_more: list[str]
    """The vehicles that will upload more positions."""
    profile_is_on_unit: bool
    only_vehicles_own: list[str]
    """The settings of a fleet of one that were stored as that vehicle's."""


class SettingsState(NamedTuple):
    stage: Stage
    report: SettingsReport


class Setting(NamedTuple):
    name: str
    value: Any
    source: Literal["fleet", "vehicle"]


class UnitSettings(NamedTuple):
    vehicle_id: str
    unit_id: str
    state: SettingsState


class Overview(NamedTuple):
    vehicle_id: str | None
    given: list[Setting]
    own: Flat
    """Those that are set here: the vehicle's, or on the fleet's overview the fleet's."""
    inherited: Flat
    """The fleet's that hold for the vehicle where it sets none."""
    with_own: dict[str, list[str]]
    """The vehicles that have settings of their own, and the names of those."""
    units: list[UnitSettings]


def wish_in(file: Path) -> Wish:
    """A profile that lies on this computer goes along. Any other must be a full path on the unit."""
    if not (settings := flat(read_settings(file))):
        raise ConfigError(f"{file} has no settings.", Choose("remove", ("NAME",), "take one back"))
    if (named := sensor_address(settings.get(PROFILE))) is None:
        return Wish(settings)
    if named.startswith("/") and not (file.parent / named).exists():
        return Wish(settings)
    return Wish(settings | {PROFILE: Path(named).name}, profile=essence_of(file.parent / named))


def configure(
    catalogue: Catalogue, *, wish: Wish, vehicle_id: str | None = None, alike: bool = False, consent: Consent = GO_AHEAD
) -> Configured:
    """Changes the named settings and keeps all others. `alike` vouches that all vehicles are of one model."""
    wish = _checked(wish)

    def change() -> Configured:
        owner = FLEET if vehicle_id is None else catalogue.vehicle(vehicle_id)
        vehicles = catalogue.vehicles_with_units() if owner == FLEET else [owner]
        personal = _for_one_vehicle(wish.settings, alike) if owner == FLEET else {}
        if personal and len(vehicles) != 1:
            raise _not_for_a_fleet(personal)
        before, number = all_layers(catalogue), next_number(catalogue)
        shared = wish._replace(settings={name: one for name, one in wish.settings.items() if name not in personal})
        changes = _store(catalogue, owner, shared, number)
        if personal:
            changes += _store(catalogue, vehicles[0], Wish(personal, (), wish.profile), number)
        after = all_layers(catalogue)
        # A vehicle whose unit has been revoked may still have the fleet's settings in its record.
        known = [row for row in catalogue.vehicles() if row.key in after] if owner == FLEET else []
        for vehicle in {*vehicles, *known}:
            renew_record(catalogue, vehicle)
        result = _effects(catalogue, owner, vehicles, changes, before, after)
        on_unit = bool(sensor_address(wish.settings.get(PROFILE)) and not wish.profile)
        return result._replace(profile_is_on_unit=on_unit, only_vehicles_own=list(personal))

    return carry_out(catalogue, consent, change)


def _checked(wish: Wish) -> Wish:
    """With each value in its proper type, as a file may have a number in quotes and a form has only text."""
    if unknown := [name for name in wish.remove if name not in SETTING_NAMES]:
        raise ConfigError(f"There is no setting {unknown[0]!r}. Name one with its section, such as coach.silent.")
    if both := set(wish.remove) & set(wish.settings):
        raise ConfigError(f"{min(both)} is both set and removed. Do one or the other.")
    if len(wish.profile.encode()) > MAX_PROFILE_BYTES:
        raise ConfigError(f"The profile's useful part is over {MAX_PROFILE_BYTES // 1000} kB. Copy it to the unit.")
    config = config_from(nested(wish.settings), "The settings")
    check_addresses(config.sensors)
    typed = flat(msgspec.json.decode(msgspec.json.encode(config)))
    return wish._replace(settings={name: typed[name] for name in wish.settings})


def _for_one_vehicle(settings: Flat, alike: bool) -> Flat:
    def is_personal(name: str, value: Any) -> bool:
        return _names_one_device(name, value) or (name in _OF_ONE_MODEL and value != "off" and not alike)

    return {name: value for name, value in settings.items() if is_personal(name, value)}


def _names_one_device(name: str, value: Any) -> bool:
    return name == "sensors.bluetooth" or (name == "sensors.obd" and value.startswith(("ble:", "/dev/serial/by-id/")))


def _not_for_a_fleet(personal: Flat) -> ConfigError:
    remedies = [Choose("vehicle", purpose="set it for one")]
    if not any(_names_one_device(*one) for one in personal.items()):
        remedies.append(Choose("alike", purpose="set it for a fleet of one model"))
    return ConfigError(f"Nothing was changed, as every vehicle would get the same {' and '.join(personal)}.", *remedies)


def _store(catalogue: Catalogue, owner: VehicleRow, wish: Wish, number: int) -> list[Change]:
    """The number rises even with no change, so that a unit which is ahead of a restored trainer takes these."""
    old = layer_of(catalogue, owner)
    if missing := [name for name in wish.remove if name not in old.settings]:
        raise ConfigError(f"{missing[0]} is not set for {owner.id or 'the fleet'}, so it cannot be removed there.")
    settings = {name: value for name, value in (old.settings | wish.settings).items() if name not in wish.remove}
    profile = wish.profile if PROFILE in wish.settings else old.profile if PROFILE in settings else ""
    save_layer(catalogue, owner, replace(old, settings=settings, number=number, profile=profile))
    changes = [Change(name, old.settings.get(name), settings.get(name)) for name in SETTING_NAMES]
    return [one for one in changes if one.old != one.new or (one.name == PROFILE and profile != old.profile)]


def _effects(
    catalogue: Catalogue,
    owner: VehicleRow,
    vehicles: list[VehicleRow],
    changes: list[Change],
    before: dict[int, Layer],
    after: dict[int, Layer],
) -> Configured:
    units: dict[int, list[Unit]] = {}
    for unit in list_units(catalogue):
        if not unit.revoked:
            units.setdefault(unit.vehicle, []).append(unit)
    count = sum(len(units.get(vehicle.key, ())) for vehicle in vehicles)
    result = Configured(owner.id or None, changes, count, [], {}, {}, [], False, [])
    for vehicle in vehicles:
        healths = [unit.health for unit in units.get(vehicle.key, ()) if unit.health]
        reports = [health.settings for health in healths if health.settings]
        if len(reports) < len(healths):
            result.too_old.append(vehicle.id)
        given = _given(vehicle, after)
        for name, _, new in changes:
            if new is not None and given.get(name) != new:
                result.kept_by_vehicle.setdefault(name, []).append(vehicle.id)
            elif any(one.in_force.get(name, ("", ""))[1] in ("local", "option") for one in reports):
                result.kept_by_unit.setdefault(name, []).append(vehicle.id)
        now = _positions(vehicle, after)
        had_it = reports and all(one.in_force.get(POSITIONS, ("",))[0] == now for one in reports)
        if strictest(_positions(vehicle, before), now) != now and not had_it:
            result.share_more.append(vehicle.id)
    return result


def _given(vehicle: VehicleRow, layers: dict[int, Layer]) -> Flat:
    return order_of(vehicle, layers.get(FLEET.key, Layer()), layers.get(vehicle.key, Layer())).settings


def _positions(vehicle: VehicleRow, layers: dict[int, Layer]) -> Positions:
    enrolled = "none" if layers.get(vehicle.key, Layer()).enrolled_without_positions else "trimmed"
    positions: Positions = _given(vehicle, layers).get(POSITIONS, enrolled)
    return positions


def overview(catalogue: Catalogue, *, vehicle_id: str | None = None) -> Overview:
    with catalogue.transaction(write=False):
        vehicle = None if vehicle_id is None else catalogue.vehicle(vehicle_id)
        layers, names, units = all_layers(catalogue), catalogue.vehicle_ids(), list_units(catalogue, vehicle)
    fleet = layers.get(FLEET.key, Layer()).settings
    own = layers.get(vehicle.key, Layer()).settings if vehicle else {}
    given = _given(vehicle, layers) if vehicle else fleet
    return Overview(
        vehicle.id if vehicle else None,
        [
            Setting(name, given[name], "fleet" if name not in own and fleet.get(name) == given[name] else "vehicle")
            for name in SETTING_NAMES
            if name in given
        ],
        own if vehicle else fleet,
        _given(vehicle, layers | {vehicle.key: replace(layers.get(vehicle.key, Layer()), settings={})})
        if vehicle
        else {},
        {
            name: list(layers[key].settings)
            for key, name in names.items()
            if not vehicle and key in layers and layers[key].settings
        },
        sorted(UnitSettings(names[one.vehicle], one.id, state_of(one, layers)) for one in units if not one.revoked),
    )


def settings_states(catalogue: Catalogue, units: Collection[Unit]) -> dict[str, SettingsState]:
    """By the units' ids. Call it inside a transaction."""
    layers = all_layers(catalogue)
    return {unit.id: state_of(unit, layers) for unit in units}


def state_of(unit: Unit, layers: dict[int, Layer]) -> SettingsState:
    number = max(layers.get(key, Layer()).number for key in (FLEET.key, unit.vehicle))
    report = (unit.health and unit.health.settings) or SettingsReport()
    has_some = report.number or any(layer == "trainer" for _, layer in report.in_force.values())
    stages: dict[Stage, object] = {
        "unset": unit.revoked or not (number or has_some),
        "too old": unit.health and unit.health.settings is None,
        "refused": report.distrusted or (report.problem and report.number >= number),
        "awaits sync": report.number < number,
        "newer": report.number > number or not number,
        "overridden": report.overridden,
        "taken": True,
    }
    return SettingsState(next(stage for stage, applies in stages.items() if applies), report)
