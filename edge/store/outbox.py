"""Which trips the trainer has, and making room on a full card."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from edge.store.store import Store, samples_of

log = logging.getLogger(__name__)

# About five hundred hours of driving. Below it, the readings that the trainer has make way.
LOW_BYTES = 200_000_000
# Below this the next trips could not be saved, and the newest driving matters most.
LAST_BYTES = 20_000_000
# Unsent trips make way only where the database is at least this share of what fills the disk.
OWN_SHARE = 0.25
_DROPPED_NOTE, _RENAMES_NOTE = "dropped", "renames"
_OURS = "summary IS NOT NULL AND NOT other_trainer"
_WHOLE = f"summary IS NOT NULL AND EXISTS (SELECT 1 FROM {samples_of('seq')})"
# Another trainer is told only enough to have a trip erased.
_TRIP_OWNERS = "iif(other_trainer, '', vehicle_id), recorded_for, iif(other_trainer, NULL, driver)"


class Owners(NamedTuple):
    vehicle_id: str
    recorded_for: str | None
    driver: str | None


def inventory(store: Store) -> list[str]:
    """The closed trips that this trainer should have."""
    return _ids(store, _OURS)


def by_owner(store: Store) -> dict[Owners, list[str]]:
    """The ids of all closed trips, of the logs joined into them, and of all fills."""
    found = defaultdict(list)
    for one, *owners in store.db.execute(
        f"SELECT id, {_TRIP_OWNERS} FROM trips WHERE summary IS NOT NULL"
        f" UNION ALL SELECT alias, {_TRIP_OWNERS} FROM aliases JOIN trips ON id = trip WHERE summary IS NOT NULL"
        " UNION ALL SELECT id, coalesce(vehicle_id, ''), recorded_for, NULL FROM fills"
    ):
        found[Owners(*owners)].append(one)
    return found


def stored_during(store: Store, boot: str) -> dict[str, float]:
    """The monotonic time at which each fill and unsent trip of this boot began."""
    query = "SELECT id, monotonic_s FROM {} WHERE boot = ?1 AND monotonic_s IS NOT NULL"
    both = f"{query.format('trips')} AND NOT sent UNION ALL {query.format('fills')}"
    return dict(store.db.execute(both, [boot]).fetchall())


def unsent(store: Store) -> list[str]:
    """The closed trips that still have to be uploaded, oldest first."""
    return _ids(store, f"NOT sent AND {_WHOLE}")


def acknowledge(store: Store, trip_id: str) -> None:
    store.db.execute("UPDATE trips SET sent = 1 WHERE id = ?", [trip_id])


def reconcile(store: Store, safe: set[str]) -> None:
    """Marks exactly the `safe` trips as sent. A trainer that was restored from a backup has fewer than before."""
    rows = store.db.execute(f"SELECT id, sent FROM trips WHERE {_OURS}").fetchall()
    changes = [(not sent, trip_id) for trip_id, sent in rows if bool(sent) != (trip_id in safe)]
    store.db.conn.executemany("UPDATE trips SET sent = ? WHERE id = ?", changes)


def set_apart(store: Store, is_another_vehicle: Callable[[str], bool]) -> None:
    """Trips and fills made while the unit was in another vehicle are marked as recorded for that one's VIN."""
    for table in ("trips", "fills"):
        unmarked = "recorded_for IS NULL AND vehicle_id IS NOT NULL"
        labels = [row[0] for row in store.db.execute(f"SELECT DISTINCT vehicle_id FROM {table} WHERE {unmarked}")]
        query = f"UPDATE {table} SET recorded_for = vehicle_id WHERE {unmarked} AND vehicle_id = ?"
        store.db.conn.executemany(query, zip(filter(is_another_vehicle, labels)))


def hand_over(store: Store, earlier: str) -> None:
    """On enrolling for another vehicle, the stored trips and fills stay the earlier one's."""
    for table in ("trips", "fills"):
        store.db.execute(f"UPDATE {table} SET recorded_for = ? WHERE recorded_for IS NULL", [earlier])


def leave_trainer(store: Store, vehicle: str) -> None:
    """On joining another trainer, what the earlier one has of other vehicles than this is not sent again."""
    store.db.execute("UPDATE trips SET other_trainer = sent AND coalesce(recorded_for != ?, 0)", [vehicle])


def dropped(store: Store) -> int:
    """How many trips were given up before the trainer had them."""
    return msgspec.json.decode(store.note(_DROPPED_NOTE) or "0", type=int)


def count_dropped(store: Store, change: int) -> None:
    store.save_note(_DROPPED_NOTE, max(dropped(store) + change, 0))


def renames(store: Store) -> int:
    return msgspec.json.decode(store.note(_RENAMES_NOTE) or "0", type=int)


def count_rename(store: Store) -> None:
    store.save_note(_RENAMES_NOTE, renames(store) + 1)


def room_bytes(store: Store) -> int:
    """The free space on the disk, plus the database's free pages."""
    pages, size = (store.db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("freelist_count", "page_size"))
    return shutil.disk_usage(store.path.parent).free + int(pages * size)


def prune_one(store: Store) -> bool:
    """Gives up one trip's readings if the card is short of room. Its summary stays, for trends and calibration."""
    with store.transaction(write=False):
        if (room := room_bytes(store)) >= LOW_BYTES:
            return False
    with store.transaction():
        spare = _ids(store, f"sent AND {_WHOLE}", 1)
        if not spare and room < LAST_BYTES and _fills_the_disk(store) and (spare := _ids(store, _WHOLE, 1)):
            count_dropped(store, 1)
            log.error("The card is full, so the readings of trip %s are dropped before a trainer had them.", spare[0])
        for trip_id in spare:
            store.delete_readings(trip_id)
    return bool(spare)


def _fills_the_disk(store: Store) -> bool:
    """Whether the database is what fills the disk, and is large enough that making room costs under a tenth of it."""
    size = store.path.stat().st_size
    return size >= max(OWN_SHARE * shutil.disk_usage(store.path.parent).used, 10 * LAST_BYTES)


def _ids(store: Store, where: str, limit: int = -1) -> list[str]:
    return [row[0] for row in store.db.execute(f"SELECT id FROM trips WHERE {where} ORDER BY seq LIMIT {limit}")]
