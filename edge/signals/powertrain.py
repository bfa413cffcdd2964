"""Tells the powertrain from the signals: whether the car drives with its engine off, and what its battery gives."""

import numpy as np

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns, Mask
from edge.core.series import or_else
from edge.core.vehicle import PowertrainEvidence, PowertrainType
from edge.signals.history import steps

__all__ = ["PowertrainEvidence", "evidence_of", "verdict"]

MOVING_KMH, RUNNING_RPM = 10.0, 300.0
# Hybrids drive on their battery up to the first speed. A sailing car holds its speed downhill, above the second.
TOWN_KMH, SAILING_KMH = 65.0, 50.0
# Power for each kilogram that goes into gaining speed. A hybrid starts its engine for this much.
BRISK_WKG = 10.0
DESCENT_M_PER_S = 0.15
# Up to this voltage a battery only helps the engine, whose revs still follow the gears.
MILD_HYBRID_V = 60.0
# A hybrid uses under 1 kWh of its battery, and keeps it about half full.
HYBRID_KWH, LOW_CHARGE_PCT = 1.5, 25.0
# More than the offset of a current sensor, and a sixth of what an electric car takes.
MAINS_KWH_PER_KM = 0.03
# Far enough that a long descent does not hide what an electric car draws.
BALANCED_KM = 40.0
# A hybrid drives on its battery again and again. A cold one in winter does so in 2% of its gentle seconds.
MIN_OFF_S, MIN_SLOW_OFF_S, MIN_SPELLS, MIN_OFF_SHARE = 12, 3, 4, 0.01
MIN_RESTING_OFF_SHARE = 0.04
# No adapter drops this share of its readings.
MOSTLY_OFF_SHARE = 0.25
# A plug-in with some charge left takes brisk seconds on its battery too.
MIN_BRISK_OFF_S, MIN_BRISK_OFF_SHARE = 40, 0.25
MIN_RUNNING_S, SURE_RUNNING_S, MIN_CHARGE_S = 10, 300, 900
_ENGINE_SENSORS = (
    *("maf_gs", "map_kpa", "short_trim_pct", "long_trim_pct", "lambda_ratio", "fuel_status"),
    *("ecu_fuel_gs", "ecu_fuel_lph"),
)
# With the engine stopped, each of these reads less than this.
_AT_REST = {"maf_gs": 4.0, "absolute_load_pct": 5.0, "load_pct": 5.0, "ecu_fuel_lph": 0.3, "ecu_fuel_gs": 0.06}


def evidence_of(readings: Columns) -> PowertrainEvidence:
    """The evidence in one trip, or in a stretch of it."""
    speed = or_else(readings["obd_speed_kmh"], readings["gps_speed_kmh"])
    rpm, moving = readings["rpm"], speed >= MOVING_KMH
    kw = np.where(readings["battery_v"] > MILD_HYBRID_V, readings["battery_a"] * readings["battery_v"] / 1000, np.nan)
    metered = ~np.isnan(kw)
    engine_sensors = ~np.isnan(np.fmax.reduce([readings[name] for name in _ENGINE_SENSORS]))
    # Revs that never leave zero may never have been read.
    if not (rpm > 0).any() or (metered.any() and not engine_sensors.any() and _is_motor_speed(rpm, speed)):
        rpm = np.nan * rpm

    # A dropped reading is a zero too, but a short one, or one beside an engine that still breathes.
    breathing = np.any([readings[name] >= most for name, most in _AT_REST.items()], axis=0)
    at_rest = np.any([readings[name] < most for name, most in _AT_REST.items()], axis=0)
    off = _throughout(rpm == 0) & ~breathing
    gain_wkg = _rate((speed / KMH_PER_MS) ** 2 / 2)
    descending = _rate(readings["alt_m"]) < -DESCENT_M_PER_S
    pulling = moving & ~np.isnan(rpm) & (gain_wkg >= 0) & ~descending
    standing = (speed < MOVING_KMH) & ~np.isnan(rpm)
    slowing = moving & ~np.isnan(rpm) & (gain_wkg < 0) & (speed < TOWN_KMH)
    brisk = pulling & (gain_wkg >= BRISK_WKG)
    gentle = pulling & ~brisk & (speed < TOWN_KMH)

    km, kwh = float(np.nansum(speed[metered])) / 3600, float(kw[metered].sum()) / 3600
    charge = readings["battery_pct"][moving & metered]
    charge = charge[~np.isnan(charge)]
    charge = charge if len(charge) and np.ptp(charge) > 0 else charge[:0]
    return PowertrainEvidence(
        running_s=_count(moving & (rpm > RUNNING_RPM)),
        engine_sensor_s=_count(engine_sensors),
        standing_s=_count(standing),
        standing_off_s=_count(standing & off),
        slowing_s=_count(slowing),
        slowing_off_s=_count(slowing & off),
        gentle_s=_count(gentle),
        gentle_off_s=_count(gentle & off),
        gentle_surely_off_s=_count(gentle & off & at_rest),
        slow_off_s=_count(gentle & off & (speed < SAILING_KMH)),
        off_spells=_count(steps(np.cumsum(~off, dtype=float)[gentle & off], -1) > 0),
        brisk_s=_count(brisk),
        brisk_off_s=_count(brisk & off),
        brisk_surely_off_s=_count(brisk & off & at_rest),
        battery_s=_count(metered & (kw != 0)),
        battery_km=round(km, 3),
        battery_kwh=round(kwh, 4),
        mains_trips=int(_is_from_mains(kwh, km)),
        charge_s=len(charge),
        low_charge_s=_count(charge < LOW_CHARGE_PCT),
    )


def verdict(evidence: PowertrainEvidence) -> PowertrainType | None:
    """The powertrain that the evidence shows, or None while it shows none."""
    has_run = evidence.running_s >= MIN_RUNNING_S
    if evidence.battery_s:
        return _by_battery(evidence, has_run or evidence.engine_sensor_s > 0)
    if not has_run:
        return None
    if evidence.brisk_surely_off_s >= max(MIN_BRISK_OFF_S, MIN_BRISK_OFF_SHARE * evidence.brisk_s):
        return "plug-in"
    if _drives_on_battery(evidence):
        return "hybrid"
    return "combustion" if evidence.running_s >= SURE_RUNNING_S else None


def _drives_on_battery(evidence: PowertrainEvidence) -> bool:
    share = evidence.gentle_off_s / max(evidence.gentle_s, 1)
    often = evidence.gentle_off_s >= MIN_OFF_S and evidence.off_spells >= MIN_SPELLS and share >= MIN_OFF_SHARE
    in_town = evidence.slow_off_s >= MIN_SLOW_OFF_S
    at_stops = evidence.standing_off_s >= MIN_RESTING_OFF_SHARE * evidence.standing_s
    # Dropped readings come at any time. A hybrid's engine stops as it slows, and runs when it pulls hard.
    by_demand = share > 2 * (evidence.brisk_off_s - evidence.brisk_surely_off_s + 1) / (evidence.brisk_s + 1)
    when_slowing = evidence.slowing_off_s >= max(MIN_RESTING_OFF_SHARE, 1.5 * share) * evidence.slowing_s
    confirmed = evidence.gentle_surely_off_s > evidence.gentle_off_s / 2
    mostly = share >= MOSTLY_OFF_SHARE and evidence.off_spells >= 5 * MIN_SPELLS
    return often and in_town and at_stops and (mostly or (by_demand and (confirmed or when_slowing)))


def _by_battery(evidence: PowertrainEvidence, has_engine: bool) -> PowertrainType:
    km, kwh = evidence.battery_km, evidence.battery_kwh
    charged = evidence.mains_trips > 0 or _is_from_mains(kwh, km)
    if not has_engine:
        return "electric" if charged or km < BALANCED_KM else "hybrid"
    # A plug-in that is never charged drives as a hybrid does, but on a battery that stays nearly empty.
    run_down = evidence.charge_s >= MIN_CHARGE_S and evidence.low_charge_s > 0.7 * evidence.charge_s
    return "plug-in" if charged or run_down else "hybrid"


def _is_from_mains(kwh: float, km: float) -> bool:
    return kwh >= max(HYBRID_KWH, MAINS_KWH_PER_KM * km)


def _is_motor_speed(rpm: Array, speed_kmh: Array) -> bool:
    """Whether `rpm` is that of an electric car's motor, which has one gear and never idles."""
    known = (speed_kmh >= MOVING_KMH) & (rpm > 0)
    if not known.any() or ((speed_kmh == 0) & (rpm > RUNNING_RPM)).sum() > 0.1 * (speed_kmh == 0).sum() + 2:
        return False
    low, middle, high = np.percentile(rpm[known] / speed_kmh[known], (15, 50, 85))
    return bool(middle > 50 and high - low < 0.15 * middle)


def _rate(values: Array) -> Array:
    """The rise in a second, over the four seconds around each."""
    padded: Array = np.concatenate(((np.nan, np.nan), values, (np.nan, np.nan)))
    return (padded[4:] - padded[:-4]) / 4


def _throughout(flags: Mask) -> Mask:
    """The seconds that are flagged, as are the two before and the two after."""
    return np.asarray(np.convolve(flags, np.ones(5))[2:-2] == 5)


def _count(flags: Mask) -> int:
    return int(np.count_nonzero(flags))
