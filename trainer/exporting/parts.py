"""Putting exported models together as a bundle, in memory or in a folder."""

from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.core.errors import BundleError, Choose
from edge.inference.bundle import (
    FORMAT,
    FORMAT_WITH_DATA,
    FUEL_RATE_PREFIX,
    MANIFEST_NAME,
    FileEntry,
    Manifest,
    ModelEntry,
    verify,
)
from edge.inference.runtime import Model, Models, factory_bundle


class Exported(NamedTuple):
    entry: ModelEntry
    graph: bytes


Parts = dict[str, Exported]
Files = dict[str, bytes]
BLANK = Manifest(FORMAT, 0, "", {})


_factory = cache(factory_bundle)


def factory_parts() -> Parts:
    bundle = _factory()
    return {name: Exported(entry, bundle.graphs[name]) for name, entry in bundle.manifest.models.items()}


def factory_hashes() -> dict[str, str]:
    return {name: entry.sha256 for name, entry in _factory().manifest.models.items()}


def without_rates(parts: Parts) -> Parts:
    return {name: part for name, part in parts.items() if not name.startswith(FUEL_RATE_PREFIX)}


def files_of(parts: Parts, about: Manifest = BLANK, data: Files | None = None) -> Files:
    """A bundle's files by name. The manifest comes last, so that a folder that is cut short is no bundle."""
    data = data or {}
    manifest = msgspec.structs.replace(
        about,
        format=FORMAT_WITH_DATA if data else FORMAT,
        models={name: part.entry for name, part in parts.items()},
        data_files=[FileEntry(name, len(content), sha256(content).hexdigest()) for name, content in data.items()],
    )
    return {part.entry.file: part.graph for part in parts.values()} | data | {MANIFEST_NAME: manifest_text(manifest)}


def manifest_text(manifest: Manifest) -> bytes:
    fields = msgspec.structs.asdict(manifest)
    # Newer keys are left out while empty. A bundle's id is the hash of this text, and a 0.1.0 unit refuses them.
    if not manifest.data_files:
        del fields["data_files"]
    if not manifest.specs.powertrain:
        fields["specs"] = msgspec.structs.asdict(manifest.specs)
        del fields["specs"]["powertrain"]
    return msgspec.json.format(msgspec.json.encode(fields), indent=1) + b"\n"


def runnable(parts: Parts) -> Models:
    """The models as the cab would load them, so that a score is of the very code and graphs that run there."""
    return opened(files_of(parts))


def opened(files: Files) -> Models:
    return Models(verify(lambda name, _: files[name]), lambda entry, graph: _started(msgspec.json.encode(entry), graph))


@lru_cache(maxsize=8)
def _started(entry: bytes, graph: bytes) -> Model:
    """All vehicles have the same style model, which is then started and tabulated once."""
    return Model(msgspec.json.decode(entry, type=ModelEntry), graph)


def write_folder(folder: Path, files: Files) -> None:
    """Writes a bundle to a folder. It replaces an earlier bundle there, and nothing else."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier: set[str] = set()
    if (folder / MANIFEST_NAME).exists():
        try:
            old = msgspec.json.decode((folder / MANIFEST_NAME).read_bytes(), type=Manifest)
        except msgspec.DecodeError as error:
            elsewhere = Choose("out", purpose="write to another folder")
            raise BundleError(f"{folder} holds a {MANIFEST_NAME} that is no bundle's.", elsewhere) from error
        earlier = {entry.file for entry in old.all_files()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for name in earlier - files.keys():
        (folder / name).unlink(missing_ok=True)
