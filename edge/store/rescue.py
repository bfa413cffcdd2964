"""Setting a damaged database aside, and carrying over all that can still be read from it."""

import logging
from contextlib import suppress
from itertools import count
from pathlib import Path

from edge.errors import StoreError
from edge.readings import to_matrix
from edge.store.store import Store, plain_errors

log = logging.getLogger(__name__)


def set_aside(path: Path) -> Path:
    """Never deletes. The log files go first, as a stale one beside a new database would spoil that too."""
    with plain_errors(path):
        aside = next(p for n in count(1) if not (p := path.with_name(f"damaged-{n}-{path.name}")).exists())
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    log.warning("The database was damaged. It is kept as %s, and a new one is started.", aside)
    return aside


def salvage(aside: Path, store: Store) -> None:
    """Trip by trip, so that a bad page costs only the trips that lie on it."""
    with suppress(StoreError), Store(aside) as old:
        with suppress(StoreError), old.transaction(write=False), store.transaction():
            for vehicle_id, profile in old.profiles().items():
                store.save_profile(vehicle_id, profile)
        saved = misses = 0
        # By number, since a scan of the table would stop at its first bad page.
        for seq in count(1):
            before = saved
            with suppress(StoreError):
                saved += _copy_trip(old, seq, store)
            misses = 0 if saved > before else misses + 1
            if misses > 500:
                break
        log.warning("%d trips were carried over from %s.", saved, aside.name)


def _copy_trip(old: Store, seq: int, store: Store) -> bool:
    with old.transaction(write=False):
        trips = old.trips("seq = ?", [seq])
        if not trips:
            return False
        trip, readings = trips[0], old.readings(trips[0].id)
    shown = None
    with suppress(StoreError), old.transaction(write=False):
        shown = old.derived(trip.id)
    with store.transaction():
        if store.trip(trip.id) is None:
            store.save_trip(trip)
            store.add_readings(trip.id, 0, to_matrix(readings))
            if shown:
                store.save_derived(trip.id, shown)
    return True
