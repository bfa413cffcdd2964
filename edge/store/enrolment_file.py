"""The unit's enrolment in its data folder, and the settings that are in force with it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import platformdirs

from edge.core.errors import ConfigError, Run
from edge.core.files import read_at_most
from edge.core.settings import (
    Config,
    Flat,
    SensorSettings,
    check_adapter_address,
    config_from,
    flat,
    nested,
    read_settings,
    sensor_address,
)
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import as_text
from edge.store.given_settings import Tried, given_to, tried_in
from edge.store.setting_layers import Layers, with_profile_in

FILE_NAME = "enrolment.json"
# The running agent's checks of the adapter, which nothing else can open meanwhile, and the last sync's result.
SENSORS_NOTE, TRAINER_NOTE = "sensors.json", "trainer.json"
MAX_BYTES = 500_000


class EnrolledSettings(NamedTuple):
    known: dict[str, dict[str, Any]]
    """By section."""
    ignored: list[str]
    """The names of the others, such as `coach.volume`."""


def read_enrolment(path: Path) -> Enrolment:
    try:
        if len(data := read_at_most(path, MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
        return msgspec.json.decode(data.decode(json.detect_encoding(data)), type=Enrolment)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is no enrolment ({error}).", Run("trainer", "enrol", "write one")) from error


def enrolment_of(data: Path) -> Enrolment | None:
    return read_enrolment(data / FILE_NAME) if (data / FILE_NAME).exists() else None


def settings_in(enrolment: Enrolment | None) -> EnrolledSettings:
    return usable(enrolment.settings if enrolment else {})


def usable(settings: dict[str, Any]) -> EnrolledSettings:
    """Sorts a trainer's settings into those that this version can use, and those that it ignores."""
    known: dict[str, dict[str, Any]] = {}
    ignored = []
    for section, keys in settings.items():
        if section not in Config.__struct_fields__ or not isinstance(keys, dict):
            ignored.append(section)
            continue
        for key, value in keys.items():
            if _is_usable(section, with_key := known.get(section, {}) | {key: value}):
                known[section] = with_key
            else:
                ignored.append(f"{section}.{key}")
    if {"privacy", "privacy.positions"} & set(ignored):
        # The operator may have asked for more privacy than the default gives.
        known["privacy"] = {"positions": "none"}
    return EnrolledSettings(known, [as_text(name) for name in ignored])


def _is_usable(section: str, keys: dict[str, Any]) -> bool:
    try:
        check_addresses(config_from({section: keys}, FILE_NAME).sensors)
    except ConfigError:
        return False
    return True


def check_addresses(sensors: SensorSettings) -> None:
    if port := sensor_address(sensors.obd):
        check_adapter_address(port)
    if address := sensor_address(sensors.gps):
        from edge.sensors.gps import parse_address

        parse_address(address)


def default_data_dir() -> Path:
    return platformdirs.user_data_path("softpedal", appauthor=False)


def usual_files() -> list[Path]:
    """The user's `config.toml`, and the machine's."""
    folders = (platformdirs.user_config_path("softpedal", appauthor=False), Path("/etc/softpedal"))
    return [folder / "config.toml" for folder in folders]


def local_file(named: Path | None) -> Path | None:
    return named or next(filter(Path.is_file, usual_files()), None)


def load_layers(named: Path | None, data: Path | None, options: Flat | None = None) -> Layers:
    # A service has no working folder of the user's, so a profile's path starts at the settings file.
    local = with_profile_in(path.parent, flat(read_settings(path))) if (path := local_file(named)) else {}
    if data is None:
        return Layers({}, {}, local, options or {}, Tried())
    enrolled: Flat = {}
    # A spoilt enrolment must not stop the coaching, or its own replacement. `sync` and `doctor` report it.
    with suppress(ConfigError):
        enrolled = flat(settings_in(enrolment_of(data)).known)
    return Layers(enrolled, given_layer(data, given_to(data).settings), local, options or {}, tried_in(data))


def given_layer(data: Path, settings: Flat) -> Flat:
    """Checks them again, as the unit may have gone back to software that knows fewer settings."""
    return with_profile_in(data, flat(usable(nested(settings)).known))


def load_config(named: Path | None, data: Path | None = None) -> Config:
    return load_layers(named, data).config()
