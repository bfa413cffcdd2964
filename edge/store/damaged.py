"""Reading around the bad pages of a damaged SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from edge.store.sqlite import COLUMNS, is_corruption

Row = dict[str, Any]
# After this many misses in a row, a search begins to take longer steps.
_CAREFUL_MISSES = 32


class DamagedFile:
    """A damaged database, opened to read. What the damage has taken is left out. Any other failure is raised."""

    def __init__(self, path: Path, layout: int | None = None) -> None:
        """With a `layout`, a view such as `trips_v6` is read in place of its table, and all is of one moment."""
        self.met_damage = False
        # SQLite would delete the log of an empty file.
        self._db = sqlite3.connect(path if path.stat().st_size else ":memory:")
        self._db.row_factory = sqlite3.Row
        # The first also lets SQLite read a file that is shorter than its header says.
        for pragma in ("writable_schema", "query_only"):
            self._ask(f"PRAGMA {pragma} = ON")
        self._views: dict[str, str] = {}
        if layout:
            self._ask("BEGIN")
            views = self._ask(f"SELECT name FROM sqlite_master WHERE type = 'view' AND name GLOB '*_v{layout}'")[0]
            self._views = {view["name"].removesuffix(f"_v{layout}"): view["name"] for view in views}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def rows(self, table: str, first: int = 0, last: int = 2**31) -> Iterator[Row]:
        """The readable rows between two rowids, in order. A scan stops at a bad page, so it is resumed beyond it."""
        misses, table = 0, self._views.get(table, table)
        while first <= last:
            # Python's cursor reads one row ahead, so only a query for a single row can get the last before a bad page.
            limit = 1 if misses else -1
            query = f"SELECT rowid AS _rowid, * FROM {table} WHERE rowid BETWEEN {first} AND {last} LIMIT {limit}"
            found, complete = self._ask(query)
            # A garbled page can give rows out of order, which must not send the search backwards.
            found = [row for row in found if first <= row["_rowid"] <= last]
            yield from found
            if complete and not (misses and found):
                return
            if found:
                first, misses = max(row["_rowid"] for row in found) + 1, 0
            else:
                first, misses = first + (int(1.1 ** max(misses - _CAREFUL_MISSES, 0)) if misses else 0), misses + 1

    def cells(self, table: str, rowid: int) -> Row:
        """The readable cells of a row that cannot be read whole. A long row goes on over several pages."""
        table = self._views.get(table, table)
        names = [column["name"] for column in self._ask(f"PRAGMA table_info({table})")[0]]
        asked = (self._ask(f'SELECT "{name}" FROM {table} WHERE rowid = {rowid}')[0] for name in names)
        return {name: value for found in asked for row in found for name, value in row.items()}

    def indexed(self, table: str, column: str) -> dict[int, Any]:
        """A column's values by rowid, from its index alone."""
        query = f"SELECT rowid AS _rowid, {column} FROM {table} INDEXED BY idx_{table}_{column} ORDER BY {column}"
        return {row["_rowid"]: row[column] for way in ("ASC", "DESC") for row in self._ask(f"{query} {way}")[0]}

    def version(self) -> int:
        return max((row["user_version"] for row in self._ask("PRAGMA user_version")[0]), default=0)

    def columns(self) -> set[tuple[str, ...]]:
        return {tuple(row.values()) for row in self._ask(COLUMNS)[0]}

    def last_rowid(self, table: str) -> int:
        table = self._views.get(table, table)
        return max((row["last"] or 0 for row in self._ask(f"SELECT max(rowid) AS last FROM {table}")[0]), default=0)

    def _ask(self, query: str) -> tuple[list[Row], bool]:
        """The rows up to the first damage, and whether those are all."""
        found: list[Row] = []
        with suppress(UnicodeDecodeError):
            try:
                for row in self._db.execute(query):
                    found.append(dict(row))
                return found, True
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
                    # The table or index itself is gone.
                    return found, True
                if not is_corruption(error):
                    raise
        self.met_damage = True
        return found, False
