"""The settings in force on a unit: the enrolment's, under the trainer's, its own file's and the command line's."""

from pathlib import Path
from typing import Any, NamedTuple

from edge.core.settings import Config, Flat, config_from, nested, sensor_address
from edge.store.given_settings import Tried

# How each sensor is reached. The first is its address.
SENSOR_KEYS = {
    "obd": ("sensors.obd", "sensors.baud", "sensors.bluetooth", "sensors.bluetooth_pin"),
    "gps": ("sensors.gps",),
}


class Layers(NamedTuple):
    enrolment: Flat
    trainer: Flat
    local: Flat
    options: Flat
    tried: Tried

    def wanted(self, sensor: str) -> Flat:
        return of_sensor(self.enrolment | self.trainer, sensor)

    def fallback(self, sensor: str) -> Flat | None:
        """The sensor's earlier settings, until it has answered with the new ones."""
        old, new, address = self.worked(sensor), self.wanted(sensor), SENSOR_KEYS[sensor][0]
        both_on = sensor_address(old.get(address)) and sensor_address(new.get(address))
        return old if old != new and both_on and address not in self.local | self.options else None

    def worked(self, sensor: str) -> Flat:
        return self.tried.worked.get(sensor, of_sensor(self.enrolment, sensor))

    def has_gone_back(self, sensor: str) -> bool:
        return self.fallback(sensor) is not None and self.tried.set_aside.get(sensor) == self.wanted(sensor)

    def in_force(self) -> dict[str, tuple[Any, str]]:
        """Each stated setting's value, and the layer that it comes from."""
        found = _marked(self.enrolment, "enrolment") | _marked(self.trainer, "trainer")
        for sensor in filter(self.has_gone_back, SENSOR_KEYS):
            found = {name: one for name, one in found.items() if name not in SENSOR_KEYS[sensor]}
            found |= _marked(self.worked(sensor), "earlier")
        return found | _marked(self.local, "local") | _marked(self.options, "option")

    def config(self) -> Config:
        return config_from(nested({name: value for name, (value, _) in self.in_force().items()}), "The settings")


def _marked(settings: Flat, layer: str) -> dict[str, tuple[Any, str]]:
    return {name: (value, layer) for name, value in settings.items()}


def of_sensor(settings: Flat, sensor: str) -> Flat:
    return {name: settings[name] for name in SENSOR_KEYS[sensor] if name in settings}


def with_profile_in(folder: Path, settings: Flat) -> Flat:
    profile = sensor_address(settings.get("sensors.profile"))
    return settings | {"sensors.profile": str(folder / profile)} if profile else settings
