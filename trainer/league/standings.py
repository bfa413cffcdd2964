"""Ranking drivers by the energy that they use beyond the need, and saying where chance could explain it."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from edge.core.readings import Array
from trainer.archive.league import Sums
from trainer.savings.trips import Index

Verdict = Literal["better", "worse", "no clear difference"]
# Errors that no distance evens out, as shares of one trip's noise: in judging a vehicle's driving by its speeds, and
# in comparing drivers who take different roads in one vehicle.
VEHICLE_SHARE, ROUTE_SHARE = 0.16, 0.2
# And a vehicle drifts round the year by this share of its spread, beyond what the weather explains.
SEASON_SHARE = 0.55
Z_95 = 1.96
BLOCK = 16


class Standing(msgspec.Struct, frozen=True):
    """Energy is in litres, and a battery's counts as the litres that do the same work."""

    driver: str
    rank: int
    best_rank: int
    worst_rank: int
    """The ranks that are left open by the drivers who clearly differ from this one."""
    trips: int
    km: float
    used_l_per_100km: float
    excess_l_per_100km: float
    """Beyond what the league's usual driver would need in the same vehicles on the same roads."""
    low_l_per_100km: float
    high_l_per_100km: float
    excess_pct: float
    low_pct: float
    high_pct: float
    verdict: Verdict
    electric: bool
    """All of it came from a battery."""
    estimated: bool


def standings_of(rows: Sequence[Sums]) -> list[Standing]:
    """Best first. One driver alone has nobody to be compared with."""
    names, driver = np.unique([row.driver for row in rows], return_inverse=True)
    if (count := len(names)) < 2:
        return []
    columns = dict(zip(Sums._fields[1:], np.array([row[1:] for row in rows], float).T, strict=True))
    sums = {name: np.bincount(driver, column) for name, column in columns.items()}
    excess = np.log(sums["used_l"] / sums["need_l"])
    variance = (sums["noise_l_squared"] + (ROUTE_SHARE * sums["route_l"]) ** 2) / sums["need_l"] ** 2
    # Each is measured from the mean of all, which has their own error in it too.
    excess -= excess.mean()
    variance = variance * (1 - 2 / count) + variance.sum() / count**2
    vehicle = np.unique(columns["vehicle"], return_inverse=True)[1]
    for name, share in {"noise_l": VEHICLE_SHARE, "season_x_l": SEASON_SHARE, "season_y_l": SEASON_SHARE}.items():
        variance += _of_vehicles(share * columns[name] / sums["need_l"][driver], driver, vehicle)
    reach = Z_95 * np.sqrt(variance)
    shares = np.expm1([excess, excess - reach, excess + reach])
    used = 100 * sums["used_l"] / sums["km"]
    per_100km = shares * used / np.exp(excess)
    errors = (per_100km[2] - per_100km[1]) / 2 / np.sqrt(1 - 1 / count)
    behind, ahead = _clearly_apart(per_100km[0], errors)
    return [
        Standing(
            driver=str(names[at]),
            rank=rank,
            best_rank=1 + int(behind[at]),
            worst_rank=count - int(ahead[at]),
            trips=int(sums["trips"][at]),
            km=round(float(sums["km"][at]), 1),
            used_l_per_100km=round(float(used[at]), 3),
            excess_l_per_100km=round(float(per_100km[0, at]), 3),
            low_l_per_100km=round(float(per_100km[1, at]), 3),
            high_l_per_100km=round(float(per_100km[2, at]), 3),
            excess_pct=round(100 * float(shares[0, at]), 2),
            low_pct=round(100 * float(shares[1, at]), 2),
            high_pct=round(100 * float(shares[2, at]), 2),
            verdict="worse" if shares[1, at] > 0 else "better" if shares[2, at] < 0 else "no clear difference",
            electric=not sums["fuel_l"][at],
            estimated=bool(sums["estimated_trips"][at]),
        )
        for rank, at in enumerate(np.argsort(per_100km[0], kind="stable").tolist(), 1)
    ]


def _clearly_apart(excess: Array, errors: Array) -> tuple[Index, Index]:
    """For each driver, how many are clearly better, and how many clearly worse."""
    order = np.argsort(excess)
    excess, squares = excess[order], errors[order] ** 2
    counts = np.zeros((2, len(order)), int)
    # A block at a time, as all pairs of 10,000 drivers would take gigabytes.
    for end in range(BLOCK, len(order) + BLOCK, BLOCK):
        own, so_far = slice(end - BLOCK, end), slice(end)
        gaps = excess[own, None] - excess[so_far]
        is_worse = gaps * np.abs(gaps) > squares[own, None] + squares[so_far]
        counts[0, order[own]] += is_worse.sum(axis=1)
        counts[1, order[so_far]] += is_worse.sum(axis=0)
    return counts[0], counts[1]


def _of_vehicles(loads: Array, driver: Index, vehicle: Index) -> Array:
    """Each driver's variance from errors that belong to vehicles. What all drivers share of one cancels."""
    usual = np.bincount(vehicle, loads) / (driver.max() + 1)
    return np.asarray(np.bincount(driver, loads * (loads - 2 * usual[vehicle])) + usual @ usual)
