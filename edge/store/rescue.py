"""Setting a damaged database aside, and carrying over all that can still be read from it."""

import logging
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from edge.errors import DamagedStoreError
from edge.readings import to_matrix
from edge.store.sqlite import plain_errors
from edge.store.store import Store

log = logging.getLogger(__name__)
T = TypeVar("T")

# This many trip numbers in a row with nothing to read are the end of the table.
MAX_HOLE = 500


def set_aside(path: Path) -> None:
    """Never deletes. The log files go first, as a stale one beside a new database would spoil that too."""
    with plain_errors(path):
        aside = next(p for n in count(1) if not (p := path.with_name(f"damaged-{n}-{path.name}")).exists())
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    log.warning("The database was damaged. It is kept as %s, and a new one is started.", aside)


def salvage(store: Store) -> None:
    """Takes up each damaged file that has not been gone through yet. A full disk only puts that off."""
    for aside in sorted(store.path.parent.glob(f"damaged-*-{store.path.name}")):
        with store.transaction(write=False):
            if store.note(f"salvaged {aside.name}"):
                continue
        saved = 0
        if old := _try(partial(Store, aside, damaged=True)):
            with old:
                _copy_memory(old, store)
                saved = _copy_trips(old, store)
        with store.transaction():
            store.save_note(f"salvaged {aside.name}", True)
        log.warning("%d trips were carried over from %s.", saved, aside.name)


def _try(read: Callable[[], T], old: Store | None = None) -> T | None:
    """None for what the damage has taken."""
    with suppress(DamagedStoreError), old.transaction(write=False) if old else nullcontext():
        return read()
    return None


def _copy_memory(old: Store, store: Store) -> None:
    profiles, calibrations, fills = _try(old.profiles, old), _try(old.calibrations, old), _try(old.fills, old)
    with store.transaction():
        for vehicle_id, profile in ((profiles or {}) | store.profiles()).items():
            store.save_profile(vehicle_id, profile)
        store.save_calibrations((calibrations or {}) | store.calibrations())
        known = {(fill.time, fill.litres) for fill in store.fills()}
        for fill in fills or ():
            # Trips get new places here, so a fill's own time has to place it from now on.
            if (fill.time, fill.litres) not in known:
                store.add_fill(replace(fill, after_seq=None))


def _copy_trips(old: Store, store: Store) -> int:
    """By number, since a scan of the table would stop at its first bad page."""
    saved = seq = last_found = 0
    while (seq := seq + 1) - last_found < MAX_HOLE:
        for trip in _try(partial(old.trips, "seq = ?", [seq]), old) or ():
            last_found = seq
            readings, shown = (_try(partial(read, trip.id), old) for read in (old.readings, old.derived))
            with store.transaction():
                if readings and store.trip(trip.id) is None:
                    store.save_trip(trip)
                    store.add_readings(trip.id, 0, to_matrix(readings))
                    if shown:
                        store.save_derived(trip.id, shown)
                    saved += 1
    return saved
