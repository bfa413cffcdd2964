"""Sorting repair notes into systems, reviewing the unsure ones, and correcting them."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from edge.core.errors import Run, SoftpedalError
from trainer.archive import corrections, records
from trainer.archive.catalogue import FILE_NAME, Catalogue
from trainer.archive.settings import settings_of
from trainer.repair_notes.sorter import Sorted, note_key, sort_notes
from trainer.repair_notes.systems import SYSTEMS


class Unsure(msgspec.Struct, frozen=True):
    note: str
    count: int
    cost: float
    guess: str


def categorise(home: Path, *, notes: Sequence[str]) -> list[Sorted]:
    """Each note's system. It takes the home, because it works where there is no catalogue and must not make one."""
    if not (home / FILE_NAME).exists():
        return sort_notes(notes, {}, settings_of(home).fleet.language_model)
    with Catalogue(home) as catalogue:
        return _sort(catalogue, notes)


def list_repairs(catalogue: Catalogue, *, vehicle_key: int | None = None, limit: int = -1) -> list[records.RepairLine]:
    """Repair lines, each with a system: the fleet's, oldest first, or one vehicle's, newest first."""
    with catalogue.transaction(write=False):
        lines = records.repair_lines(catalogue, vehicle_key, limit)
    notes = list({line.description for line in lines if not line.system})
    guesses = dict(zip(notes, _sort(catalogue, notes), strict=True))
    return [line._replace(system=line.system or guesses[line.description].system) for line in lines]


def review(catalogue: Catalogue) -> list[Unsure]:
    """The notes whose system is unsure, dearest first. Those that differ only in case or spacing are one entry."""
    with catalogue.transaction(write=False):
        rows = records.notes_without_system(catalogue)
    unsure: dict[str, Unsure] = {}
    for (note, count, cost), result in zip(rows, _sort(catalogue, [row[0] for row in rows]), strict=True):
        if not result.sure:
            entry = unsure.get(note_key(note), Unsure(note, 0, 0, result.system))
            unsure[note_key(note)] = Unsure(entry.note, entry.count + count, round(entry.cost + cost, 2), entry.guess)
    return sorted(unsure.values(), key=lambda entry: (-entry.cost, -entry.count, entry.note))


def list_corrections(catalogue: Catalogue) -> dict[str, str]:
    with catalogue.transaction(write=False):
        return corrections.by_note(catalogue)


def correct(catalogue: Catalogue, *, note: str, system: str | None) -> None:
    """Sets the note's system. None takes its correction back."""
    if system is not None and system not in SYSTEMS:
        raise SoftpedalError(f"{system!r} is not a system. Choose one of {', '.join(SYSTEMS)}.")
    if not (key := note_key(note)):
        raise SoftpedalError("The note is empty.", Run("trainer", "fleet review", "see the notes' text"))
    with catalogue.transaction():
        earlier = [stored for stored in corrections.by_note(catalogue) if note_key(stored) == key]
        corrections.delete(catalogue, earlier)
        if system:
            corrections.add(catalogue, note.strip(), system)
        elif not earlier:
            listing = Run("trainer", "fleet review --corrections", "list the corrections")
            raise SoftpedalError(f"{note!r} has no correction.", listing)


def _sort(catalogue: Catalogue, notes: Sequence[str]) -> list[Sorted]:
    return sort_notes(notes, list_corrections(catalogue), settings_of(catalogue.home).fleet.language_model)
