"""Version 5's changes to the tables of imported records."""

from edge.store.sqlite import Database


def upgrade(db: Database) -> None:
    """Runs before the tables get their foreign keys."""
