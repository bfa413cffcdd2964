"""The channels and their believable ranges. The sensors start before NumPy is loaded, so this needs none."""

from typing import NamedTuple


class Channel(NamedTuple):
    low: float
    high: float
    decimals: int


# To add a channel, add its line to one of these two tables. Storage, uploads, plain CSV and exports follow.
# Upper limits sit below the all-ones bytes (255 km/h, 655 g/s, 3277 L/h) that lying adapters send.
# Air flow and pressure start above zero, which is what a missing sensor reads.
ENGINE_CHANNELS = {
    "obd_speed_kmh": Channel(0, 254, 2),
    "rpm": Channel(0, 10_000, 2),
    "load_pct": Channel(0, 100, 2),
    "maf_gs": Channel(0.05, 600, 2),
    "map_kpa": Channel(5, 400, 1),
    "iat_c": Channel(-39, 150, 1),
    "coolant_c": Channel(-39, 150, 1),
    "throttle_pct": Channel(0, 100, 2),
    "pedal_pct": Channel(0, 100, 2),
    "baro_kpa": Channel(45, 115, 1),
    "short_trim_pct": Channel(-50, 50, 2),
    "long_trim_pct": Channel(-50, 50, 2),
    "lambda_ratio": Channel(0.5, 2, 3),
    "fuel_status": Channel(1, 16, 0),
    "ecu_fuel_gs": Channel(0, 45, 3),
    "ecu_fuel_lph": Channel(0, 200, 3),
    # A figure that a log worked out for itself, with its index in FUEL_SOURCES.
    "logged_fuel_lph": Channel(0, 200, 3),
    "logged_fuel_source": Channel(0, 4, 0),
    # Air per intake stroke, as a share of the displacement. Boost takes it past 100.
    "absolute_load_pct": Channel(0, 400, 2),
    "ambient_c": Channel(-39, 65, 1),
    "ethanol_pct": Channel(0, 100, 1),
    "odometer_km": Channel(0.1, 5_000_000, 1),
    # Of the battery that drives the vehicle. The current is positive on discharge.
    "battery_a": Channel(-1500, 1500, 2),
    "battery_v": Channel(30, 1000, 2),
    "battery_pct": Channel(0, 100, 2),
    # Of the 12 or 24 V system, as the adapter measures it at the socket.
    "supply_v": Channel(5, 36, 1),
}
GPS_CHANNELS = {
    "gps_speed_kmh": Channel(0, 320, 2),
    "lat": Channel(-90, 90, 7),
    "lon": Channel(-180, 180, 7),
    "alt_m": Channel(-450, 6000, 2),
    "heading_deg": Channel(0, 360, 2),
}
# `ecu_silent` is 1 while the adapter works and the car does not answer it: the key is off.
CHANNELS = ENGINE_CHANNELS | GPS_CHANNELS | {"ecu_silent": Channel(0, 1, 0)}


def in_range(channel: str, value: float) -> bool:
    return CHANNELS[channel].low <= value <= CHANNELS[channel].high
