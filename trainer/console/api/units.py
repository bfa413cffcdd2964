"""The units: their condition, their checks and their logs."""

import msgspec
from starlette.exceptions import HTTPException

from trainer.console.access import may_change
from trainer.console.api.routing import LIMIT, Limit, Offset, Open, Page, Routes, Search, page_of
from trainer.services.diagnosis import Condition
from trainer.services.unit_status import list_reports, unit_in_full
from trainer.wording.unit_status import ListedUnit, as_listed

routes = Routes("Units")


class UnitCounts(msgspec.Struct):
    conditions: dict[Condition, int]
    versions: dict[str, int]


class UnitWithLog(msgspec.Struct):
    """`log` is null for all but operators."""

    unit: ListedUnit
    log: list[str] | None


@routes.get("/units")
def enrolled_units(
    view: Open, q: Search = "", condition: Condition | None = None, limit: Limit = LIMIT, offset: Offset = 0
) -> Page[ListedUnit]:
    """The units, with the health that each last reported. Those that need a visit come first."""
    found = list_reports(view.catalogue, search=q, condition=condition).units
    return page_of(list(map(as_listed, found[offset : offset + limit])), len(found), offset)


@routes.get("/units/counts")
def unit_counts(view: Open) -> UnitCounts:
    """How many units are in each condition, and run each version."""
    listed = list_reports(view.catalogue)
    return UnitCounts(listed.conditions, listed.versions)


@routes.get("/units/{unit}")
def one_unit(view: Open, unit: str) -> UnitWithLog:
    """One unit, with the end of its log."""
    if (found := unit_in_full(view.catalogue, name=unit, with_log=may_change(view.user))) is None:
        raise HTTPException(404, "There is no such unit.")
    return UnitWithLog(as_listed(found.report), found.log)
