"""Taking a release: verify, fetch, self-test, stage."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from edge.core.errors import BundleError
from edge.inference.bundle import MANIFEST_NAME, FileEntry, verify
from edge.inference.runtime import FACTORY_DIR
from edge.protocol.messages import Release
from edge.protocol.signing import authentic
from edge.protocol.trust import Trust
from edge.store.installed_bundles import InstalledBundles
from edge.trips.self_test import try_out

# The next piece of the file with this hash, from this offset.
Fetch = Callable[[str, int], bytes]


def take(release: Release, trust: Trust, vehicle: str, bundles: InstalledBundles, fetch: Fetch) -> None:
    """Stages a release. One that fails its self-test is kept as failed, to be reported and never fetched again."""
    manifest = authentic(release, trust, vehicle)
    if (entries := bundles.entries()) and manifest.sequence <= entries[-1].sequence:
        if hashlib.sha256(release.manifest).hexdigest().startswith(entries[-1].id):
            return
        raise BundleError(f"it is number {manifest.sequence}, and this unit has had {entries[-1].sequence}")
    files = {entry.file: _obtain(entry, bundles, fetch) for entry in manifest.all_files()}
    files[MANIFEST_NAME] = release.manifest
    shutil.rmtree(bundles.root / "incoming", ignore_errors=True)
    bundle, failure = verify(lambda name, _: files[name]), None
    try:
        try_out(bundle)
    except BundleError as error:
        failure = str(error)
    # Before the release counts as taken, so that a power cut cannot skip it.
    bundles.keep_only_roads(set(files.values()))
    bundles.stage(files, manifest.sequence, bundle.id, failure)


def _obtain(entry: FileEntry, bundles: InstalledBundles, fetch: Fetch) -> bytes:
    """A file's content: copied from an installed bundle, or else fetched from where the last contact broke off."""
    partial = bundles.root / "incoming" / entry.sha256
    for path in (FACTORY_DIR / entry.file, *bundles.holders_of(entry), partial):
        if path.is_file() and hashlib.sha256(content := path.read_bytes()).hexdigest() == entry.sha256:
            return content
    fetch_into(partial, entry.sha256, entry.size, fetch)
    return partial.read_bytes()


def fetch_into(partial: Path, digest: str, size: int, fetch: Fetch, go_on: Callable[[], bool] = lambda: True) -> None:
    """Appends to a file piece by piece, up to one byte more than it should have. The caller checks its hash."""
    partial.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with partial.open("ab", buffering=0) as file:
        while (left := size - file.tell()) > 0 and go_on() and (piece := fetch(digest, file.tell())):
            file.write(piece[: left + 1])
