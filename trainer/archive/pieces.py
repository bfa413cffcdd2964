"""The pieces of each unit's unfinished upload."""

from trainer.archive.catalogue import Catalogue


def received_bytes(catalogue: Catalogue, unit_id: str) -> dict[str, int]:
    """How much of the upload has arrived, by its hash."""
    return dict(
        catalogue.db.execute("SELECT digest, sum(length(data)) FROM pieces WHERE unit = ? GROUP BY 1", [unit_id])
    )


def drop_others(catalogue: Catalogue, unit_id: str, digest: str) -> None:
    """Drops the pieces of any other upload of this unit."""
    catalogue.db.execute("DELETE FROM pieces WHERE unit = ? AND digest != ?", [unit_id, digest])


def add(catalogue: Catalogue, unit_id: str, digest: str, offset: int, piece: bytes) -> None:
    catalogue.db.execute("INSERT INTO pieces VALUES (?, ?, ?, ?)", [unit_id, offset, digest, piece])


def take(catalogue: Catalogue, unit_id: str) -> bytes:
    """Takes the unit's pieces out, joined."""
    rows = catalogue.db.execute("SELECT data FROM pieces WHERE unit = ? ORDER BY offset", [unit_id]).fetchall()
    catalogue.db.execute("DELETE FROM pieces WHERE unit = ?", [unit_id])
    return b"".join(row[0] for row in rows)
