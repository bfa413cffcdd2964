"""Marking trips as private. A mark can change only until the trip has left the unit."""

from edge.store.store import Store

# In place of a trip's id: the next live trip.
NEXT = "next"
NEXT_NOTE = "next trip is private"


def is_marked(store: Store, trip_id: str) -> bool:
    if trip_id == NEXT:
        return store.note(NEXT_NOTE) is not None
    return bool(store.db.execute("SELECT 1 FROM trips WHERE id = ? AND private", [trip_id]).fetchone())


def mark(store: Store, trip_id: str, private: bool = True) -> bool:
    """Sets or clears the mark. False if it is too late for that."""
    if trip_id == NEXT and private:
        store.save_note(NEXT_NOTE, True)
    elif trip_id == NEXT:
        store.delete_note(NEXT_NOTE)
    elif store.db.execute(
        "UPDATE trips SET private = ?1 WHERE id = ?2 AND private != ?1 AND NOT sent AND NOT offered", [private, trip_id]
    ).rowcount:
        # The road memory learns the trip again, and takes nothing from a private one.
        store.db.execute("DELETE FROM passes WHERE trip = ?", [trip_id])
    return is_marked(store, trip_id) == private


def pass_on(store: Store, trip_id: str) -> None:
    """Marks the live trip that follows this one, whether it has begun or not."""
    later = "SELECT id FROM trips WHERE origin = 'live' AND seq > (SELECT seq FROM trips WHERE id = ?) ORDER BY seq"
    mark(store, (store.db.execute(later, [trip_id]).fetchone() or [NEXT])[0])


def note_offered(store: Store, trip_id: str) -> None:
    """Call it in the transaction that reads a trip for an upload, so that no later mark promises too much."""
    store.db.execute("UPDATE trips SET offered = 1 WHERE id = ? AND NOT offered", [trip_id])
