"""What the weekly report tells."""

from datetime import timedelta
from typing import NamedTuple

from trainer.archive import rollups
from trainer.archive.catalogue import Catalogue
from trainer.archive.periods import Period, count_vehicles, day_of
from trainer.archive.rollups import Scope, Totals
from trainer.archive.settings import settings_of
from trainer.archive.units import list_units
from trainer.savings.results import Savings
from trainer.services import league, needs, servicing
from trainer.services.alerts import ServiceDue, ServiceOverdue, UnitUnheard
from trainer.services.league import League
from trainer.services.overview import Raised, fleet_status, raised_in
from trainer.services.savings import savings
from trainer.services.servicing import Plan

# A night's drivers have come home and uploaded by then.
REPORT_HOUR = 7


class Weekly(NamedTuple):
    week: Period
    totals: Totals
    before: Totals
    """Of the week before."""
    vehicles: int
    """How many drove."""
    units_behind: int
    """How many units have not called since the week's last day began, and so may hold more of its trips."""
    alerts: list[Raised]
    """Without those of services, which `services` has."""
    services: Plan
    savings: Savings
    """Since coaching began. A week alone is too short to tell."""
    league: League


def last_week(catalogue: Catalogue, now: float) -> Period:
    """The seven days before the newest report day."""
    settings = settings_of(catalogue.home)
    today = day_of(now - 3600 * REPORT_HOUR, zone := settings.fleet.zone())
    report_day = today - timedelta((today.weekday() - settings.messages.weekday) % 7)
    return Period(report_day - timedelta(7), report_day - timedelta(1), zone)


def weekly(catalogue: Catalogue, week: Period) -> Weekly:
    needs.update(catalogue)
    last_day_s = week._replace(first=week.last).since_s
    with catalogue.transaction(write=False):
        totals, before = (rollups.totals_of(catalogue, Scope(), period) for period in (week, week.before()))
        vehicles = count_vehicles(catalogue, week)
        in_use = (unit for unit in list_units(catalogue) if not unit.revoked and unit.last_seen)
        behind = sum((unit.last_seen or 0) < last_day_s for unit in in_use)
    told_otherwise = (ServiceDue, ServiceOverdue, UnitUnheard)
    alerts = [one for one in raised_in(fleet_status(catalogue).vehicles) if not isinstance(one.alert, told_otherwise)]
    return Weekly(
        week,
        totals,
        before,
        vehicles,
        behind,
        alerts,
        servicing.plan(catalogue),
        savings(catalogue),
        league.league(catalogue, period=week),
    )
