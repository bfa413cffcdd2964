"""What may predict a vehicle's zone, and which of that the fleet can act on."""

import re

import numpy as np
import pandas as pd

from edge.tabular.cells import fold, squash
from edge.trips import habits
from trainer.grid.ledger import Group, Ledger, Records

_FIELDS = ("listed", "year", "mass_kg", "displacement_l", "electrified", "km", "in_service", "retired")
_FROM_REPAIRS = re.compile(
    r"(?<!time.)(?<!hours.)(?<!minutes.)spen[dt]|"
    r"cost|expens|repair|mainten|downtime|breakdown|failure|workshop|kosten|cout|cheltu|repar|gasto|spes[ae]"
)
_OF_FUEL = re.compile(r"fuel|diesel|petrol|kraftstoff|carbura|combust")
MIN_TRIP_DAYS = 28


def group_of(records: Records, ledger: Ledger, fixed: tuple[str, ...], limits: list[str]) -> Group:
    vehicles = ledger.service.index
    facts = records.facts.reindex(vehicles)
    given = facts.reindex(columns=_FIELDS)
    own = facts.drop(columns=list(_FIELDS), errors="ignore")
    leaking = [name for name in own if _comes_from_repairs(name, own[name], ledger)]
    if leaking:
        limits.append(f"Not used, as they come from the repairs themselves: {', '.join(leaking)}.")
    own = own.drop(columns=leaking)

    inherent = pd.DataFrame(
        {"age_years": int(ledger.period.end[:4]) - given.year, "mass_kg": given.mass_kg, "km": given.km}
    )
    inherent = inherent.join(records.fuel).join(given[["displacement_l", "electrified"]])
    if given.year.isna().all():
        limits.append("No vehicle has a year, so nothing can be said of age.")
    table = own.combine_first(inherent).combine_first(_from_trips(records.habits.reindex(vehicles), ledger, limits))
    table = table.loc[vehicles, table.notna().any()]
    if scarce := table.columns[table.notna().mean() < 0.5].tolist():
        limits.append(
            f"Not used, as most vehicles lack them: {', '.join(scarce[:8])}{' and more' if scarce[8:] else ''}."
        )
    table = table.loc[:, (table.notna().mean() >= 0.5) & (table.nunique() > 1)].astype(float)

    if unknown := [
        name for name in fixed if squash(name) not in {squash(known) for known in (*table, *own, *inherent)}
    ]:
        limits.append(f"There is no predictor {unknown[0]!r} to hold fixed.")
    held = {squash(name) for name in (*inherent, *habits.FIXED, *fixed)}
    return Group(ledger.yearly, ledger.odd_months, table, np.array([squash(name) not in held for name in table], bool))


def _comes_from_repairs(name: str, values: pd.Series, ledger: Ledger) -> bool:
    if _FROM_REPAIRS.search(fold(name)) and not _OF_FUEL.search(fold(name)):
        return True
    known = values.notna()
    axes = ledger.yearly[known]
    totals = ledger.lines.groupby("vehicle").cost.sum().reindex(axes.index, fill_value=0)
    copies = pd.concat([axes, axes.mul(ledger.service.years[known], axis=0), totals], axis=1)
    copies = copies.loc[:, copies.std().to_numpy() > 0]
    return bool(values.nunique() >= 10 and any(abs(values[known].corr(copy)) > 0.9999 for _, copy in copies.items()))


def _from_trips(found: pd.DataFrame, ledger: Ledger, limits: list[str]) -> pd.DataFrame:
    if "days" not in found or found.days.isna().all():
        return found[[]]
    days, years = found.days.median(), ledger.period.years
    if days < min(MIN_TRIP_DAYS, 365 * years / 2):
        limits.append(
            f"The trips span {days:.0f} days and the repairs {years:g} years. That is too little to link them, so "
            f"habits from trips are not used until they span {MIN_TRIP_DAYS} days."
        )
        return found[[]]
    if days < 365 * years / 2:
        limits.append(f"The trips span {days:.0f} days, and stand for the driving of all {years:g} years of repairs.")
    return found.drop(columns="days")
