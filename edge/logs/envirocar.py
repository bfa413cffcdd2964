"""enviroCar tracks: GeoJSON with the car's description."""

from typing import Any

import msgspec
import numpy as np

from edge.core.errors import LogError
from edge.core.vehicle import FuelType, Specs
from edge.logs.log import Log
from edge.tabular.number_columns import numbers
from edge.tabular.times import Source, parse_times

# MAF is labelled l/s and is g/s. "Consumption" and "Calculated MAF" are left out: the app works them
# out from the values below, with no cut on overrun.
_PHENOMENA = {
    "Speed": "obd_speed_kmh",
    "GPS Speed": "gps_speed_kmh",
    "Rpm": "rpm",
    "Engine Load": "load_pct",
    "MAF": "maf_gs",
    "Intake Pressure": "map_kpa",
    "Intake Temperature": "iat_c",
    "Throttle Position": "throttle_pct",
    "Short-Term Fuel Trim 1": "short_trim_pct",
    "Long-Term Fuel Trim 1": "long_trim_pct",
    "GPS Altitude": "alt_m",
    "GPS Bearing": "heading_deg",
}
_FUELS: dict[str, FuelType] = {"gasoline": "petrol", "diesel": "diesel", "gas": "other"}


class _Phenomenon(msgspec.Struct):
    value: Any = None


class _Measurement(msgspec.Struct):
    time: str | float
    phenomenons: dict[str, _Phenomenon]


class _Geometry(msgspec.Struct):
    coordinates: list[Any] = []


class _Feature(msgspec.Struct):
    properties: _Measurement
    geometry: _Geometry | None = None


class _Car(msgspec.Struct, rename="camel"):
    id: str = ""
    fuel_type: str | None = None
    engine_displacement: float | None = None


class _Sensor(msgspec.Struct):
    properties: _Car = msgspec.field(default_factory=_Car)


class _About(msgspec.Struct):
    sensor: _Sensor = msgspec.field(default_factory=_Sensor)


class _Track(msgspec.Struct):
    features: list[_Feature]
    properties: _About = msgspec.field(default_factory=_About)


def read(text: str, source: Source) -> list[Log]:
    try:
        track = msgspec.json.decode(text, type=_Track, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise LogError(f"it is not a whole enviroCar track ({error}); download it again") from error
    measured = [feature.properties for feature in track.features]
    cells = {
        channel: [one.phenomenons[name].value if name in one.phenomenons else "" for one in measured]
        for name, channel in _PHENOMENA.items()
    }
    places = [[*(feature.geometry or _Geometry()).coordinates, "", ""] for feature in track.features]
    cells["lon"], cells["lat"] = [place[0] for place in places], [place[1] for place in places]
    channels = {channel: numbers([str(cell) for cell in column], channel) for channel, column in cells.items()}
    times = parse_times([str(one.time) for one in measured], source.settings) if measured else np.empty(0)
    car = track.properties.sensor.properties
    litres = (car.engine_displacement or 0) / 1000
    # Hybrids are named too, but that does not settle what they burn.
    fuel = _FUELS.get((car.fuel_type or "").strip().lower())
    specs = Specs(fuel=fuel, displacement_l=litres if 0.3 <= litres <= 20 else None)
    return [Log(times, channels, specs, f"envirocar-{car.id}" if car.id else "")]
