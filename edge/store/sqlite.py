"""A versioned SQLite file that survives a power cut, and fails in plain words. The trainer uses it too."""

import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from edge.errors import DamagedStoreError, StoreError

# sqlite-utils imports pandas wherever that is installed, at over a second and 70 MB, only to name a type.
if not TYPE_CHECKING and "pandas" not in sys.modules:
    sys.modules["pandas"] = None
    try:
        import sqlite_utils  # noqa: F401
    finally:
        del sys.modules["pandas"]

from sqlite_utils import Database as Database

Migration = Callable[[Database], None]
# Our statements are fixed, so one that SQLite cannot make sense of means a spoilt schema or header.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_BELIEVABLE_VERSIONS = range(200)


@contextmanager
def plain_errors(path: Path) -> Iterator[None]:
    """Turns every failure of the database into a StoreError."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except (sqlite3.Error, zlib.error, msgspec.DecodeError, UnicodeError) as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
            raise DamagedStoreError(f"{path} is damaged ({error}).") from error
        raise StoreError(f"Cannot use {path}: {error}. Check its disk's free space and permissions.") from error
    except OSError as error:
        raise StoreError(f"Cannot use {error.filename or path}: {error.strerror}.") from error


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Sqlite:
    """Use it inside `transaction()`, which also makes its errors plain."""

    PAGE_BYTES = 4096
    """Of a new file."""

    def __init__(self, path: Path, migrations: Sequence[Migration] | None) -> None:
        """Without `migrations` the file is only read, as far as its damage allows."""
        self.path = path
        with plain_errors(path):
            # Trips show where someone lives, so a new folder is its owner's alone.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)
            self.db = Database(sqlite3.connect(path, timeout=30, check_same_thread=False), execute_plugins=False)
            try:
                if migrations is None:
                    # This also lets SQLite read a file that is shorter than its header says.
                    self.db.executescript("PRAGMA writable_schema = ON; PRAGMA query_only = ON")
                else:
                    self._migrate(migrations)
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
        with plain_errors(self.path):
            # A reader that turns writer fails at once if another wrote meanwhile, so writers lock first.
            self.db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def check(self) -> None:
        """Reads every page, so it takes time in proportion to the file."""
        if (verdict := self.db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DamagedStoreError(f"{self.path} is damaged ({' '.join(verdict.split())}).")

    def _migrate(self, migrations: Sequence[Migration]) -> None:
        if (version := self._version()) not in _BELIEVABLE_VERSIONS:
            raise DamagedStoreError(f"{self.path} is damaged (its version reads {version}).")
        if version > len(migrations):
            raise StoreError(f"A newer Softpedal wrote {self.path} (version {version}); upgrade Softpedal.")
        self.db.execute(f"PRAGMA page_size = {self.PAGE_BYTES}")
        self.db.enable_wal()
        self.db.execute("PRAGMA synchronous = FULL")
        if version < len(migrations):
            with self.transaction():
                # Read again under the lock: another process may have been migrating too.
                for migrate in migrations[self._version() :]:
                    migrate(self.db)
                self.db.execute(f"PRAGMA user_version = {len(migrations)}")

    def _version(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])
