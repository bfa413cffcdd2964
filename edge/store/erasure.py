"""Erasing trips and fills from the unit's database, with every other copy of them."""

import mmap
from collections.abc import Collection
from pathlib import Path

from edge.core.names import name_hash
from edge.logs.identity import fingerprint
from edge.store import rescue
from edge.store.store import CAR_NOTE, SHIFT_NOTE, Store

# Names the last erasure of the whole vehicle that was carried out.
VEHICLE_NOTE = "vehicle erasure"


def erase(store: Store, ids: Collection[str], in_damaged_files: bool = True) -> int:
    """Deletes the closed trips and the fills with these ids, and gives the number of trips. Follow it with `scrub`."""
    wanted = set(ids)
    if not wanted:
        return 0
    joined = {trip_id for alias, trip_id in store.aliases().items() if alias in wanted}
    trips = [trip for trip in store.trips() if trip.summary and (trip.id in wanted or trip.id in joined)]
    fills = [fill for fill in store.fills() if fill.id in wanted]
    for path in rescue.set_aside_files(store.path) if in_damaged_files else ():
        if any(_mentions(file, wanted | joined) for file in path.parent.glob(f"{path.name}*")):
            rescue.discard(store, path)
    for trip in trips:
        store.note_erased([*store.ids_of(trip.id), fingerprint(trip.start, store.readings(trip.id))])
        store.delete_trip(trip.id)
        if trip.driver and name_hash("driver", trip.driver) in (store.note(SHIFT_NOTE) or ""):
            store.delete_note(SHIFT_NOTE)
    for fill in fills:
        store.note_erased([fill.id])
        store.delete_fill(fill.number)
    emptied = {trip.vehicle_id for trip in trips} | {fill.vehicle_id or "" for fill in fills}
    if emptied:
        forget_vehicles(store, {label for label in emptied if not store.has_trip_of(label)})
    return len(trips)


def forget_vehicles(store: Store, labels: Collection[str]) -> None:
    """Drops what was learnt of these vehicles: gears, calibration, VIN and fault codes."""
    for label in labels:
        store.delete_profile(label)
    store.save_calibrations({label: found for label, found in store.calibrations().items() if label not in labels})
    if store.last_vin() in labels:
        store.delete_note(CAR_NOTE)
    store.want_scrub()


def _mentions(path: Path, ids: set[str]) -> bool:
    """Whether the file's bytes hold any of these ids. A damaged database cannot be queried."""
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(one.encode()) >= 0 for one in ids)
