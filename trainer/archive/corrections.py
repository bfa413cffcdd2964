"""The systems that the operator has chosen for repair notes."""

from collections.abc import Iterable

from trainer.archive.catalogue import Catalogue


def by_note(catalogue: Catalogue) -> dict[str, str]:
    """Each corrected note's system, oldest first."""
    return dict(catalogue.db.execute("SELECT note, system FROM corrections ORDER BY rowid"))


def add(catalogue: Catalogue, note: str, system: str) -> None:
    catalogue.db.execute("INSERT INTO corrections (note, system) VALUES (?, ?)", [note, system])


def delete(catalogue: Catalogue, notes: Iterable[str]) -> None:
    catalogue.db.conn.executemany("DELETE FROM corrections WHERE note = ?", zip(notes))
