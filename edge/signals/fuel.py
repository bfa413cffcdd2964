"""The fuel rate from the best source that the vehicle has."""

from typing import NamedTuple

import numpy as np

from edge.core.readings import FUEL_SOURCES, Array, Columns, Mask
from edge.core.vehicle import FUELS, Chemistry, Vehicle
from edge.signals.history import or_else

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


class FuelState(NamedTuple):
    # The lowest reading so far stands for the foot off the pedal, which differs widely between cars.
    least_pedal: float = np.nan
    least_throttle: float = np.nan
    least_load: float = np.nan
    reported_any: tuple[bool, ...] = (False, False, False)


def step(state: FuelState, values: Columns, vehicle: Vehicle) -> tuple[FuelState, Columns]:
    """The fuel rate `sensed_lph` and its `sensed_source`. Both are missing where only a model can give a rate."""
    state, overrun = _overrun(state, values)
    fuel = vehicle.chemistry
    # Some cars and apps always report zero, so a source counts only once it has reported more.
    reported = np.array([values["ecu_fuel_gs"], values["ecu_fuel_lph"], values["logged_fuel_lph"]])
    working = np.logical_or.accumulate(reported > 0, axis=1) | np.array(state.reported_any)[:, None]
    ecu_gs, ecu_lph, logged = np.where(working, reported, np.nan)
    logged_source = values["logged_fuel_source"]
    from_app, logged_maf, logged_map = (np.where(logged_source == code, logged, np.nan) for code in (APP, MAF, MAP))

    if fuel is None:
        candidates = [(ECU, ecu_lph), (APP, from_app)]
    else:
        grams_per_litre, litres_per_air = _in_the_tank(values, fuel, vehicle)
        candidates = [(ECU, or_else(ecu_gs * 3600 / grams_per_litre, ecu_lph))]
        if vehicle.engine.unthrottled:
            too_rich = from_app > DIESEL_RICHEST * litres_per_air * values["maf_gs"]
            candidates.append((APP, np.where(too_rich, np.nan, from_app)))
        else:
            per_air = np.where(overrun, 0.0, litres_per_air * _enrichment(values))
            from_maf = or_else(values["maf_gs"] * per_air, logged_maf)
            litres = or_else(values["measured_litres"], vehicle.displacement_l or np.nan)
            from_load = litres * values["air_gs_per_litre"] * per_air
            from_map = logged_map
            if vehicle.displacement_l:
                from_map = or_else(_air_by_map_gs(values, vehicle.displacement_l) * per_air, logged_map)
            candidates += [(APP, from_app), (MAF, or_else(from_maf, from_load)), (MAP, from_map)]
    rate, source = np.full((2, len(logged)), np.nan)
    for code, candidate in reversed(candidates):
        known = ~np.isnan(candidate)
        rate[known], source[known] = candidate[known], code
    # A stopped engine burns nothing, whatever its air-flow sensor drifts at.
    rate[(values["rpm"] == 0) & ~np.isnan(rate)] = 0.0
    state = state._replace(reported_any=tuple(working[:, -1].tolist()))
    return state, {"sensed_lph": rate, "sensed_source": source, "overrun": overrun * 1.0}


def _in_the_tank(values: Columns, fuel: Chemistry, vehicle: Vehicle) -> tuple[Array | float, Array | float]:
    """The fuel's grams per litre, and the litres an hour that the ECU gives each g/s of air before its trims."""
    density, air_per_litre = fuel.grams_per_litre, fuel.air_fuel_ratio * fuel.grams_per_litre
    petrol = FUELS["petrol"].chemistry
    assert petrol is not None
    petrols_air = petrol.air_fuel_ratio * petrol.grams_per_litre
    # Cars that cannot tell report zero.
    reported = values["ethanol_pct"] > 0
    if vehicle.engine.unthrottled or not (reported.any() or air_per_litre < 0.9 * petrols_air):
        return density, 3600 / air_per_litre
    share = values["ethanol_pct"] / 100
    blend_density = petrol.grams_per_litre + share * (ETHANOL_G_PER_L - petrol.grams_per_litre)
    blends_air = petrols_air + share * (ETHANOL_AIR_FUEL_RATIO * ETHANOL_G_PER_L - petrols_air)
    air = np.where(reported, blends_air, air_per_litre)
    # Some ECUs meter for petrol and let the trims add what ethanol needs, which must not be added again.
    in_the_trims = (values["long_trim_pct"] > ETHANOL_TRIM_PCT) & (air < 0.9 * petrols_air)
    return np.where(reported, blend_density, density), 3600 / np.where(in_the_trims, petrols_air, air)


def _enrichment(values: Columns) -> Array:
    trim = or_else(values["short_trim_pct"], 0.0) + or_else(values["long_trim_pct"], 0.0)
    # Lambda reads full scale during a fuel cut, and may be a second older than the air flow.
    return (1 + trim / 100) / np.where(values["lambda_ratio"] < 1.9, values["lambda_ratio"], 1.0)


def _air_by_map_gs(values: Columns, displacement_l: float) -> Array:
    swept_lps = values["rpm"] / 120 * displacement_l
    kelvin = or_else(values["iat_c"], USUAL_INTAKE_C) + 273.15
    return swept_lps * VOLUMETRIC_EFFICIENCY * values["map_kpa"] * AIR_G_PER_MOL / (GAS_CONSTANT * kelvin)


def _overrun(state: FuelState, values: Columns) -> tuple[FuelState, Mask]:
    """Finds the seconds of overrun, in which the wheels turn the engine and its fuel is cut."""
    running = values["rpm"] > 500
    now = np.where(running, [values["pedal_pct"], values["throttle_pct"], values["load_pct"]], np.nan)
    least = np.fmin(np.fmin.accumulate(now, axis=1), np.array(state[:3])[:, None])
    pedal, throttle, load = now - least
    # The throttle opens a little to cushion the overrun, so it has more room than the pedal.
    foot_off = np.where(np.isnan(pedal), throttle <= 2.5, pedal <= 1)
    light_load = load <= 0.15 * least[2] + 1
    no_foot_signal = np.isnan(pedal) & np.isnan(throttle)
    power = values["wheel_kw"]
    # Low load is also how a light cruise looks, so alone it needs the vehicle to be clearly slowing.
    inferred = np.where(no_foot_signal, light_load & (power < -3), foot_off & (power < 0))
    not_full_load = foot_off | light_load | (values["load_pct"] < 30) | (power < 0)
    status = values["fuel_status"]
    cut = np.where(np.isnan(status), inferred & (values["rpm"] > OVERRUN_RPM), (status == OPEN_LOOP) & not_full_load)
    state = state._replace(least_pedal=least[0, -1], least_throttle=least[1, -1], least_load=least[2, -1])
    return state, cut & (values["speed_kmh"] > 10)
