"""The unit's enrolment in its data folder, and the settings that are in force with it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from edge.core.errors import ConfigError
from edge.core.files import read_at_most
from edge.core.settings import Config, config_from, read_settings
from edge.protocol.enrolment import Enrolment

FILE_NAME = "enrolment.json"
MAX_BYTES = 100_000


def read_enrolment(path: Path) -> Enrolment:
    try:
        if len(data := read_at_most(path, MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
        return msgspec.json.decode(data.decode(json.detect_encoding(data)), type=Enrolment)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is no enrolment ({error}). Write one with `softpedal-trainer enrol`.") from error


def enrolment_of(data: Path) -> Enrolment | None:
    return read_enrolment(data / FILE_NAME) if (data / FILE_NAME).exists() else None


def default_data_dir() -> Path:
    return platformdirs.user_data_path("softpedal", appauthor=False)


def load_config(path: Path | None, data: Path | None = None) -> Config:
    """The named file, else the user's or the machine's `config.toml`, over the enrolment's settings."""
    if path is None:
        usual = (platformdirs.user_config_path("softpedal", appauthor=False), Path("/etc/softpedal"))
        path = next((file for folder in usual if (file := folder / "config.toml").is_file()), None)
    table: dict[str, Any] = {}
    # A spoilt enrolment must not stop the coaching, or its own replacement. `sync` and `doctor` report it.
    with suppress(ConfigError):
        table = enrolment.settings if data and (enrolment := enrolment_of(data)) else {}
    for section, keys in (read_settings(path) if path else {}).items():
        table[section] = table.get(section, {}) | keys
    return config_from(table, path or data)


# The running agent's word on the adapter, which nothing else can ask meanwhile; and the last sync's.
SENSORS_NOTE, TRAINER_NOTE = "sensors.json", "trainer.json"
