"""The units' settings as a form: a field for each, and what a filled-in form asks for."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple, get_args

from edge.core.errors import ConfigError
from edge.core.settings import CoachSettings, Flat, checked, config_from, nested, setting_as_text
from edge.core.vehicle import FuelType, Gearbox, PowertrainType
from edge.tabular.numbers import typed_number
from trainer.hub.settings_orders import DRIVERS, PROFILE
from trainer.services.configuring import Wish

_YES_NO = {"true": "Yes", "false": "No"}


class Field(NamedTuple):
    label: str
    choices: Mapping[str, str] | None = None
    hint: str = ""
    is_number: bool = False
    vehicles_only: bool = False


def _words(kind: Any) -> dict[str, str]:
    return {value: "CVT" if value == "cvt" else value.capitalize() for value in get_args(kind)}


GROUPS: dict[str, dict[str, Field]] = {
    "Privacy": {
        "privacy.positions": Field(
            "Positions to upload", {"none": "None", "trimmed": "Not within 250 m of the ends", "full": "All"}
        ),
    },
    "In the cab": {
        "coach.silent": Field("Record without coaching", _YES_NO),
        "coach.speech": Field("Speak the cues", _YES_NO),
        "coach.chime": Field("Chime for the sign", _YES_NO),
        "display.units": Field(
            "Units", {"l/100km": "L/100 km", "km/l": "km/L", "mpg-us": "US mpg", "mpg-uk": "UK mpg"}
        ),
        "display.night": Field("Dim the screen", {"auto": "At night", "on": "Always", "off": "Never"}),
        "logs.timezone": Field("Time zone", hint="Europe/Berlin"),
    },
    "Drivers": {
        DRIVERS: Field("Names, one to a line, each after the number that the driver types", hint="1 Ana\n2 Ben"),
        "coach.shift_hours": Field("Longest shift, hours", is_number=True),
        "coach.shift_break_minutes": Field("Longest break, minutes", is_number=True),
    },
    "Prices": {
        "coach.fuel_price": Field("Price of a litre", is_number=True),
        "coach.electricity_price": Field("Price of a kWh", is_number=True),
        "coach.currency": Field("Currency", hint="EUR"),
        "coach.electricity_co2_kg": Field("CO₂ of a kWh, kg", is_number=True),
    },
    "Vehicle": {
        "vehicle.fuel": Field("Fuel", _words(FuelType)),
        "vehicle.powertrain": Field("Powertrain", _words(PowertrainType)),
        "vehicle.gearbox": Field("Gearbox", _words(Gearbox)),
        "vehicle.mass_kg": Field("Mass as laden, kg", is_number=True, vehicles_only=True),
        "vehicle.displacement_l": Field("Engine size, litres", is_number=True, vehicles_only=True),
    },
    "Sensors": {
        "sensors.bluetooth": Field("Bluetooth address", hint="00:1D:A5:68:98:8B", vehicles_only=True),
        "sensors.bluetooth_pin": Field("Bluetooth PIN"),
        "sensors.obd": Field("Adapter's port", hint="/dev/ttyUSB0"),
        "sensors.baud": Field("Baud rate", is_number=True),
        "sensors.gps": Field("gpsd's address", hint="127.0.0.1:2947"),
        "sensors.ask_when_parked": Field("Ask a parked car", _YES_NO),
        PROFILE: Field("Maker's profile", vehicles_only=True),
        "sensors.profile_year": Field("Model year, for the profile", is_number=True, vehicles_only=True),
    },
    "Replayed logs": {
        "logs.date_order": Field("Dates in logs", {"dmy": "Day first", "mdy": "Month first"}),
    },
}
FIELDS = {name: field for group in GROUPS.values() for name, field in group.items()}


def label_of(name: str) -> str:
    return "Drivers" if name == DRIVERS else FIELDS[name].label if name in FIELDS else name


def in_words(name: str, text: str) -> str:
    """A choice as the form words it."""
    return (FIELDS[name].choices or {}).get(text, text) if name in FIELDS else text


def as_typed(name: str, value: Any) -> str:
    if name == DRIVERS:
        numbered = checked({"drivers": value}, name, CoachSettings).numbered_drivers()
        return "\n".join(f"{number} {driver}" for number, driver in numbered.items())
    return value if isinstance(value, str) else setting_as_text(name, value)


def wish_in_form(form: Mapping[str, str], given: Flat) -> Wish:
    """Only the fields that were edited count, so that a page which has been open for long undoes nobody's change."""
    edited = {
        name: form[name].strip()
        for name in FIELDS
        if name in form and form[name].strip().splitlines() != form.get(f"was {name}", "").strip().splitlines()
    }
    settings = {name: _value_of(name, text) for name, text in edited.items() if text}
    return Wish(settings, [name for name, text in edited.items() if not text and name in given])


def _value_of(name: str, text: str) -> Any:
    field = FIELDS[name]
    value = _drivers_in(text) if name == DRIVERS else typed_number(text) if field.is_number else text
    if value is None:
        raise ConfigError(f"{field.label}: {text!r} is not a number.")
    try:
        config_from(nested({name: value}), label_of(name))
    except ConfigError as error:
        # The pattern means nothing to whoever fills in a form.
        if "regex" in error.message:
            raise ConfigError(
                f"{field.label} cannot be {text!r}." + (f" Write it like {field.hint}." if field.hint else "")
            ) from error
        raise
    return value


def _drivers_in(text: str) -> dict[str, str]:
    """A name with no number gets the next free one."""
    lines = [re.fullmatch(r"(?:(\d{1,6})[.:)]?\s+)?(.+)", line.strip()) for line in text.splitlines()]
    listed = [(int(line[1]) if line[1] else None, line[2]) for line in lines if line]
    numbers = [number for number, _ in listed if number is not None]
    if len(set(numbers)) < len(numbers):
        raise ConfigError("Two drivers have the same number. Give each their own.")
    free = count(max(numbers, default=0) + 1)
    return {str(next(free) if number is None else number): name for number, name in listed}
