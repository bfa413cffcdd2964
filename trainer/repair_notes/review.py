"""The review list and the operator's corrections. Call these inside a transaction of the catalogue."""

import msgspec

from edge.core.errors import SoftpedalError
from trainer.archive.catalogue import Catalogue
from trainer.archive.settings import Settings
from trainer.repair_notes.sorter import note_key, sort_notes
from trainer.repair_notes.systems import SYSTEMS


class Unsure(msgspec.Struct, frozen=True):
    note: str
    count: int
    cost: float
    guess: str


def corrections(catalogue: Catalogue) -> dict[str, str]:
    """Oldest first."""
    return dict(catalogue.db.execute("SELECT note, system FROM corrections ORDER BY rowid").fetchall())


def to_review(catalogue: Catalogue, settings: Settings) -> list[Unsure]:
    """Dearest first. Notes that differ only in case or spacing are one entry."""
    rows = catalogue.db.execute(
        "SELECT description, count(*), total(cost) FROM repairs WHERE system IS NULL AND description IS NOT NULL "
        "GROUP BY description ORDER BY count(*) DESC, description"
    ).fetchall()
    results = sort_notes([row[0] for row in rows], corrections(catalogue), settings.fleet.language_model)
    unsure: dict[str, Unsure] = {}
    for (note, count, cost), result in zip(rows, results, strict=True):
        if not result.sure:
            entry = unsure.get(note_key(note), Unsure(note, 0, 0, result.system))
            unsure[note_key(note)] = Unsure(entry.note, entry.count + count, round(entry.cost + cost, 2), entry.guess)
    return sorted(unsure.values(), key=lambda entry: (-entry.cost, -entry.count, entry.note))


def correct(catalogue: Catalogue, note: str, system: str) -> None:
    if system not in SYSTEMS:
        raise SoftpedalError(f"{system!r} is not a system. Choose one of {', '.join(SYSTEMS)}.")
    if not note_key(note):
        raise SoftpedalError("The note is empty. Give its text as `fleet review` shows it.")
    _delete(catalogue, note)
    catalogue.db.execute("INSERT INTO corrections (note, system) VALUES (?, ?)", (note.strip(), system))


def remove_correction(catalogue: Catalogue, note: str) -> None:
    if not _delete(catalogue, note):
        raise SoftpedalError(f"{note!r} has no correction. `fleet review --corrections` lists them.")


def _delete(catalogue: Catalogue, note: str) -> bool:
    spellings = [stored for stored in corrections(catalogue) if note_key(stored) == note_key(note)]
    for stored in spellings:
        catalogue.db.execute("DELETE FROM corrections WHERE note = ?", (stored,))
    return bool(spellings)
