"""Proving a saving, on held-out Ann Arbor vehicles with a simulated one"""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from benchmarks.common import print_table
from edge.core.measures import DAY_S, KMH_PER_MS
from edge.core.readings import Array, Columns, take
from edge.core.series import or_else
from edge.core.vehicle import POWERTRAINS, Vehicle
from edge.signals.power import body_of, wheel_kw
from edge.trips.energy import Tariff
from trainer.archive.conditions import MeasuredTrip
from trainer.savings.levelling import weights_of
from trainer.savings.measuring import ROAD, conditions_of
from trainer.savings.reckoning import Start, reckon
from trainer.savings.results import Interval
from trainer.training import ann_arbor

APRIL = int(datetime(2018, 4, 1, tzinfo=UTC).timestamp())
SAVING, DRAWS, SIZES = 0.08, 200, (40, 20, 10)
# A vehicle drove throughout if it has this many measured trips both before April and since.
THROUGHOUT_TRIPS = 10
STAGES = [APRIL + days * DAY_S for days in (-60, 0, 60, 120)]
# The calmer driver keeps this share of any speed above the first. An engine's own friction takes about the last.
CALM_FROM_KMH, CALM_SHARE, FRICTION_KW = 40.0, 0.7, 5.0

Fleet = dict[int, list[MeasuredTrip]]


class Outcome(NamedTuple):
    share: Interval | None
    truth: float


def run(drives: Path) -> None:
    real, calmer = _held_out(drives)
    throughout = [key for key, trips in real.items() if _drove_throughout(trips)]
    print(f"{len(real)} vehicles, of which {len(throughout)} drove throughout. {DRAWS} draws for each row.\n")
    pools = {"Drove throughout": throughout, "Any": list(real)}
    heading = [
        "Vehicles",
        "Method",
        "Answered",
        "Mean estimate, %",
        "Holds the truth",
        "Median width",
        "At most 8 wide",
    ]
    rows = (
        [f"{name}, {size}", *row] for name, pool in pools.items() for size in SIZES for row in _halves(real, pool, size)
    )
    print_table([*heading, "Claims with nobody coached"], rows)

    staged, growing, by_speed = [], [], []
    for keys in _draws(throughout, SIZES[0]):
        starts = {key: STAGES[number % len(STAGES)] for number, key in enumerate(keys)}
        staged.append(_staged(real, starts, months_to_grow=0))
        growing.append(_staged(real, starts, months_to_grow=4))
        by_speed.append(_by_speed(real, calmer, keys))
    cases = {"Four stages": staged, "Four stages, growing for four months": growing}
    cases["Slower driving, against all litres"] = [in_litres for in_litres, _ in by_speed]
    cases["Slower driving, against the mean trip"] = [by_trip for _, by_trip in by_speed]
    print_table(
        ["Case", "Mean truth, %", *heading[2:]],
        (
            [name, f"{100 * np.mean([one.truth for one in found]):.1f}", *_scores(found)]
            for name, found in cases.items()
        ),
    )


def _held_out(drives: Path) -> tuple[Fleet, Fleet]:
    """Each vehicle's trips as they were, and as a calmer driver would have made those since April."""
    real: Fleet = {}
    calmer: Fleet = {}
    for key, listed in enumerate(ann_arbor.vehicles_in(drives.parent / ann_arbor.FOLDER)[1::2]):
        vehicle, ended, real[key], calmer[key] = listed.as_stated(), 0, [], []
        for drive in ann_arbor.read_vehicle(listed):
            parked_s, ended = drive.start - ended, drive.start + len(drive.readings["rpm"])
            trip = MeasuredTrip(key, drive.start, parked_s, vehicle.powertrain, conditions_of(drive.readings, vehicle))
            real[key].append(trip)
            if drive.start >= APRIL:
                trip = trip._replace(conditions=conditions_of(_calmer(drive.readings, vehicle), vehicle))
            calmer[key].append(trip)
    return real, calmer


def _calmer(readings: Columns, vehicle: Vehicle) -> Columns:
    """The same road at lower speeds, which takes longer. The real fuel is scaled by the change in the power needed."""
    speed = or_else(readings["obd_speed_kmh"], 0.0)
    slower = speed - (1 - CALM_SHARE) * np.fmax(speed - CALM_FROM_KMH, 0)
    step_s = np.fmax(speed, 1) / np.fmax(slower, 1)

    def power_kw(kmh: Array, seconds: Array | float) -> Array:
        accel = np.convolve(np.diff(kmh, prepend=kmh[0]) / KMH_PER_MS / seconds, np.ones(3) / 3)[1:-1]
        return np.fmax(wheel_kw(kmh, accel, 0 * kmh, body_of(vehicle)), 0) + FRICTION_KW

    factor = power_kw(slower, step_s) / power_kw(speed, 1.0)
    changed = {name: readings[name] * factor for name in ("maf_gs", "ecu_fuel_lph", "absolute_load_pct")}
    changed |= {name: readings[name] / step_s for name in ("obd_speed_kmh", "gps_speed_kmh")}
    ends_s = step_s.cumsum()
    return take(readings | changed, np.searchsorted(ends_s, np.arange(0.5, ends_s[-1])))


def _on_fuel(trips: list[MeasuredTrip]) -> list[MeasuredTrip]:
    return [trip for trip in trips if trip.conditions.meter and not POWERTRAINS[trip.powertrain].plugs_in]


def _drove_throughout(trips: list[MeasuredTrip]) -> bool:
    since = [trip.start >= APRIL for trip in _on_fuel(trips)]
    return min(since.count(True), since.count(False)) >= THROUGHOUT_TRIPS


def _draws(pool: list[int], size: int) -> Iterator[list[int]]:
    chance = np.random.default_rng(size)
    return (chance.permutation(pool)[:size].tolist() for _ in range(DRAWS))


def _halves(real: Fleet, pool: list[int], size: int) -> list[list[str]]:
    methods = {"Softpedal": _softpedal, "Difference in differences": _plain}
    found: dict[tuple[str, float], list[Outcome]] = {(name, truth): [] for name in methods for truth in (SAVING, 0)}
    for keys in _draws(pool, size):
        coached = keys[: size // 2]
        for name, truth in found:
            trips = [_saving(t, truth * (key in coached and t.start >= APRIL)) for key in keys for t in real[key]]
            found[name, truth].append(Outcome(methods[name](trips, coached), truth))
    return [
        [name, *_scores(found[name, SAVING]), f"{np.mean([_claims(one.share) for one in found[name, 0]]):.1%}"]
        for name in methods
    ]


def _saving(trip: MeasuredTrip, share: float) -> MeasuredTrip:
    """The trip with so much less fuel."""
    if not share or not trip.conditions.litres:
        return trip
    roads = np.frombuffer(trip.conditions.roads, ROAD).copy()
    roads["litres"] *= 1 - share
    less = trip.conditions._replace(litres=trip.conditions.litres * (1 - share), roads=roads.tobytes())
    return trip._replace(conditions=less)


def _softpedal(trips: list[MeasuredTrip], coached: list[int] | None) -> Interval | None:
    return reckon(trips, {}, Tariff(), None, Start(APRIL, coached) if coached else None).main.share


def _plain(trips: list[MeasuredTrip], coached: list[int]) -> Interval | None:
    """Each vehicle's change in litres for a km, and Welch's interval between the two groups."""
    sums: dict[int, Array] = {}
    for trip in _on_fuel(trips):
        own = sums.setdefault(trip.vehicle, np.zeros((2, 2)))
        own[int(trip.start >= APRIL)] += trip.conditions.litres or 0, trip.conditions.km
    changes = {key: float(np.diff(np.log(own[:, 0] / own[:, 1]))[0]) for key, own in sums.items() if own.all()}
    groups = [[change for key, change in changes.items() if (key in coached) == wanted] for wanted in (True, False)]
    if min(map(len, groups)) < 2:
        return None
    low, high = stats.ttest_ind(*groups, equal_var=False).confidence_interval()
    return Interval(*(-np.expm1([(low + high) / 2, high, low])))


def _staged(real: Fleet, starts: dict[int, int], months_to_grow: float) -> Outcome:
    """Each trip says whether it was coached. The truth is the mean over the coached trips before the last stage."""
    trips, shares = [], []
    for key, start in starts.items():
        for trip in real[key]:
            months = (trip.start - start) / DAY_S / 30
            share = SAVING * (months >= 0) * (min(months / months_to_grow, 1) if months_to_grow else 1)
            trips.append(_saving(trip, share)._replace(coached=months >= 0))
            shares += [share] * (start <= trip.start < STAGES[-1])
    return Outcome(_softpedal(trips, None), float(np.mean(shares)))


def _by_speed(real: Fleet, calmer: Fleet, keys: list[int]) -> tuple[Outcome, Outcome]:
    """The truth is what the very same trips took less: in all, and with each trip weighed as the estimate weighs it."""
    coached = keys[: len(keys) // 2]
    pairs = [pair for key in coached for pair in zip(real[key], calmer[key], strict=True) if pair[0].start >= APRIL]
    before, after, km, has_motor = np.array(
        [
            (was.conditions.litres, now.conditions.litres, was.conditions.km, POWERTRAINS[was.powertrain].has_motor)
            for was, now in pairs
            if was.conditions.litres and now.conditions.litres
        ]
    ).T
    found = _softpedal([trip for key in keys for trip in (calmer if key in coached else real)[key]], coached)
    by_trip = -np.expm1(np.average(np.log(after / before), weights=weights_of(km, has_motor > 0)))
    return Outcome(found, 1 - after.sum() / before.sum()), Outcome(found, float(by_trip))


def _claims(share: Interval | None) -> bool:
    return share is not None and not share.low <= 0 <= share.high


def _scores(outcomes: list[Outcome]) -> list[str]:
    value, low, high, truth = 100 * np.array([(*one.share, one.truth) for one in outcomes if one.share]).T
    holds, width = np.mean((low <= truth) & (truth <= high)), high - low
    answered = f"{len(value) / len(outcomes):.0%}"
    return [answered, f"{value.mean():.1f}", f"{holds:.1%}", f"{np.median(width):.1f}", f"{np.mean(width <= 8):.0%}"]
