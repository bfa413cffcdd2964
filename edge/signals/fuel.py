"""The fuel rate from the best source that the vehicle has."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import FUEL_SOURCES, Array, Columns, Mask
from edge.core.series import anywhere, as_number, full_like, known, missing, newest, or_else, where
from edge.core.vehicle import FUELS, Chemistry, Vehicle
from edge.signals.history import running_least, running_most

ECU, APP, MAF, MAP, MODEL = (float(code) for code in range(len(FUEL_SOURCES)))
MEASURED_SOURCES = (ECU, APP, MAF)

VOLUMETRIC_EFFICIENCY = 0.85
AIR_G_PER_MOL, GAS_CONSTANT = 28.97, 8.314
USUAL_INTAKE_C = 30.0
ETHANOL_AIR_FUEL_RATIO, ETHANOL_G_PER_L = 9.0, 789.0
# Ordinary wear stays below this long-term trim.
ETHANOL_TRIM_PCT = 18.0
# PID 03: open loop from either fuel cut or full load.
OPEN_LOOP = 4
# Engines take fuel again below about this speed.
OVERRUN_RPM = 1200.0
# A diesel runs lean. An app's rate above this share of what the air could burn came from the petrol formula.
DIESEL_RICHEST = 0.9
_FOOT = ("pedal_pct", "throttle_pct", "load_pct")
_REPORTED = ("ecu_fuel_gs", "ecu_fuel_lph", "logged_fuel_lph")


class FuelState(NamedTuple):
    least: tuple[float, ...] = (np.nan,) * len(_FOOT)
    """The lowest reading so far stands for the foot off the pedal, which differs widely between cars."""
    most: tuple[float, ...] = (0.0,) * len(_REPORTED)


def step(state: FuelState, values: Columns, vehicle: Vehicle) -> tuple[FuelState, Columns]:
    """The fuel rate `sensed_lph` and its `sensed_source`. Both are missing where only a model can give a rate."""
    least, overrun = _overrun(state.least, values)
    fuel = vehicle.chemistry
    # Some cars and apps always report zero, so a source counts only once it has reported more.
    reported = [values[name] for name in _REPORTED]
    most = list(map(running_most, state.most, reported))
    ecu_gs, ecu_lph, logged = (where(top > 0, rate, np.nan) for top, rate in zip(most, reported, strict=True))
    logged_source = values["logged_fuel_source"]
    from_app, logged_maf, logged_map = (where(logged_source == code, logged, np.nan) for code in (APP, MAF, MAP))

    if fuel is None:
        candidates = [(ECU, ecu_lph), (APP, from_app)]
    else:
        grams_per_litre, litres_per_air = _in_the_tank(values, fuel, vehicle)
        candidates = [(ECU, or_else(ecu_gs * 3600 / grams_per_litre, ecu_lph))]
        if vehicle.engine.unthrottled:
            too_rich = from_app > DIESEL_RICHEST * litres_per_air * values["maf_gs"]
            candidates.append((APP, where(too_rich, np.nan, from_app)))
        else:
            per_air = where(overrun, 0.0, litres_per_air * _enrichment(values))
            from_maf = or_else(values["maf_gs"] * per_air, logged_maf)
            litres = or_else(values["measured_litres"], vehicle.displacement_l or np.nan)
            from_load = litres * values["air_gs_per_litre"] * per_air
            from_map = logged_map
            if vehicle.displacement_l:
                from_map = or_else(_air_by_map_gs(values, vehicle.displacement_l) * per_air, logged_map)
            candidates += [(APP, from_app), (MAF, or_else(from_maf, from_load)), (MAP, from_map)]
    rate = source = full_like(logged, np.nan)
    for code, candidate in reversed(candidates):
        if anywhere(given := known(candidate)):
            rate, source = where(given, candidate, rate), where(given, code, source)
    # A stopped engine burns nothing, whatever its air-flow sensor drifts at.
    rate = where((values["rpm"] == 0) & known(rate), 0.0, rate)
    state = FuelState(least, tuple(map(newest, most)))
    return state, {"sensed_lph": rate, "sensed_source": source, "overrun": as_number(overrun)}


def _in_the_tank(values: Columns, fuel: Chemistry, vehicle: Vehicle) -> tuple[Array | float, Array | float]:
    """The fuel's grams per litre, and the litres an hour that the ECU gives each g/s of air before its trims."""
    density, air_per_litre = fuel.grams_per_litre, fuel.air_fuel_ratio * fuel.grams_per_litre
    petrol = FUELS["petrol"].chemistry
    assert petrol is not None
    petrols_air = petrol.air_fuel_ratio * petrol.grams_per_litre
    # Cars that cannot tell report zero.
    reported = values["ethanol_pct"] > 0
    if vehicle.engine.unthrottled or not (anywhere(reported) or air_per_litre < 0.9 * petrols_air):
        return density, 3600 / air_per_litre
    share = values["ethanol_pct"] / 100
    blend_density = petrol.grams_per_litre + share * (ETHANOL_G_PER_L - petrol.grams_per_litre)
    blends_air = petrols_air + share * (ETHANOL_AIR_FUEL_RATIO * ETHANOL_G_PER_L - petrols_air)
    air = where(reported, blends_air, air_per_litre)
    # Some ECUs meter for petrol and let the trims add what ethanol needs, which must not be added again.
    in_the_trims = (values["long_trim_pct"] > ETHANOL_TRIM_PCT) & (air < 0.9 * petrols_air)
    return where(reported, blend_density, density), 3600 / where(in_the_trims, petrols_air, air)


def _enrichment(values: Columns) -> Array:
    trim = or_else(values["short_trim_pct"], 0.0) + or_else(values["long_trim_pct"], 0.0)
    # Lambda reads full scale during a fuel cut, and may be a second older than the air flow.
    return (1 + trim / 100) / where(values["lambda_ratio"] < 1.9, values["lambda_ratio"], 1.0)


def _air_by_map_gs(values: Columns, displacement_l: float) -> Array:
    swept_lps = values["rpm"] / 120 * displacement_l
    kelvin = or_else(values["iat_c"], USUAL_INTAKE_C) + 273.15
    return swept_lps * VOLUMETRIC_EFFICIENCY * values["map_kpa"] * AIR_G_PER_MOL / (GAS_CONSTANT * kelvin)


def _overrun(before: tuple[float, ...], values: Columns) -> tuple[tuple[float, ...], Mask]:
    """Finds the seconds of overrun, in which the wheels turn the engine and its fuel is cut."""
    running = values["rpm"] > 500
    now = [where(running, values[name], np.nan) for name in _FOOT]
    least = list(map(running_least, before, now))
    pedal, throttle, load = (reading - lowest for reading, lowest in zip(now, least, strict=True))
    # The throttle opens a little to cushion the overrun, so it has more room than the pedal.
    foot_off = (pedal <= 1) | (missing(pedal) & (throttle <= 2.5))
    light_load = load <= 0.15 * least[2] + 1
    no_foot_signal = missing(pedal) & missing(throttle)
    power = values["wheel_kw"]
    # Low load is also how a light cruise looks, so alone it needs the vehicle to be clearly slowing.
    inferred = (foot_off & (power < 0)) | (no_foot_signal & light_load & (power < -3))
    not_full_load = foot_off | light_load | (values["load_pct"] < 30) | (power < 0)
    status = values["fuel_status"]
    cut = ((status == OPEN_LOOP) & not_full_load) | (missing(status) & inferred & (values["rpm"] > OVERRUN_RPM))
    return tuple(map(newest, least)), cut & (values["speed_kmh"] > 10)
