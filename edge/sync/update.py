"""Taking a release: verify, fetch, self-test, stage."""

import hashlib
import shutil
from collections.abc import Callable
from functools import cache

from edge.enrolment import Enrolment
from edge.errors import BundleError
from edge.inference.bundle import MANIFEST_NAME, Bundle, ModelEntry, verify
from edge.inference.grid import standing
from edge.inference.runtime import FACTORY_DIR, Models
from edge.inference.shelf import Shelf
from edge.pipeline import Setup, whole_trip
from edge.readings import GPS_CHANNELS, Columns
from edge.simulator.car import CARS
from edge.simulator.drive import drive
from edge.simulator.driver import tempered
from edge.simulator.route import make_route
from edge.simulator.sense import sense
from edge.sync.messages import Release
from edge.sync.signing import authentic
from edge.trip import summarise
from edge.vehicle import resolve_vehicle

# The next piece of the file with this hash, from this offset.
Fetch = Callable[[str, int], bytes]


def take(release: Release, enrolment: Enrolment, shelf: Shelf, fetch: Fetch) -> None:
    """One that fails its self-test is shelved as failed, so that it is reported and never fetched again."""
    manifest = authentic(release, enrolment)
    if (entries := shelf.entries()) and manifest.sequence <= entries[-1].sequence:
        if hashlib.sha256(release.manifest).hexdigest().startswith(entries[-1].id):
            return
        raise BundleError(f"it is number {manifest.sequence}, and this unit has had {entries[-1].sequence}")
    files = {entry.file: _obtain(entry, shelf, fetch) for entry in manifest.models.values()}
    files[MANIFEST_NAME] = release.manifest
    shutil.rmtree(shelf.root / "incoming", ignore_errors=True)
    bundle, failure = verify(lambda name, _: files[name]), None
    try:
        try_out(bundle)
    except BundleError as error:
        failure = str(error)
    shelf.stage(files, manifest.sequence, bundle.id, failure)


def try_out(bundle: Bundle) -> None:
    """Each model's own test rows, and then a simulated drive through the whole pipeline."""
    models, vehicle = Models(bundle), resolve_vehicle(bundle.manifest.specs)
    setup = Setup(vehicle, bundle.manifest.gear_evidence, studied=True)
    summarise(whole_trip(_harsh_drive(), setup, models), vehicle, models)
    if models.grid:
        standing(models.grid, {})


@cache
def _harsh_drive() -> Columns:
    """Partly without GPS."""
    car = CARS["petrol"]
    readings = sense(drive(car, tempered(0.9), make_route([("urban", 0.5), ("rural", 1)], seed=1)), car, seed=1)
    for name in GPS_CHANNELS:
        readings[name][40:60] = float("nan")
    return readings


def _obtain(entry: ModelEntry, shelf: Shelf, fetch: Fetch) -> bytes:
    """From a bundle that is here already, or else piece by piece, from where the last contact broke off."""
    partial = shelf.root / "incoming" / entry.sha256
    for path in (*(folder / entry.file for folder in (FACTORY_DIR, *(e.path for e in shelf.entries()))), partial):
        if path.is_file() and hashlib.sha256(content := path.read_bytes()).hexdigest() == entry.sha256:
            return content
    partial.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with partial.open("ab", buffering=0) as file:
        while (left := entry.size - file.tell()) > 0 and (piece := fetch(entry.sha256, file.tell())):
            file.write(piece[: left + 1])
    return partial.read_bytes()
