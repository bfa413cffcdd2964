"""Sharing more positions only once the driver has been told, and never those of earlier trips."""

from pathlib import Path

from edge.core.files import recall, remember
from edge.core.settings import Positions, strictest
from edge.store import notices
from edge.store.given_settings import TOLD_FILE, Given
from edge.store.store import Store

TOPIC = "privacy"
_WORDS = {
    "trimmed": "From the next trip on, this vehicle's routes go to the depot, except within 250 m of each trip's ends.",
    "full": "From the next trip on, this vehicle's whole routes go to the depot, with where each trip starts and ends.",
}


def untold_limit(data: Path, given: Given) -> Positions | None:
    """The most that a live trip may share, while the driver has not been told of a loosening."""
    return None if recall(data / TOLD_FILE, str) == given.loosening else given.told_of


def limit_trips(store: Store, most: Positions, live_only: bool = False) -> None:
    """Holds the stored trips to this for good. Sent ones too, as a restored trainer asks for them again."""
    looser = "coalesce(positions, 'full') NOT IN (?1, 'none')"
    query = f"UPDATE trips SET positions = ?1 WHERE {looser} AND (origin = 'live' OR ?2)"
    if most != "full":
        store.db.execute(query, [most, not live_only])


def tell_driver(data: Path, given: Given, in_force: Positions) -> bool:
    """Keeps the notice on the screen for as long as it is due. True once it has been read, for `note_told`."""
    if strictest(in_force, untold_limit(data, given)) == in_force:
        notices.withdraw(data, TOPIC)
        return False
    notices.post_until_read(data, TOPIC, given.loosening, "PRIVACY", _WORDS[in_force])
    return notices.was_read(data, TOPIC, given.loosening)


def note_told(data: Path, store: Store, given: Given) -> None:
    """Ends the limit for the trips that begin from now on."""
    with store.transaction():
        limit_trips(store, given.told_of or "full", live_only=True)
    remember(data / TOLD_FILE, given.loosening)
