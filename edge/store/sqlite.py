"""A versioned SQLite file that survives a power cut, and fails in plain words. The trainer uses it too."""

import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from edge.core.errors import DamagedStoreError, StoreError

# sqlite-utils imports pandas wherever that is installed, at over a second and 70 MB, only to name a type.
if not TYPE_CHECKING and "pandas" not in sys.modules:
    sys.modules["pandas"] = None
    try:
        import sqlite_utils  # noqa: F401
    finally:
        del sys.modules["pandas"]

from sqlite_utils import Database as Database

# Each by the version that it leads to. The first creates the oldest version that can be opened.
Migrations = Mapping[int, Callable[[Database], None]]
_BELIEVABLE_VERSIONS = range(1, 200)
COLUMNS = "SELECT t.name AS owner, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"


def is_corruption(error: Exception) -> bool:
    """Whether the file's own bytes are at fault. Stored text or JSON that cannot be decoded comes with no code."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def plain_errors(path: Path, schema_is_spoilt: Callable[[], bool] = bool) -> Iterator[None]:
    """Turns every failure of the database into a StoreError. A refused statement is damage only if the schema is."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except (sqlite3.Error, zlib.error, msgspec.DecodeError, UnicodeDecodeError) as error:
        refused = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
        if is_corruption(error) or (refused and schema_is_spoilt()):
            raise DamagedStoreError(f"{path} is damaged ({error}).") from error
        if refused or isinstance(error, sqlite3.IntegrityError):
            raise StoreError(f"{path} refused a change, and is as it was ({error}). Try again.") from error
        raise StoreError(f"Cannot use {path}: {error}. Check its disk's free space and permissions.") from error
    except OSError as error:
        raise StoreError(f"Cannot use {error.filename or path}: {error.strerror}.") from error


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Sqlite:
    """An open database, brought up to the newest version. Use it inside `transaction()`, which makes errors plain."""

    PAGE_BYTES = 4096
    """The page size of a new file."""

    def __init__(self, path: Path, migrations: Migrations) -> None:
        self.path, self._migrations = path, migrations
        # This is there while the file is being made, which tells an unfinished one from one that was emptied.
        making = path.with_name(f"{path.name}.new")
        with plain_errors(path):
            # Trips show where someone lives, so a new folder is its owner's alone.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if new := not path.exists():
                making.touch()
                path.touch(0o600)
            new = new or making.exists()
            if not new and not path.stat().st_size:
                raise DamagedStoreError(f"{path} is damaged (it has been emptied).")
            self.db = Database(sqlite3.connect(path, timeout=30, check_same_thread=False), execute_plugins=False)
        try:
            with plain_errors(path, self._schema_is_spoilt):
                self._migrate(new)
                if new:
                    making.unlink(missing_ok=True)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        with plain_errors(self.path, self._schema_is_spoilt):
            # A reader that turns writer fails at once if another wrote meanwhile, so writers lock first.
            self.db.conn.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def others_commits(self) -> int:
        """A number that changes whenever another connection has written."""
        return int(self.db.conn.execute("PRAGMA data_version").fetchone()[0])

    def check(self) -> None:
        """Raises if the file is damaged. It reads every page, so it takes time in proportion to the file."""
        if (verdict := self.db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DamagedStoreError(f"{self.path} is damaged ({' '.join(verdict.split())}).")
        if self._schema_is_spoilt():
            raise DamagedStoreError(f"{self.path} is damaged (a table or column is missing).")

    def want_scrub(self) -> None:
        """Notes that `scrub` is due. Call it in the transaction that erases, so that a power cut cannot lose it."""
        self.db.execute("INSERT INTO scrubs_due DEFAULT VALUES")

    def scrub(self) -> None:
        """Rewrites the file if something was erased, since deleted rows linger in free pages and in the log."""
        with plain_errors(self.path):
            if due := self.db.execute("SELECT max(number) FROM scrubs_due").fetchone()[0]:
                self.db.execute("VACUUM")
                if self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise StoreError(f"The log of {self.path} is in use and keeps erased data. Run this again.")
                with self.transaction():
                    self.db.execute("DELETE FROM scrubs_due WHERE number <= ?", [due])

    def _migrate(self, new: bool) -> None:
        if (version := self._version()) not in _BELIEVABLE_VERSIONS and not (new and version == 0):
            raise DamagedStoreError(f"{self.path} is damaged (its version reads {version}).")
        if version > (newest := max(self._migrations)):
            raise StoreError(f"A newer Softpedal wrote {self.path} (version {version}); upgrade Softpedal.")
        if version and self._is_too_old(version):
            raise StoreError(
                f"{self.path} is older than any released Softpedal, and has been left as it is."
                " Use the Softpedal that wrote it, or move its folder away to start afresh."
            )
        self.db.execute(f"PRAGMA page_size = {self.PAGE_BYTES}")
        self.db.enable_wal()
        self.db.execute("PRAGMA synchronous = FULL")
        if version < newest:
            with self.transaction():
                # Read again under the lock: another process may have been migrating too.
                self._apply(self.db, after=self._version(), up_to=newest)
                self.db.execute(f"PRAGMA user_version = {newest}")
        # Not before, as rebuilding a table would delete the rows that refer to it.
        self.db.execute("PRAGMA foreign_keys = ON")

    def _apply(self, db: Database, after: int, up_to: int) -> None:
        for version, migrate in self._migrations.items():
            if after < version <= up_to:
                migrate(db)

    def _is_too_old(self, version: int) -> bool:
        return version < min(self._migrations)

    def _version(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def _schema_is_spoilt(self) -> bool:
        """Whether the file lacks a column that its version should have."""
        try:
            version, found = self._version(), set(self.db.execute(COLUMNS))
        except sqlite3.Error as error:
            return is_corruption(error) or error.sqlite_errorcode == sqlite3.SQLITE_ERROR
        with closing(Database(memory=True, execute_plugins=False)) as sound:
            self._apply(sound, after=0, up_to=version)
            return not set(sound.execute(COLUMNS)) <= found
