"""Taking the trainer's settings, or refusing them, and saying what is in force."""

import hashlib
import secrets
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from edge.core.errors import ConfigError, SoftpedalError
from edge.core.files import write_whole
from edge.core.settings import SETTING_NAMES, Flat, flat, nested, sensor_address, setting_as_text, strictest
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import SettingsReport, Signed, as_text
from edge.protocol.settings import SettingsOrder, authentic_settings
from edge.sensors.profile import load_profile
from edge.store.enrolment_file import given_layer, load_layers, settings_in, usable
from edge.store.given_settings import PROFILE_PREFIX, TRIED_FILE, Given, given_to, keep, tried_in
from edge.store.positions_told import limit_trips, tell_driver, untold_limit
from edge.store.setting_layers import SENSOR_KEYS, Layers, of_sensor
from edge.store.store import Store
from edge.store.trust_file import trust_of

_POSITIONS, _DRIVERS = "privacy.positions", "coach.drivers"
_SENSOR_NAMES = {"obd": "adapter", "gps": "GPS"}


def take_settings(
    data: Path, store: Store, enrolment: Enrolment, named: Path | None, signed: Signed | None, by_stick: bool = False
) -> bool:
    """Takes newer settings, or tries the refused ones again. True if any changed. `named` is the unit's own file."""
    before, layers = given_to(data), load_layers(named, data)
    given, order = _newest(data, enrolment, replace(before, distrust=""), signed)
    if not (signed or given.signed or by_stick):
        # The trainer has none, so nothing needs to stand in for a spoilt file. A stick may be out of date.
        given = replace(given, settings={})
    _put_in_force(data, store, layers, _adopted(data, layers, given, order) if order else given)
    return given_to(data).settings != before.settings


def take_enrolments(data: Path, store: Store, enrolment: Enrolment, named: Path | None, afresh: bool) -> None:
    """Takes the settings that come with an enrolment, before that is stored. `afresh` forgets the earlier ones."""
    given, before = given_to(data), load_layers(named, data)
    if afresh:
        given = Given(positions=given.positions, told_of=given.told_of, loosening=given.loosening)
    layers = _with(before._replace(enrolment=flat(settings_in(enrolment).known)), data, given.settings)
    if any(of_sensor(layers.enrolment, one) != of_sensor(before.enrolment, one) for one in SENSOR_KEYS):
        (data / TRIED_FILE).unlink(missing_ok=True)
    given = replace(given, positions=given.positions or layers.config().privacy.positions)
    given, order = _newest(data, enrolment, given, Signed(*signed) if (signed := enrolment.signed_settings) else None)
    _put_in_force(data, store, layers, _adopted(data, layers, given, order) if order else given)


def follow_positions(data: Path, store: Store, named: Path | None) -> None:
    """Notices a loosening that no sync brought, as when the unit's own file no longer hides the trainer's setting."""
    _put_in_force(data, store, load_layers(named, data), given_to(data))


def _put_in_force(data: Path, store: Store, layers: Layers, given: Given) -> None:
    now, untold = _with(layers, data, given.settings).config().privacy.positions, untold_limit(data, given)
    was = given.positions or layers.config().privacy.positions
    # Trips are limited before the settings are kept, so that no power cut leaves them open to a looser one.
    if _POSITIONS in layers.local:
        # Whoever edits that file is in the cab, which may have no screen to tell anyone on.
        with store.transaction():
            limit_trips(store, untold or "full", live_only=True)
        given = replace(given, told_of=None)
    elif strictest(was, now) != now:
        with store.transaction():
            limit_trips(store, was)
        given = replace(given, told_of=strictest(was, untold), loosening=secrets.token_hex(6))
    try:
        keep(data, replace(given, positions=now))
    except OSError:
        # A full card must still upload, and no more than it was just told to. The next sync brings the settings again.
        with store.transaction():
            limit_trips(store, now)
    tell_driver(data, given_to(data), now)


def _newest(
    data: Path, enrolment: Enrolment, given: Given, signed: Signed | None
) -> tuple[Given, SettingsOrder | None]:
    """The settings to try, if there are any."""
    held = _held_order(data, enrolment, given)
    try:
        order = authentic_settings(signed, trust_of(data, enrolment), enrolment.vehicle) if signed else None
    except SoftpedalError as error:
        given, order = replace(given, distrust=error.message), None
    # A stick may be older than the last sync, which is no fault.
    if order and order.number > (held.number if held else 0):
        return replace(given, number=order.number, signed=signed), order
    return given, held if given.refusal else None


def _held_order(data: Path, enrolment: Enrolment, given: Given) -> SettingsOrder | None:
    """None once its key has been replaced. Its number then bars nothing, as a thief of that key may have chosen it."""
    with suppress(SoftpedalError):
        if given.signed:
            return authentic_settings(given.signed, trust_of(data, enrolment), enrolment.vehicle)
    return None


def _adopted(data: Path, layers: Layers, given: Given, order: SettingsOrder) -> Given:
    known, unknown = usable(nested(order.settings))
    settings = flat(known)
    try:
        if unknown:
            raise ConfigError(f"this version cannot use {', '.join(unknown)}")
        if order.profile:
            settings["sensors.profile"] = name = (
                f"{PROFILE_PREFIX}{hashlib.sha256(order.profile.encode()).hexdigest()[:12]}.json"
            )
            with suppress(OSError):
                write_whole(data / name, order.profile.encode())
        _check_sensors(layers, _with(layers, data, settings))
    except ConfigError as error:
        kept = _despite_refusal(layers, given.settings, settings, unknown)
        return replace(given, settings=kept, refusal=error.message.rstrip("."))
    return replace(given, settings=settings, refusal="")


def _despite_refusal(layers: Layers, old: Flat, new: Flat, unknown: list[str]) -> Flat:
    """The old settings, with any wish for more privacy met, and without what an erasure has taken out of the new."""
    asked, had = new.get(_POSITIONS), (layers.enrolment | layers.trainer).get(_POSITIONS, "trimmed")
    tighter = {_POSITIONS: asked} if strictest(had, asked) != had else {}
    # A fact that this version cannot read has not been erased. Of such a list of drivers, nobody can tell.
    erasable = [name for name in SETTING_NAMES if name.startswith("vehicle.") and name not in unknown] + [_DRIVERS]
    kept = {name: value for name, value in old.items() if name not in erasable}
    return kept | {name: new[name] for name in erasable if name in new} | tighter


def carried_over(data: Path) -> Flat:
    """The trainer's settings for the sensors, which stay plugged in when the unit is enrolled for another vehicle."""
    layers = Layers({}, given_layer(data, given_to(data).settings), {}, {}, tried_in(data))
    return {name: value for name, (value, _) in layers.in_force().items() if name in chain(*SENSOR_KEYS.values())}


def _with(layers: Layers, data: Path, settings: Flat) -> Layers:
    return layers._replace(trainer=given_layer(data, settings))


def _check_sensors(old: Layers, new: Layers) -> None:
    before, after = old.config().sensors, new.config().sensors
    if any(map(sensor_address, (before.obd, before.gps))) and not any(map(sensor_address, (after.obd, after.gps))):
        raise ConfigError("they leave this unit with neither an adapter nor GPS")
    if (profile := sensor_address(after.profile)) and "sensors.profile" not in new.local:
        load_profile(Path(profile), after.profile_year)


def layers_in_use(data: Path, named: Path | None) -> Layers:
    """With the options that the coach was last started with."""
    return load_layers(named, data, tried_in(data).options)


def report_on_settings(data: Path, enrolment: Enrolment, layers: Layers) -> SettingsReport:
    given = given_to(data)
    held, positions = _held_order(data, enrolment, given), layers.config().privacy.positions
    in_force, limit = layers.in_force(), strictest(positions, untold_limit(data, given))
    on_trial = [sensor for sensor in SENSOR_KEYS if layers.fallback(sensor) is not None]
    failed = [sensor for sensor in on_trial if layers.tried.failed.get(sensor) == layers.wanted(sensor)]
    problems = [given.distrust, given.refusal, *(_failure(sensor, layers) for sensor in failed)]
    return SettingsReport(
        number=held.number if held else 0,
        problem=as_text("; ".join(filter(None, problems))),
        distrusted=bool(given.distrust),
        in_force={name: (as_text(setting_as_text(name, value)), layer) for name, (value, layer) in in_force.items()},
        overridden=[
            name
            for name, value in layers.trainer.items()
            if name in layers.local | layers.options and in_force[name][0] != value
        ],
        untried=[_SENSOR_NAMES[sensor] for sensor in on_trial if sensor not in failed],
        untold_limit=limit if limit != positions else "",
    )


def _failure(sensor: str, layers: Layers) -> str:
    wanted = layers.wanted(sensor)
    address = wanted.get("sensors.bluetooth") if "rfcomm" in wanted.get("sensors.obd", "") else None
    where = address or wanted[SENSOR_KEYS[sensor][0]]
    name = _SENSOR_NAMES[sensor]
    return f"the {name} did not answer with the new settings ({where}), and did with the old; only the {name} went back"
