"""The files that go into a vehicle's bundle beside its models. Those saved for FLEET go into every bundle."""

import hashlib

import msgspec

from edge.inference.bundle import FileEntry
from trainer.archive.catalogue import FLEET, Catalogue, VehicleRow

_OF_VEHICLE = "FROM data_files WHERE vehicle IN (?, ?)"
# The fleet's come first, so that a vehicle's own file of the same name takes its place.
_IN_ORDER = "ORDER BY vehicle, name"


def save(catalogue: Catalogue, vehicle: VehicleRow, name: str, content: bytes) -> None:
    """Adds or replaces a file. A name or size that no manifest can hold raises a ValueError."""
    digest = hashlib.sha256(content).hexdigest()
    msgspec.convert({"file": name, "size": len(content), "sha256": digest}, FileEntry)
    catalogue.db.execute("INSERT OR REPLACE INTO data_files VALUES (?, ?, ?, ?)", [vehicle.key, name, digest, content])


def remove(catalogue: Catalogue, vehicle: VehicleRow, name: str) -> None:
    catalogue.db.execute("DELETE FROM data_files WHERE vehicle = ? AND name = ?", [vehicle.key, name])


def content(catalogue: Catalogue, vehicle: VehicleRow, name: str) -> bytes | None:
    query = "SELECT content FROM data_files WHERE vehicle = ? AND name = ?"
    return next((row[0] for row in catalogue.db.execute(query, [vehicle.key, name]).fetchall()), None)


def contents(catalogue: Catalogue, vehicle: VehicleRow, but_for_suffix: str | None = None) -> dict[str, bytes]:
    """The data files of the vehicle's bundle, by name."""
    query = f"SELECT name, content {_OF_VEHICLE} AND name NOT GLOB ? {_IN_ORDER}"
    return dict(catalogue.db.execute(query, [FLEET.key, vehicle.key, f"*{but_for_suffix}" if but_for_suffix else ""]))


def entries(catalogue: Catalogue, vehicle: VehicleRow) -> list[FileEntry]:
    """Those files as a manifest lists them."""
    query = f"SELECT name, length(content), sha256 {_OF_VEHICLE} {_IN_ORDER}"
    rows = catalogue.db.execute(query, [FLEET.key, vehicle.key])
    return list({row[0]: FileEntry(*row) for row in rows}.values())


def release(catalogue: Catalogue, vehicle: VehicleRow, files: list[FileEntry]) -> None:
    """Keeps these of its files for a release."""
    catalogue.db.conn.executemany(
        "INSERT INTO released_files SELECT sha256, content FROM data_files WHERE vehicle IN (?1, ?2) AND name = ?3"
        " AND sha256 = ?4 AND NOT EXISTS (SELECT 1 FROM released_files WHERE digest = ?4) LIMIT 1",
        [(FLEET.key, vehicle.key, entry.file, entry.sha256) for entry in files],
    )


def digests(catalogue: Catalogue, vehicle: VehicleRow) -> set[str]:
    """The hashes of those files."""
    return {entry.sha256 for entry in entries(catalogue, vehicle)}
