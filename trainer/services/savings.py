"""What coaching saved. The result is kept, and worked out again only when something has changed."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from importlib.metadata import version

import msgspec
from msgspec.structs import replace

from edge.core.errors import Choose, SoftpedalError
from edge.trips.energy import Tariff
from trainer.archive import analyses, conditions, rollups
from trainer.archive.catalogue import Catalogue
from trainer.archive.fills import fills_by_vehicle
from trainer.archive.periods import midnight_s
from trainer.archive.settings import settings_of
from trainer.savings.reckoning import Start, reckon
from trainer.savings.results import GroupSaving, LeftOut, Savings
from trainer.services import workers
from trainer.services.conditions import update
from trainer.services.grading import grade_waiting
from trainer.services.periods import FIRST_YEAR, LAST_YEAR
from trainer.services.progress import OnProgress, unwatched

log = logging.getLogger(__name__)

_SCOPE = f"savings {version('softpedal')}"
# A fit reads a row of every trip. Up to so many, that takes under a second.
ALWAYS_FITTED_TRIPS = 20_000
# Beyond that, new trips wait until they are this share of the coached ones, so each pays for a fixed number of rows.
WAITING_SHARE = 0.02


class _Kept(msgspec.Struct):
    found: Savings
    trips: int
    state: str
    """A hash of the trips, the fills and the prices."""


def savings(
    catalogue: Catalogue,
    *,
    since: date | None = None,
    vehicle_ids: Sequence[str] = (),
    cluster: str | None = None,
    on_progress: OnProgress = unwatched,
) -> Savings:
    """By each trip's own record, or with these vehicles coached from that day and all others never."""
    start = _start_of(catalogue, since, vehicle_ids) if since or vehicle_ids else None
    kept, is_fresh = kept_savings(catalogue, start)
    if kept and is_fresh:
        return kept
    with workers.sharing(cluster, catalogue.home) as in_order:
        grade_waiting(catalogue, in_order)
        for failure in update(catalogue, in_order=in_order, on_progress=on_progress):
            log.warning("%s", failure)
    with catalogue.transaction(write=False):
        rows, fills = conditions.dated_trips(catalogue), fills_by_vehicle(catalogue)
        stored, prices = conditions.count_trips(catalogue), _prices(catalogue)
        choices, state = _choices(catalogue, start), _state(catalogue)
    found = reckon(rows, fills, *prices, start)
    found = replace(found, left_out=replace(found.left_out, undated_or_unread=stored - len(rows)))
    with catalogue.transaction():
        analyses.save(catalogue, _scope(start), choices, msgspec.msgpack.encode(_Kept(found, stored, state)))
    return found


def kept_savings(catalogue: Catalogue, start: Start | None = None) -> tuple[Savings | None, bool]:
    """The result that was last worked out, if any, and whether it still stands. This is quick on any fleet."""
    with catalogue.transaction(write=False):
        if not (start or conditions.any_coached(catalogue)):
            left_out = LeftOut(unknown=conditions.count_unknown(catalogue))
            return Savings(GroupSaving("fuel", "coached trips"), left_out=left_out), True
        if stored := analyses.load(catalogue, _scope(start)):
            # Another version's result may not be readable, and is then worked out again.
            with suppress(msgspec.DecodeError):
                kept = msgspec.msgpack.decode(stored[0], type=_Kept)
                return _as_of_now(catalogue, kept) if stored[1] == _choices(catalogue, start) else (kept.found, False)
    return None, False


def _as_of_now(catalogue: Catalogue, kept: _Kept) -> tuple[Savings, bool]:
    found, newer = kept.found, conditions.count_trips(catalogue) - kept.trips
    if kept.trips > ALWAYS_FITTED_TRIPS and found.main.share and 0 < newer <= WAITING_SHARE * found.main.coached_trips:
        return replace(found, left_out=replace(found.left_out, waiting=newer)), True
    return found, not newer and kept.state == _state(catalogue)


def _start_of(catalogue: Catalogue, since: date | None, vehicle_ids: Sequence[str]) -> Start:
    if since is None:
        raise SoftpedalError("The vehicles have no date.", Choose("since", purpose="say when their coaching began"))
    if not vehicle_ids:
        raise SoftpedalError("The date has no vehicles.", Choose("vehicle", purpose="name each coached one"))
    if not FIRST_YEAR <= since.year <= LAST_YEAR:
        raise SoftpedalError(f"The date must lie in the years {FIRST_YEAR} to {LAST_YEAR}.")
    with catalogue.transaction(write=False):
        keys = {catalogue.vehicle(name).key for name in vehicle_ids}
    return Start(midnight_s(since, settings_of(catalogue.home).fleet.zone()), keys)


def _prices(catalogue: Catalogue) -> tuple[Tariff, float | None]:
    """Of energy, and of a unit."""
    display = settings_of(catalogue.home).display
    return display.terms(rollups.fuel_price(catalogue)).tariff, display.unit_price


def _scope(start: Start | None) -> str:
    return f"{_SCOPE} since a day" if start else _SCOPE


def _choices(catalogue: Catalogue, start: Start | None) -> str:
    """A hash of what the operator has asked for, set, imported or erased. No change of that waits."""
    return _hash(start, settings_of(catalogue.home).display, conditions.state_of_choices(catalogue))


def _state(catalogue: Catalogue) -> str:
    return _hash(_prices(catalogue), conditions.state_of_trips(catalogue))


def _hash(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()
