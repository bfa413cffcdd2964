"""The units' settings as a form: a field for each, and what a filled-in form asks for."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, get_args

from edge.core.errors import ConfigError
from edge.core.measures import METRIC, Units
from edge.core.settings import Flat, config_from, nested, numbered_drivers, setting_as_text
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
    scale: float = 1
    """Turns a typed number into the metric one that is stored."""


def _words(kind: Any) -> dict[str, str]:
    return {value: "CVT" if value == "cvt" else value.capitalize() for value in get_args(kind)}


def _groups(units: Units) -> dict[str, dict[str, Field]]:
    volume = "litre" if units.volume == "L" else "gallon"
    return {
        "Privacy": {
            "privacy.positions": Field(
                "Positions to upload", {"none": "None", "trimmed": "Not near the ends of trips", "full": "All"}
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
            "coach.fuel_price": Field(f"Price of a {volume}", is_number=True, scale=1 / units.litres_per_unit),
            "coach.electricity_price": Field("Price of a kWh", is_number=True),
            "coach.currency": Field("Currency", hint="EUR"),
            "coach.electricity_co2_kg": Field(f"CO₂ of a kWh, {units.mass}", is_number=True, scale=units.kg_per_unit),
        },
        "Vehicle": {
            "vehicle.fuel": Field("Fuel", _words(FuelType)),
            "vehicle.powertrain": Field("Powertrain", _words(PowertrainType)),
            "vehicle.gearbox": Field("Gearbox", _words(Gearbox)),
            "vehicle.mass_kg": Field(
                f"Mass as laden, {units.mass}", is_number=True, vehicles_only=True, scale=units.kg_per_unit
            ),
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


class SettingsForm:
    """In the units that the console shows."""

    def __init__(self, units: Units = METRIC) -> None:
        self.groups = _groups(units)
        self.fields = {name: field for group in self.groups.values() for name, field in group.items()}

    def label_of(self, name: str) -> str:
        return "Drivers" if name == DRIVERS else self._field(name).label

    def in_words(self, name: str, text: str) -> str:
        """A stored value as the form words it."""
        field = self._field(name)
        if field.is_number and field.scale != 1:
            with suppress(ValueError):
                return f"{float(text) / field.scale:.5g}"
        return (field.choices or {}).get(text, text)

    def as_typed(self, name: str, value: Any) -> str:
        if name == DRIVERS:
            numbered = numbered_drivers(value)
            return "\n".join(f"{number} {driver}" for number, driver in numbered.items())
        text = value if isinstance(value, str) else setting_as_text(name, value)
        return self.in_words(name, text) if self._field(name).is_number else text

    def wish_in(self, form: Mapping[str, str], given: Flat) -> Wish:
        """Only the edited fields count, so that a page which has been open for long undoes nobody's change."""
        edited = {
            name: form[name].strip()
            for name in self.fields
            if name in form and form[name].strip().splitlines() != form.get(f"was {name}", "").strip().splitlines()
        }
        settings = {name: self._value_of(name, text) for name, text in edited.items() if text}
        return Wish(settings, [name for name, text in edited.items() if not text and name in given])

    def _field(self, name: str) -> Field:
        """A newer unit may report a setting that the form lacks."""
        return self.fields.get(name, Field(name))

    def _value_of(self, name: str, text: str) -> Any:
        field = self.fields[name]
        value: Any = _drivers_in(text) if name == DRIVERS else text
        if field.is_number:
            if (number := typed_number(text)) is None:
                raise ConfigError(f"{field.label}: {text!r} is not a number.")
            value = number * field.scale
        try:
            config_from(nested({name: value}), self.label_of(name))
        except ConfigError as error:
            # A pattern, or a limit in other units, means nothing to whoever fills in the form.
            if "regex" in error.message or field.scale != 1:
                example = f" Write it like {field.hint}." if field.hint else ""
                raise ConfigError(f"{field.label} cannot be {text!r}.{example}") from error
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
