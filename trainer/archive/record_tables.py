"""Version 5's changes to the tables of imported records."""

from edge.store.sqlite import Database


def upgrade(db: Database) -> None:
    """Runs before the tables get their foreign keys."""
    # For each of `rows`, the fingerprint of the line that it was read from. NULL for earlier imports.
    db.table("sheet_rows").add_column("lines", bytes)
