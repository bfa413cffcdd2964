"""Each trip's fuel ratio: what it burnt, over what the vehicle usually burns for the same driving.

One regression gives the log of the fuel rate, with a free factor for each trip. Those factors are the ratios, so
faulty trips do not bend the fit. Air flow, absolute load and trims are never inputs, because a fault raises them too.
"""

from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array, Columns, take
from edge.core.series import or_else
from edge.core.vehicle import Vehicle
from edge.signals.power import body_of, wheel_kw
from trainer.fuel import demand
from trainer.fuel.warmth import COOLING_S, WARMING_S, outside_c

# Long enough for a slow adapter to have read every signal once.
BLOCK_S = 4
MIN_BLOCKS, MAX_FIT_BLOCKS = 10, 12_000
RUNNING_RPM = 400
RIDGE = 3.0
# As a natural log: a block further than this from its trip's ratio counts for less.
BLOCK_SD = 0.15
# As natural logs: how far a trip's mass and drag stray.
MASS_SD, DRAG_SD = 0.4, 0.3
LPH_PER_KW = 0.25

_NEEDS = ("time", "trip", "speed_kmh", "accel_ms2", "slope_deg", "rpm", "sensed_lph")
_OPTIONAL = ("load_pct", "coolant_c", "battery_kw")


def trip_ratios(rows: Columns, vehicle: Vehicle) -> Columns:
    """A row for each trip with enough running, oldest first. Ratios are natural logs, with an arbitrary zero.

    `for_motion` is for the same speed, acceleration, slope and revs. `unladen` is that with payload and wind taken
    out. `for_load` is for the same revs and calculated load, where the vehicle reports one.
    """
    starts, first, trip_of = np.unique(rows["trip"], return_index=True, return_inverse=True)
    blocks = _blocks(rows, vehicle, first, trip_of)
    kept = np.bincount(blocks["trip"].astype(int), minlength=len(starts)) >= MIN_BLOCKS
    if not kept.any():
        return {"start": np.empty(0)}
    blocks = take(blocks, kept[blocks["trip"].astype(int)])
    trip = np.unique(blocks["trip"], return_inverse=True)[1]

    warm_up = _warm_up(blocks)
    misses, weights = _misses(blocks, trip, np.hstack((_motion_terms(blocks), warm_up)))
    for_motion, weights = _robust_means(misses, weights, trip)
    return {
        "start": starts[kept],
        "running_s": BLOCK_S * np.bincount(trip).astype(float),
        "outside_c": np.array([outside_c(rows, slice(*span)) for span in _spans(first, len(trip_of))[kept]]),
        "lat": np.fmax.reduceat(rows["lat"], first)[kept],
        "cold_share": _means(blocks["cooled"] * np.exp(-blocks["run_s"] / WARMING_S[-1]), weights, trip),
        "has_coolant": _means(1.0 * np.isfinite(blocks["coolant_c"]), weights, trip),
        "for_motion": for_motion,
        "unladen": _unladen(blocks, trip, misses, vehicle),
        "for_load": _for_load(blocks, trip, warm_up),
    }


def _spans(first: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    return np.column_stack((first, np.append(first[1:], count)))


def _blocks(rows: Columns, vehicle: Vehicle, first: NDArray[np.intp], trip_of: NDArray[np.intp]) -> Columns:
    """The means of each unbroken BLOCK_S in which the engine burns fuel. `trip` is a trip's place in the rows."""
    seconds = demand.without_lag({name: rows[name] for name in _NEEDS})
    time, accel = rows["time"], or_else(seconds["smooth_accel_ms2"], 0.0)
    power = wheel_kw(rows["speed_kmh"], accel, seconds["slope_deg"], body_of(vehicle))
    parked_s = np.maximum(time[first] - np.append(-np.inf, time[first[1:] - 1]), 0)
    count = len(time) // BLOCK_S * BLOCK_S

    def split(values: Array) -> Array:
        return values[:count].reshape(-1, BLOCK_S)

    signals = {name: rows[name] for name in ("speed_kmh", "rpm", "sensed_lph", *_OPTIONAL)}
    signals |= {"accel_ms2": accel, "kw": power, "pulling_kw": np.maximum(power, 0)}
    drag = wheel_kw(rows["speed_kmh"], accel, seconds["slope_deg"], body_of(vehicle)._replace(mass_kg=0))
    signals |= {"mass_kw": (power - drag) * (power > 0), "drag_kw": drag * (power > 0)}
    blocks = {name: split(values).mean(axis=1, dtype=float) for name, values in signals.items()}
    trip = trip_of[:count:BLOCK_S]
    follows = np.diff(time[:count:BLOCK_S], prepend=-np.inf) == BLOCK_S
    for name in ("rpm", "accel_ms2"):
        blocks[f"last_{name}"] = np.where(follows, np.roll(blocks[name], 1), blocks[name])
        blocks[f"next_{name}"] = np.where(np.roll(follows, -1), np.roll(blocks[name], -1), blocks[name])
    blocks |= {
        "trip": trip.astype(float),
        "rpm_rise": split(rows["rpm"])[:, -1] - split(rows["rpm"])[:, 0],
        "run_s": (np.arange(0, count, BLOCK_S) - first[trip]).astype(float),
        "cooled": -np.expm1(-parked_s / COOLING_S)[trip],
    }
    burning = ((split(rows["rpm"]) > RUNNING_RPM) & (split(rows["sensed_lph"]) > 0)).all(axis=1)
    return take(blocks, burning & (split(time)[:, -1] - split(time)[:, 0] == BLOCK_S - 1))


def _motion_terms(blocks: Columns) -> Array:
    rpm, speed = blocks["rpm"], blocks["speed_kmh"]
    main = [np.log(rpm), speed, np.tanh(blocks["accel_ms2"]), np.arcsinh(blocks["kw"] / 5)]
    # A hybrid's battery takes or gives a share of the engine's work.
    main += [or_else(blocks["battery_kw"], 0.0)] * bool(np.isfinite(blocks["battery_kw"]).any())
    lesser = [np.tanh(blocks["rpm_rise"] / 500), np.exp(-speed / 8)]
    for side in ("last", "next"):
        lesser += [np.log((blocks[f"{side}_rpm"] + 500) / (rpm + 500)), np.tanh(blocks[f"{side}_accel_ms2"])]
    return _polynomial(main, lesser)


def _polynomial(cubic: list[Array], quadratic: list[Array]) -> Array:
    inputs = np.array(cubic + quadratic, dtype=np.float32)
    inputs = np.clip((inputs - inputs.mean(axis=1)[:, None]) / (inputs.std(axis=1)[:, None] + 1e-6), -4, 4)
    squares = (a * b for a, b in combinations_with_replacement(inputs, 2))
    cubes = (a * b * c for a, b, c in combinations_with_replacement(inputs[: len(cubic)], 3))
    return np.array([*inputs, *squares, *cubes]).T


def _warm_up(blocks: Columns) -> Array:
    """How cold the engine is: by its coolant, or else by how long it was parked and has run since."""
    coolant = blocks["coolant_c"]
    known = np.isfinite(coolant)
    # Thermostats differ, so warm is where this one settles.
    short = np.fmax(np.percentile(coolant[known], 75) - coolant, 0) / 40 if known.any() else 1.0 * known
    cold = [short, short**2, *(~known * blocks["cooled"] * np.exp(-blocks["run_s"] / s) for s in WARMING_S)]
    # A cold engine's friction counts most when it does little work.
    light = np.exp(-blocks["pulling_kw"] / 8)
    return np.array([*cold, *(term * light for term in cold)], dtype=np.float32).T


def _misses(blocks: Columns, trip: NDArray[np.intp], terms: Array) -> tuple[Array, Array]:
    """Each block's log ratio of burnt to expected fuel, and its weight in its trip."""
    burnt = np.log(blocks["sensed_lph"])
    sample = slice(None, None, 1 + len(trip) // MAX_FIT_BLOCKS)
    table = np.column_stack((terms[sample], burnt[sample]))
    _, first, counts = np.unique(trip[sample], return_index=True, return_counts=True)
    # Taking out each trip's means is the same as fitting a factor for each.
    table -= np.repeat(np.add.reduceat(table, first) / counts[:, None], counts, axis=0)
    products = table.T @ table
    expected = terms @ np.linalg.solve(products[:-1, :-1] + RIDGE * np.eye(terms.shape[1]), products[:-1, -1])
    # Air conditioning and a cold engine matter least where most is burnt. The cap holds a wild prediction down.
    return burnt - expected, np.exp(1.5 * np.minimum(expected - np.percentile(expected, 98), 0))


def _means(values: Array, weights: Array, trip: NDArray[np.intp]) -> Array:
    return np.bincount(trip, weights * values) / np.bincount(trip, weights)


def _robust_means(misses: Array, weights: Array, trip: NDArray[np.intp]) -> tuple[Array, Array]:
    """Each trip's mean, and the weights that gave it, which are lower for stray blocks."""
    robust = weights
    for _ in range(4):
        robust = weights / np.hypot(1, (misses - _means(misses, robust, trip)[trip]) / BLOCK_SD)
    return _means(misses, robust, trip), robust


def _unladen(blocks: Columns, trip: NDArray[np.intp], misses: Array, vehicle: Vehicle) -> Array:
    """Each trip's ratio with its own mass and drag fitted beside it.

    A load adds to the work of speeding up and climbing, and wind to the drag, while a fault adds to idling as well.
    """
    usual_lph = blocks["sensed_lph"] * np.exp(np.median(misses) - misses)
    # The share of a block's fuel that pays for each kind of work.
    shares = np.array([blocks["mass_kw"], blocks["drag_kw"]]) * LPH_PER_KW / usual_lph
    shares /= np.maximum(np.abs(shares).sum(axis=0), 1)
    terms = np.vstack((np.ones(len(trip)), shares)).T
    first = np.flatnonzero(np.diff(trip, prepend=-1))
    prior = np.diag([0, BLOCK_SD / MASS_SD, BLOCK_SD / DRAG_SD]) ** 2
    # Light running says most about the ratio, and least about the mass.
    weights = base = np.sqrt(usual_lph.mean() / usual_lph)
    for _ in range(4):
        weighted = terms * weights[:, None]
        products = np.add.reduceat(weighted[:, :, None] * terms[:, None, :], first) + prior
        fitted = np.linalg.solve(products, np.add.reduceat(weighted * misses[:, None], first)[..., None])[..., 0]
        weights = base / np.hypot(1, (misses - (terms * fitted[trip]).sum(axis=1)) / (BLOCK_SD / 3))
    return fitted[:, 0]


def _for_load(blocks: Columns, trip: NDArray[np.intp], warm_up: Array) -> Array:
    ratios = np.full(trip[-1] + 1, np.nan)
    known = blocks["load_pct"] > 0
    known &= np.bincount(trip, known)[trip] >= MIN_BLOCKS
    if known.any():
        blocks, (trips, trip) = take(blocks, known), np.unique(trip[known], return_inverse=True)
        terms = _polynomial([np.log(blocks["rpm"]), np.log(blocks["load_pct"] + 5)], [])
        ratios[trips] = _robust_means(*_misses(blocks, trip, np.hstack((terms, warm_up[known]))), trip)[0]
    return ratios
