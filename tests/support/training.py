"""Trips to train on."""

from tests.support.helpers import START, simulated, without, write_plain

LOGGED = ("obd_speed_kmh", "rpm", "load_pct", "throttle_pct", "ecu_fuel_lph", "gps_speed_kmh", "lat", "lon", "alt_m")
VAN = "diesel-automatic"


def write_trips(folder, seeds, car=VAN, names=LOGGED, scale=1.0):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        source = without(simulated(car, 0.2 + 0.1 * (seed % 5), seed, "ecu")[1])
        source["ecu_fuel_lph"] *= scale
        write_plain(folder / f"{seed}.csv", source, START + seed * 86_400, names)
    return folder
