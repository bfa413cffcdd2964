"""A made-up fleet whose repairs have a known cause, or none."""

import csv
import io
from datetime import date, timedelta

import numpy as np

from edge.core.readings import Array

HABITS = ("harsh_braking", "harsh_starts", "harsh_cornering", "uneven_speed", "high_speed", "idling_pct")
# The paper's fleet, in tonnes.
_CLASSES = {(1.3, 3.5): 59, (5, 11): 21, (14, 26): 11}
_JOBS = {
    "Front brake pads and discs": 380,
    "Rear brake caliper seized": 310,
    "Replace front shock absorbers": 460,
    "Exhaust silencer blowing": 240,
    "Replace clutch": 1100,
    "Alternator not charging": 420,
    "Air con regas": 110,
    "Puncture repair, two new tyres": 260,
    "Door mirror broken": 150,
    "AdBlue pump fault": 620,
    "Oil and filter change": 140,
    "Towed in after collision": 1400,
}

Rows = list[dict[str, object]]


def make_fleet(
    seed: int, cause: str | None, count: int = 91, end: date = date(2025, 12, 31), years: int = 3, effect: float = 0.45
) -> tuple[Rows, Rows, Array]:
    """Vehicles, repairs, and each driver's temper.

    All habits go with the temper, so only a careful analysis finds the `cause`. A standard deviation of that raises the
    rate of repairs by `effect`, as a natural log, and their cost by half as much.
    """
    rng = np.random.default_rng(seed)
    temper = rng.normal(size=count)
    scores = {name: 0.6 * temper + 0.8 * rng.normal(size=count) for name in HABITS}
    wear = effect * scores[cause] if cause else np.zeros(count)
    classes = [span for span, share in _CLASSES.items() for _ in range(share)]
    vehicles: Rows = []
    repairs: Rows = []
    for number in range(count):
        tonnes = rng.uniform(*classes[number * len(classes) // count])
        name = f"{'Van' if tonnes < 4 else 'Lorry'} {number + 1:02}"
        facts = {"year": end.year - years - int(rng.integers(9)), "mass_kg": round(tonnes * 1000, -1)}
        habits = {habit: round(float(6 * np.exp(0.35 * values[number])), 2) for habit, values in scores.items()}
        vehicles.append({"vehicle": name, **facts, "km": int(rng.uniform(15, 60)) * 1000, **habits})
        for _ in range(rng.poisson(4 * years * np.exp(wear[number] + rng.normal(0, 0.15)))):
            job, day = str(rng.choice(list(_JOBS))), end - timedelta(int(rng.integers(365 * years)))
            cost = _JOBS[job] * np.exp(wear[number] / 2 + rng.normal(0, 0.4))
            figures = {"cost": round(float(cost), 2), "downtime_h": round(float(cost) / 60 + 1, 1)}
            repairs.append({"vehicle": name, "date": day, "description": job, **figures})
        for year in range(years):
            day = end - timedelta(365 * year + int(rng.integers(365)))
            repairs.append({"vehicle": name, "date": day, "description": "MOT test", "cost": 55, "downtime_h": 2})
    return vehicles, repairs, scores[cause] if cause else temper


def as_csv(rows: Rows) -> bytes:
    writer = csv.DictWriter(out := io.StringIO(), list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()
