"""Which trips the trainer has, and making room on a full card."""

import logging
import shutil

import msgspec

from edge.store.store import Store

log = logging.getLogger(__name__)

# About five hundred hours of driving. Below it, the readings that the trainer has make way.
LOW_BYTES = 200_000_000
# Below this the next trips could not be saved, and the newest driving matters most.
LAST_BYTES = 20_000_000
_DROPPED_NOTE = "dropped"
# A trip that went to the trainer for an earlier vehicle is none of this enrolment's business.
_OURS = "summary IS NOT NULL AND NOT (sent AND recorded_for IS NOT NULL)"


def inventory(store: Store) -> list[str]:
    return _ids(store, _OURS)


def earlier(store: Store) -> list[tuple[str, str, str | None, int]]:
    """The other closed trips: each one's id, vehicle, driver and start."""
    query = f"SELECT id, recorded_for, driver, start FROM trips WHERE summary IS NOT NULL AND NOT ({_OURS})"
    return store.db.execute(query).fetchall()


def unsent(store: Store) -> list[str]:
    """Oldest first."""
    return _ids(store, f"NOT sent AND {_whole(store)}")


def recorded_for(store: Store, trip_id: str) -> str | None:
    name: str | None = store.db.execute("SELECT recorded_for FROM trips WHERE id = ?", [trip_id]).fetchone()[0]
    return name


def acknowledge(store: Store, trip_id: str) -> None:
    store.db.execute("UPDATE trips SET sent = 1 WHERE id = ?", [trip_id])


def reconcile(store: Store, safe: set[str]) -> None:
    """`safe` is all that the trainer has. One that was restored from a backup has less than it once did."""
    rows = store.db.execute(f"SELECT id, sent FROM trips WHERE {_OURS}").fetchall()
    changes = [(not sent, trip_id) for trip_id, sent in rows if bool(sent) != (trip_id in safe)]
    store.db.conn.executemany("UPDATE trips SET sent = ? WHERE id = ?", changes)


def erase(store: Store, trip_ids: list[str]) -> int:
    store.db.execute("PRAGMA secure_delete = ON")
    found = set(trip_ids) & set(_ids(store, "summary IS NOT NULL")) if trip_ids else set()
    for trip_id in found:
        store.delete_trip(trip_id)
    return len(found)


def hand_over(store: Store, earlier: str, now: str) -> None:
    """On enrolling for another vehicle, the stored trips stay the earlier one's."""
    store.db.execute("UPDATE trips SET recorded_for = nullif(coalesce(recorded_for, ?), ?)", [earlier, now])


def dropped(store: Store) -> int:
    """How many trips were given up before the trainer had them."""
    return msgspec.json.decode(store.note(_DROPPED_NOTE) or "0", type=int)


def room_bytes(store: Store) -> int:
    """The database reuses its own free pages."""
    pages, size = (store.db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("freelist_count", "page_size"))
    return shutil.disk_usage(store.path.parent).free + int(pages * size)


def prune_one(store: Store) -> bool:
    """Gives up one trip's readings if the card is short of room. Its summary stays, for trends and calibration."""
    with store.transaction(write=False):
        if (room := room_bytes(store)) >= LOW_BYTES:
            return False
    with store.transaction():
        spare = _ids(store, f"sent AND {_whole(store)}", 1)
        if not spare and room < LAST_BYTES and (spare := _ids(store, _whole(store), 1)):
            store.save_note(_DROPPED_NOTE, dropped(store) + 1)
            log.error("The card is full, so the readings of trip %s are dropped before a trainer had them.", spare[0])
        for trip_id in spare:
            store.delete_readings(trip_id)
    return bool(spare)


def _whole(store: Store) -> str:
    return f"summary IS NOT NULL AND EXISTS (SELECT 1 FROM {store.samples_of('seq')})"


def _ids(store: Store, where: str, limit: int = -1) -> list[str]:
    return [row[0] for row in store.db.execute(f"SELECT id FROM trips WHERE {where} ORDER BY seq LIMIT {limit}")]
