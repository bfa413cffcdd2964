"""The repair records as the analysis takes them: visits within a period, over each vehicle's time in service."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from edge.core.measures import DAY_S, counted, iso_time
from edge.core.readings import Mask
from edge.core.vehicle import weight_class
from trainer.grid.results import ADD_REPAIRS, NoRecordsError, Options, Period
from trainer.repair_notes.systems import MANDATORY

INVOICE_DAYS = 60
YEAR_DAYS = 365.25
# In a shorter time, a single repair would scale up to many a year.
MIN_SERVICE_DAYS = 60
RECENT_DAYS = 90
# A vehicle that no vehicles file lists is taken to be out of service during a gap in its repairs, if the gap is this
# long and at its usual rate would have held this many.
ABSENT_DAYS, ABSENT_REPAIRS = 730, 6


class Records(NamedTuple):
    """The tables that an analysis reads. Each has the `vehicle` as its index or as a column."""

    lines: pd.DataFrame
    """With `day`, `cost`, `downtime`, `invoice` and `system`."""
    facts: pd.DataFrame
    """A row for every vehicle."""
    habits: pd.DataFrame
    """From trips, with the `days` that those span."""
    fuel: pd.DataFrame


class Group(NamedTuple):
    """Some vehicles' yearly figures and predictors, with the rows in the same order in each table."""

    yearly: pd.DataFrame
    odd_months: pd.DataFrame
    """The part of `yearly` that fell in odd-numbered months."""
    predictors: pd.DataFrame
    actionable: Mask

    def among(self, chosen: pd.Series) -> "Group":
        return Group(self.yearly[chosen], self.odd_months[chosen], self.predictors[chosen], self.actionable)


class Ledger(NamedTuple):
    period: Period
    service: pd.DataFrame
    """For each vehicle its `first` day, the `end` after its last, its `years` and its `weight_class`."""
    lines: pd.DataFrame
    visits: pd.DataFrame
    """With `vehicle` and `day`, in that order."""
    yearly: pd.DataFrame
    odd_months: pd.DataFrame
    before: pd.DataFrame
    """`yearly` as it stood some weeks ago, for the vehicles that had half a year by then."""


def ledger_of(records: Records, options: Options, limits: list[str]) -> Ledger:
    """Sums the period's repairs by visit and vehicle, and adds to `limits` what the records cannot tell."""
    lines = records.lines
    first = lines.day.min() if options.since is None else options.since // DAY_S
    end = lines.day.max() + 1 if options.until is None else options.until // DAY_S + 1
    lines = lines[(lines.day >= first) & (lines.day < end)]
    if lines.empty:
        raise NoRecordsError("There are no repairs in that period.", ADD_REPAIRS)
    service = _service(records.facts, lines, int(first), int(end), limits)
    own = service.reindex(lines.vehicle)
    outside = ~((lines.day.to_numpy() >= own["first"].to_numpy()) & (lines.day.to_numpy() < own["end"].to_numpy()))
    if outside.any():
        limits.append(f"{outside.sum()} repair lines are outside their vehicle's time in service, or of one left out.")
    repairs = lines[~outside & (lines.system != MANDATORY)]

    # An invoice that runs over several days is one visit, and so are several on one day.
    began, ended = (repairs.groupby(["vehicle", "invoice"]).day.transform(end) for end in ("min", "max"))
    # An invoice number that recurs for longer is only a label, such as "cash".
    days = began.where(ended - began <= INVOICE_DAYS, repairs.day).astype(int)
    totals = (
        repairs.assign(day=days)
        .groupby(["vehicle", "day"], as_index=False)
        .agg(cost=("cost", "sum"), dearest=("cost", "max"), cheapest=("cost", "min"), downtime=("downtime", "max"))
    )
    # A credit note alone is no visit.
    totals["frequency"] = ~((totals.cheapest < 0) & (totals.dearest <= 0)) * 1.0
    axes = ["frequency", *_second_axis(repairs, options.axis, limits)]

    def yearly(visits: pd.DataFrame, years: pd.Series = service.years) -> pd.DataFrame:
        sums = visits.groupby("vehicle")[axes].sum().reindex(service.index, fill_value=0)
        return sums.div(years, axis=0).round(4)

    odd = totals.day.to_numpy().astype("datetime64[D]").astype("datetime64[M]").astype(int) % 2 == 1
    period = Period(iso_time(first * DAY_S)[:10], iso_time((end - 1) * DAY_S)[:10], round((end - first) / YEAR_DAYS, 2))
    if period.years < 0.5:
        limits.append(f"The records span {end - first} days, so the yearly figures are rough.")
    visits = totals.loc[totals.frequency > 0, ["vehicle", "day"]]
    years_then = (service.end.clip(upper=end - RECENT_DAYS) - service["first"]) / YEAR_DAYS
    before = yearly(totals[totals.day < end - RECENT_DAYS], years_then.where(years_then >= 0.5)).dropna()
    return Ledger(period, service, lines, visits, yearly(totals), yearly(totals[odd]), before)


def _second_axis(lines: pd.DataFrame, axis: str, limits: list[str]) -> list[str]:
    if not (lines[axis] > 0).any():
        limits.append(f"The repairs have no {axis}, so the grid has frequency alone.")
        return []
    if axis == "cost" and (unknown := lines.cost.isna().mean()) > 0.05:
        limits.append(f"{unknown:.0%} of the repair lines have no cost, and count as free.")
    return [axis]


def _service(facts: pd.DataFrame, lines: pd.DataFrame, first: int, end: int, limits: list[str]) -> pd.DataFrame:
    facts = facts.reindex(columns=["listed", "year", "mass_kg", "in_service", "retired"])
    seen = lines.groupby("vehicle").day.agg(["min", "max", "nunique"]).reindex(facts.index)
    # A model year can go on sale the year before, so a repair before it moves the start.
    built = facts.year.map(lambda year: datetime(int(year), 1, 1, tzinfo=UTC).timestamp() / DAY_S, na_action="ignore")
    starts = (
        (facts.in_service // DAY_S).fillna(built.astype(float).clip(upper=seen["min"])).fillna(first).clip(lower=first)
    )
    ends = (facts.retired // DAY_S + 1).fillna(end).clip(upper=end)

    usual_gap = (seen["max"] - seen["min"] + YEAR_DAYS) / seen["nunique"]
    absent_from = np.maximum(ABSENT_DAYS, ABSENT_REPAIRS * usual_gap).where(facts.listed.isna())
    came, went = seen["min"] - starts > absent_from, ends - seen["max"] > absent_from
    starts, ends = starts.mask(came, seen["min"] - usual_gap // 1), ends.mask(went, seen["max"] + usual_gap // 1)
    if (came | went).any():
        limits.append(
            f"{(came | went).sum()} vehicles are silent for years at one end of the records, and are taken to have "
            "been out of service then. A vehicles file with in_service and retired settles that."
        )
    long_enough = ends - starts >= min(MIN_SERVICE_DAYS, (end - first) / 2)
    if not long_enough.any():
        raise NoRecordsError("No vehicle was in service in the period of the repairs. Check in_service and retired.")
    if len(short := facts.index[~long_enough]):
        named = ", ".join(short[:5]) + (f" and {len(short) - 5} more" if len(short) > 5 else "")
        limits.append(f"Left out, as they were hardly or not in service in the period: {named}.")
    if unknown := int(facts.mass_kg[long_enough].isna().sum()):
        limits.append(f"No mass_kg, and so no weight class: {counted(unknown, 'vehicle')}.")
    service = pd.DataFrame({"first": starts, "end": ends, "years": (ends - starts) / YEAR_DAYS})
    return service.assign(weight_class=facts.mass_kg.map(weight_class, na_action="ignore"))[long_enough]
