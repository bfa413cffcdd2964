"""Correcting fuel figures from the pump: between two full tanks, all that was bought was burnt."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Annotated, Literal, NamedTuple

import msgspec

from edge.core.vehicle import Vehicle

Calibration = dict[str, float]
"""A factor for each key that `key_of` gives."""
StatedCalibration = dict[str, Annotated[float, msgspec.Meta(gt=0, le=10)]]
Verdict = Literal["used", "older", "missed fill", "too little", "mixed sources", "out of line"]

# Pumps click off a litre or so apart, which swamps a smaller tank.
MIN_LITRES = 8.0
MAIN_SHARE = 0.8
AGREE = 0.15
MAX_TANKS = 6
# The factors that are believable. A lone tank gets a narrower range, as one missed fill would halve its factor.
_ONE_TANK = {"model": (0.7, 2.2), "map": (0.65, 1.6)}
_ONE_MEASURED_TANK = (0.75, 1.35)
_AGREEING_TANKS = (0.4, 3.0)


class Fill(NamedTuple):
    litres: float
    partial: bool
    missed: bool
    """A fill before this one went unrecorded."""
    burnt_before: Mapping[str, float]
    """Uncalibrated litres of all earlier trips, by key."""


class Tank(NamedTuple):
    """From one full tank to the next."""

    closing_fill: int
    key: str
    bought_l: float
    burnt_l: float
    verdict: Verdict


def key_of(source: str, vehicle: Vehicle) -> str:
    """The key of a calibration factor: the fuel source and the facts it uses, so that a changed fact voids it."""
    facts = {"maf": 1, "map": 2, "model": 3}.get(source, 0)
    return "/".join(
        [source, vehicle.fuel, f"{vehicle.displacement_l or 0:g}", f"{vehicle.mass_kg or 0:g}"][: 1 + facts]
    )


def calibrate(fills: Sequence[Fill]) -> tuple[Calibration, list[Tank]]:
    """The factors, and a verdict on each tank. `fills` are oldest first."""
    tanks = _tanks(fills)
    calibration = {}
    for key in {tank.key for tank in tanks}:
        own = [tank for tank in tanks if tank.key == key and tank.verdict == "out of line"]
        agreeing = _consensus(own[-2 * MAX_TANKS :], key)
        if used := agreeing[-MAX_TANKS:]:
            calibration[key] = round(sum(t.bought_l for t in used) / sum(t.burnt_l for t in used), 4)
        older = agreeing + own[: -2 * MAX_TANKS]
        tanks = [t._replace(verdict="used" if t in used else "older") if t in older else t for t in tanks]
    return calibration, tanks


def _tanks(fills: Sequence[Fill]) -> list[Tank]:
    tanks = []
    opening, bought, missed = None, 0.0, False
    for number, fill in enumerate(fills):
        bought, missed = bought + fill.litres, missed or fill.missed
        if fill.partial:
            continue
        if opening is not None:
            burnt = {key: litres - opening.burnt_before.get(key, 0) for key, litres in fill.burnt_before.items()}
            key, total = max(burnt, key=burnt.__getitem__, default=""), sum(burnt.values())
            verdict: Verdict = "out of line"
            if missed:
                verdict = "missed fill"
            elif bought < MIN_LITRES or total < MIN_LITRES / _AGREEING_TANKS[1]:
                verdict = "too little"
            elif burnt[key] < MAIN_SHARE * total:
                verdict = "mixed sources"
            tanks.append(Tank(number, key, bought, total, verdict))
        opening, bought, missed = fill, 0.0, False
    return tanks


def _consensus(tanks: list[Tank], key: str) -> list[Tank]:
    """The largest group of tanks with a like ratio of bought to burnt. An unrecorded fill or trip falls outside."""
    ratios = [tank.bought_l / tank.burnt_l for tank in tanks]
    groups = []
    for centre in ratios:
        near = [ratio for ratio in ratios if abs(ratio / centre - 1) <= AGREE]
        low, high = _AGREEING_TANKS if len(near) > 1 else _ONE_TANK.get(key.partition("/")[0], _ONE_MEASURED_TANK)
        if low <= median(near) <= high:
            groups.append(near)
    # The earliest of equal groups wins, so that one odd tank never moves the factor.
    best = max(groups, key=len, default=[])
    return [tank for tank, ratio in zip(tanks, ratios, strict=True) if ratio in best]
