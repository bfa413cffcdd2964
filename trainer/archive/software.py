"""The signed versions of the software, their wheels, and which units are to take them."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from edge.core.files import read_at_most
from edge.protocol.messages import WHEEL_PIECE_BYTES, Signed
from edge.protocol.software import SoftwareManifest, parse_software
from trainer.archive.catalogue import Catalogue

FOLDER = "software"
_parsed = lru_cache(maxsize=64)(parse_software)


class Version(NamedTuple):
    number: int
    body: bytes
    signature: bytes
    added: int
    to_all: bool
    """It also goes to units that are enrolled later."""
    stopped: str | None
    """Why its rollout is stopped: `operator`, `went_back` or `unheard`."""

    @property
    def manifest(self) -> SoftwareManifest:
        return _parsed(self.body)

    @property
    def signed(self) -> Signed:
        return Signed(self.body, self.signature)


class Part(NamedTuple):
    """A unit's part in the rollout of one version."""

    number: int
    unit: str
    attempt: int = 0
    went_back: str | None = None
    """Why, if it did so at this attempt."""
    due_on: int | None = None
    """While it is switching, the listening day by which it must have been heard again."""


def wheel_path(home: Path, sha256: str) -> Path:
    return home / FOLDER / f"{sha256}.whl"


def wheel_piece(home: Path, sha256: str, offset: int) -> bytes | None:
    """None if that is no wheel's hash."""
    with suppress(FileNotFoundError):
        return read_at_most(wheel_path(home, sha256), WHEEL_PIECE_BYTES, offset)
    return None


def stored_wheels(home: Path) -> list[Path]:
    return sorted(home.glob(f"{FOLDER}/*.whl"))


def has_wheels(home: Path, version: Version) -> bool:
    return all(wheel_path(home, wheel.sha256).exists() for wheel in version.manifest.wheels)


def list_versions(catalogue: Catalogue) -> list[Version]:
    """Oldest first."""
    return [
        Version(*row)
        for row in catalogue.db.execute(f"SELECT {', '.join(Version._fields)} FROM software ORDER BY number")
    ]


def find_version(catalogue: Catalogue, number: int) -> Version | None:
    row = catalogue.db.execute(
        f"SELECT {', '.join(Version._fields)} FROM software WHERE number = ?", [number]
    ).fetchone()
    return Version(*row) if row else None


def save_version(catalogue: Catalogue, version: Version) -> None:
    catalogue.db.execute(
        f"INSERT INTO software ({', '.join(Version._fields)}) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
        " signature = excluded.signature, to_all = excluded.to_all, stopped = excluded.stopped, changes = ?",
        # The clock only lifts it, so that a change after restoring a backup passes those that were lost.
        [*version, max(revision(catalogue) + 1, int(1000 * time.time()))],
    )


def revision(catalogue: Catalogue) -> int:
    """Rises whenever a rollout is started, widened or stopped."""
    return int(catalogue.db.execute("SELECT coalesce(max(changes), 0) FROM software").fetchone()[0])


def newest_for_all(catalogue: Catalogue) -> int:
    return int(catalogue.db.execute("SELECT coalesce(max(number), 0) FROM software WHERE to_all").fetchone()[0])


def newest_parts(catalogue: Catalogue, unit_ids: list[str]) -> dict[str, Part]:
    """Each unit's part in the newest version that is published to it. No earlier one is offered to it any more."""
    only = "WHERE unit = ?" if len(unit_ids) == 1 else ""
    query = f"SELECT max(number), unit, attempt, went_back, due_on FROM software_parts {only} GROUP BY unit"
    found = {row[1]: Part(*row) for row in catalogue.db.execute(query, unit_ids if only else [])}
    for_all = newest_for_all(catalogue)
    parts = (found[one] if one in found and found[one].number >= for_all else Part(for_all, one) for one in unit_ids)
    return {part.unit: part for part in parts if part.number}


def save_parts(catalogue: Catalogue, parts: Iterable[Part]) -> None:
    catalogue.db.conn.executemany("INSERT OR REPLACE INTO software_parts VALUES (?, ?, ?, ?, ?)", parts)


def overdue_units(catalogue: Catalogue, listened: int) -> list[str]:
    query = "SELECT unit FROM software_parts JOIN units ON id = unit WHERE due_on <= ? AND NOT revoked"
    return [row[0] for row in catalogue.db.execute(query, [listened])]


def expect_nothing_of(catalogue: Catalogue, unit_id: str, but_for: int) -> None:
    query = "UPDATE software_parts SET due_on = NULL WHERE unit = ? AND number != ? AND due_on NOTNULL"
    catalogue.db.execute(query, [unit_id, but_for])
