"""The one thing that the adapter needs of the database, read without the libraries that the store loads."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

FILE_NAME, CAR_NOTE = "softpedal.db", "car"


def last_protocol(data: Path) -> str | None:
    """That of the car which last answered. With a database that cannot be read just now, the adapter searches."""
    path, query = (data / FILE_NAME).absolute(), "SELECT json_extract(value, '$.protocol') FROM notes WHERE key = ?"
    with suppress(OSError, sqlite3.Error):
        # SQLite deletes the log of a file that has been emptied, even when it only reads.
        if path.stat().st_size:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=1, uri=True)) as db:
                return next((found for (found,) in db.execute(query, [CAR_NOTE]) if isinstance(found, str)), None)
    return None
