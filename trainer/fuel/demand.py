"""A vehicle's demand model: what its motion costs, with no engine load among the inputs.

It is the factory's Willans line with this vehicle's own coefficients, drag and rolling resistance. Every
coefficient is positive, so that less speed, less acceleration and fewer revs can only save.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear, minimize
from sklearn.linear_model import LinearRegression

from edge.core.measures import KMH_PER_MS
from edge.core.readings import Array, Columns
from edge.core.vehicle import Vehicle
from edge.signals.power import Body, body_of, engine_terms, kind_of
from trainer.exporting.onnx_export import Fitted, from_sklearn
from trainer.fuel.inputs import matrix, thinned

TERMS = {"fired_share": "share", "fired_lps": "L/s", "fired_lps_krpm": "L/s x 1000 rpm", "work_kw": "kW"}
# Typical coefficients, which settle those that a vehicle's driving leaves open, and the least that each can be.
_TYPICAL = {
    "petrol": np.array([0.15, 0.06, 0.012, 0.27]),
    "diesel": np.array([0.12, 0.035, 0.008, 0.22]),
    # Its engine runs at high load whatever the wheels need, so revs count for more and the wheels' work for less.
    "hybrid": np.array([0.16, 0.063, 0.029, 0.13]),
}
_MIN_COEFFICIENTS = np.array([0, 0.01, 0, 0.08])
# Sums over this long let noise in acceleration, and the lag of the slope, cancel. Left in, both flatten the fit.
BLOCK_S = 40
SLOPE_LAG_M = 100.0
MAX_ROWS = 40_000
# How far drag and rolling resistance are expected to be from the usual, as natural logs.
_BODY_SD = 0.4


class Demand(NamedTuple):
    body: Body
    coefficients: Array

    def lph(self, rows: Columns) -> Array:
        return terms(rows, self.body) @ self.coefficients


def without_lag(rows: Columns) -> Columns:
    """The rows with slope and acceleration moved back in time. The cab's values lag, which would flatten the fit."""
    follows = np.diff(rows["time"], append=np.inf) == 1
    accel = rows["accel_ms2"]
    centred = np.where(follows, (accel + np.roll(accel, -1)) / 2, accel)
    # A break in the rows counts as a long distance, so that no slope is taken from beyond it.
    along = np.cumsum(rows["speed_kmh"] / KMH_PER_MS + 1e-3 + 10 * SLOPE_LAG_M * np.roll(~follows, 1), dtype=float)
    ahead = np.searchsorted(along, along + SLOPE_LAG_M, side="right") - 1
    return rows | {"smooth_accel_ms2": centred, "slope_deg": rows["slope_deg"][ahead]}


def terms(rows: Columns, body: Body) -> Array:
    return matrix(engine_terms(rows, body), TERMS).astype(float)


def block_starts(rows: Columns, block_s: int) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(rows["time"] // block_s, prepend=-1))


def solve(rows: Columns, vehicle: Vehicle) -> Demand:
    rows = without_lag(thinned(rows, MAX_ROWS, 10 * BLOCK_S))
    usual_body, usual = body_of(vehicle), _TYPICAL[kind_of(vehicle)]
    starts = block_starts(rows, BLOCK_S)
    burnt = np.add.reduceat(rows["sensed_lph"].astype(float), starts)
    # Errors grow with the rate, and idling would otherwise count for nothing.
    weights = 1 / np.sqrt(burnt + 0.2 * burnt.mean())
    noise = 0.15 * np.sqrt(burnt.mean())

    def fit(logs: Array) -> tuple[float, Demand]:
        drag, rolling = np.exp(logs) * (usual_body.drag_area_m2, usual_body.rolling_resistance)
        body = usual_body._replace(drag_area_m2=float(drag), rolling_resistance=float(rolling))
        summed = np.add.reduceat(terms(rows, body), starts) * weights[:, None] / noise
        # Neighbouring blocks share wind and weather, so the typical values get the weight of several blocks.
        system = np.vstack((summed, np.diag(3 / usual))), np.concatenate((burnt * weights / noise, np.full(4, 3)))
        solution = lsq_linear(*system, bounds=(_MIN_COEFFICIENTS, np.inf), method="bvls")
        return 2 * solution.cost + 9 * float(logs @ logs) / _BODY_SD**2, Demand(body, solution.x)

    simplex = {"initial_simplex": [[0, 0], [0.3, 0], [0, 0.3]], "xatol": 0.02, "fatol": np.inf}
    best = fit(minimize(lambda logs: fit(logs)[0], [0, 0], method="Nelder-Mead", options=simplex).x)[1]
    return best._replace(coefficients=best.coefficients * rows["sensed_lph"].sum() / best.lph(rows).sum())


def fit(rows: Columns, vehicle: Vehicle) -> Fitted:
    body, coefficients = solve(rows, vehicle)
    # The highest torque seen, as the model's power per 1000 rpm.
    torque = terms(rows, body)[:, -1] / np.maximum(rows["rpm"] / 1000, 1)
    parameters = body._asdict() | {"strong_kw_per_krpm": float(np.percentile(torque, 99))}
    line = LinearRegression()
    line.coef_, line.intercept_, line.n_features_in_ = coefficients, 0.0, len(TERMS)
    return from_sklearn(line, TERMS, "L/h", terms(thinned(rows, MAX_ROWS), body))._replace(parameters=parameters)
