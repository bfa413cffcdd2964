"""Tells the fuel from the signals. With the foot off the pedal, only a petrol engine closes its throttle."""

import numpy as np

from edge.core.readings import Array, Columns
from edge.core.series import as_number, maximum, missing, or_else, where
from edge.core.vehicle import E85_PCT, FUELS, PETROL_ENGINE, FuelType, Vehicle

MIN_VOTES = 12
MAJORITY = 0.8
SEA_LEVEL_KPA = 101.3
# E85 in an engine that meters for petrol takes about 35% more fuel.
E85_TRIM_PCT, MIN_TRIMMED_S = 30.0, 60


def votes(values: Columns) -> Array:
    """For each second: 1 for diesel, -1 for petrol, 0 for no evidence."""
    rpm = values["rpm"]
    idle = (values["speed_kmh"] < 2) & (rpm > 500) & (rpm < 1200)
    slowing = (values["accel_ms2"] < -0.5) & (rpm > 1200)
    ambient = or_else(values["baro_kpa"], SEA_LEVEL_KPA * np.exp(-or_else(values["alt_m"], 0.0) / 8400))
    pressure = values["map_kpa"] / ambient
    by_pressure = (as_number(pressure > 0.87) - (pressure < 0.65)) * (idle | slowing)
    # Without a pressure: a diesel's throttle stands open at idle, and it breathes freely when slowing.
    air_g_per_turn = values["maf_gs"] * 60 / maximum(rpm, 1)
    diesel = (idle & (values["throttle_pct"] > 70)) | (slowing & (air_g_per_turn > 0.6))
    # A large petrol engine breathes as much as a small diesel. Its trims and its absolute load do not go by size.
    trimming = (abs(values["short_trim_pct"]) > 0) | (abs(values["long_trim_pct"]) > 0)
    choked = (idle | slowing) & ((air_g_per_turn < 0.25) | (values["absolute_load_pct"] < 30) | trimming)
    by_air = where(choked, -1.0, as_number(diesel))
    # Where the ECU reports fuel beside the air, the mixture settles it: only a diesel always runs lean.
    petrol = FUELS["petrol"].chemistry
    assert petrol is not None
    fuel_gs = or_else(values["ecu_fuel_gs"], values["ecu_fuel_lph"] * petrol.grams_per_litre / 3600)
    mixture = values["maf_gs"] / where(fuel_gs > 0.2, fuel_gs, np.nan) / petrol.air_fuel_ratio
    by_mixture = as_number(mixture > 1.3) - (abs(mixture - 1) < 0.12)
    return where(missing(mixture), where(missing(pressure), by_air, by_pressure), by_mixture)


def ethanol_pct(values: Columns, vehicle: Vehicle) -> float | None:
    """The share of ethanol in a trip's fuel, as the ECU reports it or the trims show it. It changes with each tank."""
    if vehicle.chemistry is None or vehicle.engine is not PETROL_ENGINE:
        return None
    # Cars that cannot tell report zero.
    if len(reported := values["ethanol_pct"][values["ethanol_pct"] > 0]):
        return float(np.median(reported))
    trim = values["short_trim_pct"] + values["long_trim_pct"]
    trimmed = ~np.isnan(trim) & (values["rpm"] > 500)
    if vehicle.fuel_basis == "settings" or trimmed.sum() < MIN_TRIMMED_S:
        return None
    # An air leak raises the trims too, but only at low revs.
    by_revs = np.array_split(trim[trimmed][np.argsort(values["rpm"][trimmed])], 3)
    return E85_PCT if min(map(np.median, by_revs)) >= E85_TRIM_PCT else None


def tally(cast: Array) -> tuple[int, int]:
    return int((cast > 0).sum()), int((cast < 0).sum())


def verdict(for_diesel: int, for_petrol: int) -> FuelType | None:
    most = max(for_diesel, for_petrol)
    if most < MIN_VOTES or most < MAJORITY * (for_diesel + for_petrol):
        return None
    return "diesel" if for_diesel > for_petrol else "petrol"
