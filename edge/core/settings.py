"""The TOML settings file."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from edge.core.errors import ConfigError
from edge.core.files import decoded, read_at_most
from edge.core.measures import UnitsName, counted
from edge.core.names import id_key
from edge.core.vehicle import MAINS_CO2_KG_PER_KWH, FuelType, Gearbox, PowertrainType, Specs

NightMode = Literal["auto", "on", "off"]
DateOrder = Literal["dmy", "mdy"]
Positions = Literal["trimmed", "full", "none"]
Currency = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f]{0,8}\Z")]
FuelPrice = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
ElectricityPrice = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
ElectricityCo2 = Annotated[float, msgspec.Meta(ge=0, le=2)]
AddressOrPath = Annotated[str, msgspec.Meta(max_length=1000)]
MAX_NAME = 24
MAX_DRIVERS, MAX_DRIVER_NUMBER = 1000, 999_999
DriverNumber = Annotated[int, msgspec.Meta(ge=1, le=MAX_DRIVER_NUMBER)]
MAX_BYTES = 100_000
# A dotted key takes memory by the square of its length.
MAX_DOTS = 2000
BLUETOOTH_PORT = "/dev/rfcomm0"
USUAL_GPSD = "127.0.0.1:2947"
T = TypeVar("T")
Flat = dict[str, Any]
"""Settings by their full names, such as `coach.silent`."""


class SensorSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    obd: AddressOrPath | None = None
    baud: Annotated[int, msgspec.Meta(ge=1200, le=2_000_000)] | None = None
    gps: AddressOrPath | None = None
    bluetooth: Annotated[str, msgspec.Meta(pattern=r"^[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}\Z")] | None = None
    bluetooth_pin: Annotated[str, msgspec.Meta(pattern=r"^[0-9A-Za-z]{1,16}\Z")] = "1234"
    profile: AddressOrPath | None = None
    profile_year: Annotated[int, msgspec.Meta(ge=1996, le=2100)] | None = None
    ask_when_parked: bool = False


class PrivacySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    positions: Positions = "trimmed"


class DisplaySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    units: UnitsName = "l/100km"
    night: NightMode = "auto"


def driver_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not name or not name.isprintable() or len(name) > MAX_NAME:
        raise ValueError(f"A driver's name must be printable text of 1 to {MAX_NAME} characters")
    return name


class CoachSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    drivers: tuple[str, ...] | dict[DriverNumber, str] = ()
    """Numbered by their place in a list, or by the keys of a table."""
    shift_hours: Annotated[float, msgspec.Meta(ge=1, le=24)] = 8
    shift_break_minutes: Annotated[float, msgspec.Meta(ge=1, le=1440)] = 120
    speech: bool = False
    chime: bool = False
    silent: bool = False
    fuel_price: FuelPrice | None = None
    currency: Currency = ""
    electricity_price: ElectricityPrice | None = None
    electricity_co2_kg: ElectricityCo2 = MAINS_CO2_KG_PER_KWH

    def __post_init__(self) -> None:
        if len(self.drivers) > MAX_DRIVERS:
            raise ValueError(f"There are more than {MAX_DRIVERS:,} drivers")
        if len(set(map(id_key, self.numbered_drivers().values()))) < len(self.drivers):
            raise ValueError("Two drivers have the same name")

    def numbered_drivers(self) -> dict[int, str]:
        numbered = sorted(self.drivers.items()) if isinstance(self.drivers, dict) else enumerate(self.drivers, 1)
        return {number: driver_name(name) for number, name in numbered}


class LogSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    timezone: str | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        try:
            self.zone()
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError(f"Unknown time zone {self.timezone!r}; use a name like Europe/Berlin") from error

    def zone(self) -> ZoneInfo | None:
        """The zone of times that name none. None is this computer's."""
        return ZoneInfo(self.timezone) if self.timezone else None


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    vehicle: Specs = Specs()
    sensors: SensorSettings = SensorSettings()
    display: DisplaySettings = DisplaySettings()
    coach: CoachSettings = CoachSettings()
    privacy: PrivacySettings = PrivacySettings()
    logs: LogSettings = LogSettings()


SETTING_NAMES = tuple(
    f"{one.name}.{key}" for one in msgspec.structs.fields(Config) for key in one.type.__struct_fields__
)


class _StrictSpecs(Specs, frozen=True, forbid_unknown_fields=True):
    """Specs ignores unknown fields, as it crosses the wire. In settings they are typos."""


class _StrictConfig(Config, frozen=True):
    vehicle: _StrictSpecs = _StrictSpecs()


_CHOICES: dict[str, tuple[str, ...]] = {
    "fuel": get_args(FuelType),
    "gearbox": get_args(Gearbox),
    "powertrain": get_args(PowertrainType),
    "units": get_args(UnitsName),
    "night": get_args(NightMode),
    "positions": get_args(Positions),
    "date_order": get_args(DateOrder),
}
_OTHER_SPELLINGS = {"gasoline": "petrol", "usmpg": "mpg-us", "ukmpg": "mpg-uk"}
_OTHER_SPELLINGS |= {"ice": "combustion", "hev": "hybrid", "phev": "plug-in", "pluginhybrid": "plug-in"}
_OTHER_SPELLINGS |= {"ev": "electric", "bev": "electric"}


def flat(table: dict[str, Any]) -> Flat:
    return {f"{section}.{key}": value for section, keys in table.items() for key, value in keys.items()}


def nested(settings: Flat) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in settings.items():
        section, _, key = name.partition(".")
        table.setdefault(section, {})[key] = value
    return table


def setting_as_text(name: str, value: Any) -> str:
    """A value for reports and previews, which hold no driver's name and no PIN."""
    if name == "coach.drivers":
        return counted(len(value), "name")
    if name == "sensors.bluetooth_pin":
        return "hidden"
    return str(value).lower() if isinstance(value, bool) else f"{value:g}" if isinstance(value, float) else str(value)


def numbered_drivers(value: Any) -> dict[int, str]:
    """The drivers in a value of `coach.drivers`."""
    return checked({"drivers": value}, "coach.drivers", CoachSettings).numbered_drivers()


def strictest(positions: Positions, other: Positions | None) -> Positions:
    """The one that shares less."""
    return min(positions, other or positions, key=("none", "trimmed", "full").index)


def sensor_address(typed: str | None) -> str | None:
    """The address that was typed, or None for a sensor that is off. Nothing is opened that the user did not name."""
    address = (typed or "off").strip()
    return None if address.lower() == "off" else address


def check_adapter_address(port: str) -> None:
    if re.fullmatch(r"ble://[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}", port):
        return
    host, _, number = port.removeprefix("socket://").rpartition(":")
    wifi = port.startswith("socket://") and bool(host) and number.isdecimal() and int(number) < 65536
    is_no_device = "://" in port or (number.isdecimal() and "/" not in port and host)
    if not port.isprintable() or (is_no_device and not wifi):
        raise ConfigError(
            f"The adapter's address is {port!r}. Give a serial port, socket://HOST:PORT for Wi-Fi, or ble://ADDRESS."
        )


def read_settings(path: Path) -> dict[str, Any]:
    """The file's sections, checked, with only the keys that it has."""
    table = read_toml(path)
    config_from(table, path)
    return table


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if len(data := read_at_most(path, MAX_BYTES + 1)) > MAX_BYTES:
            raise ConfigError(f"{path} is larger than {MAX_BYTES // 1000} kB, so it is no settings file.")
        if data.count(b".") > MAX_DOTS:
            raise ConfigError(f"{path} has more than {MAX_DOTS:,} dots, so it is no settings file.")
        return tidy_settings(tomllib.loads(decoded(data)))
    except RecursionError as error:
        raise ConfigError(f"{path} is nested too deeply. Write each setting as `key = value`.") from error
    except OSError as error:
        raise ConfigError(f"Cannot read the settings in {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ConfigError(f"{path}: {error}. Correct that setting.") from error


def config_from(table: dict[str, Any], source: object) -> Config:
    """The settings in a table. An unknown section, key or value is an error."""
    checked(table, source, _StrictConfig)
    config = checked(table, source, Config)
    if len(config.coach.drivers) < len(table.get("coach", {}).get("drivers", ())):
        raise ConfigError(f"{source}: Two drivers have the same number. Correct that setting.")
    return config


def checked(table: dict[str, Any], source: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(table, kind, strict=False)
    except ValueError as error:
        what, _, where = str(error).replace("$.", "").partition(" - at ")
        what = what.replace("Object contains unknown field", "There is no setting")
        what = re.sub(r"^Expected `int\b[^`]*`", "Expected a whole number", what)
        what = re.sub(r"`(float|int)\b[^`]*`", "a number", re.sub(r"`str\b[^`]*`", "text", what))
        problem = f"{what} in {where}" if where else what
        raise ConfigError(f"{source}: {problem}. Correct that setting.") from error


def tidy_settings(table: dict[str, Any]) -> dict[str, Any]:
    """Ignore letter case in keys and in fixed choices."""
    tidy: dict[str, Any] = {}
    for typed_key, value in table.items():
        key = typed_key.lower()
        if key in tidy:
            raise ValueError(f"{key} is there twice, in different letter case")
        if isinstance(value, dict):
            value = tidy_settings(value)
        elif key == "bluetooth_pin":
            value = f"{value:04}" if type(value) is int else value
        elif key in _CHOICES:
            spellings = {_squash(choice): choice for choice in _CHOICES[key]} | _OTHER_SPELLINGS
            typed, value = value, spellings.get(_squash(str(value)))
            if value not in _CHOICES[key]:
                raise ValueError(f"{key} is {typed!r}, and must be one of {', '.join(_CHOICES[key])}")
        tidy[key] = value
    return tidy


def _squash(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
