"""Logs into the archive. A trip's samples are on disk before its row is, so a kill loses and doubles nothing."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from edge.config import LogSettings
from edge.errors import LogError, StoreError
from edge.logs.identity import Recorded, content_id, exported_id, fit_in
from edge.logs.log import Drive
from edge.logs.read import digest_of, file_bytes, read_drives, without_collection
from edge.readings import length
from edge.signals import cuts, derive, fuel_type
from trainer.archive.catalogue import Catalogue, TripRow, VehicleRow
from trainer.archive.samples import read_samples, write_samples

# Below the first, starting processes costs more than they save. The second bounds memory.
PARALLEL_FROM_BYTES, BATCH_BYTES = 10_000_000, 100_000_000
# One process stores what they read, and can keep up with no more.
MAX_READERS = 3


def import_files(
    catalogue: Catalogue, vehicle: VehicleRow, paths: list[Path], settings: LogSettings, driver: str | None = None
) -> Iterator[list[TripRow] | LogError]:
    """For each file, the trips that were new, or why it has none."""
    waiting: dict[str, tuple[Path, bytes]] = {}
    size = 0
    for number, path in enumerate(paths, 1):
        try:
            data = file_bytes(path)
        except LogError as error:
            yield error
        else:
            digest = f"{digest_of(path, data)} {settings.timezone} {settings.date_order}{f' {driver}' * bool(driver)}"
            with catalogue.transaction(write=False):
                seen = digest in waiting or catalogue.has_file(vehicle, digest)
            if seen:
                yield []
            else:
                waiting[digest], size = (path, data), size + len(data)
        if size >= BATCH_BYTES or number == len(paths):
            for digest, drives in zip(waiting, _read_all(list(waiting.values()), settings), strict=True):
                yield drives if isinstance(drives, LogError) else _add_file(catalogue, vehicle, digest, drives, driver)
            waiting, size = {}, 0


def _read_all(files: list[tuple[Path, bytes]], settings: LogSettings) -> Iterable[list[Drive] | LogError]:
    if len(files) < 2 or sum(len(data) for _, data in files) < PARALLEL_FROM_BYTES:
        return (_drives_or_fault(path, settings, data) for path, data in files)
    from joblib import Parallel, cpu_count, delayed

    jobs = Parallel(min(cpu_count(), MAX_READERS), return_as="generator", max_nbytes=None)
    found: Iterable[list[Drive] | LogError] = jobs(delayed(_drives_or_fault)(p, settings, data) for p, data in files)
    return found


def _drives_or_fault(path: Path, settings: LogSettings, data: bytes) -> list[Drive] | LogError:
    try:
        with without_collection():
            return read_drives(path, settings, data)
    except LogError as error:
        return error


def _add_file(
    catalogue: Catalogue, vehicle: VehicleRow, digest: str, drives: list[Drive], driver: str | None
) -> list[TripRow]:
    named = (drive._replace(driver=driver or drive.driver) for drive in drives)
    added = [trip for drive in named for trip in add_drive(catalogue, vehicle, drive)]
    with catalogue.transaction():
        catalogue.note_file(vehicle, digest)
    return added


def add_drive(catalogue: Catalogue, vehicle: VehicleRow, drive: Drive) -> list[TripRow]:
    with catalogue.transaction():
        return _fit_in(catalogue, vehicle, drive)


def add_recording(catalogue: Catalogue, vehicle: VehicleRow, drive: Drive) -> None:
    """A unit's trip, inside the caller's transaction. It is joined with others only if its time can be trusted."""
    path = catalogue.samples_path(vehicle, drive.trip_id or "")
    if not catalogue.trips(vehicle, "id = ?", drive.trip_id):
        # Left by a kill before its commit, or by a restore of the catalogue alone.
        path.unlink(missing_ok=True)
        if drive.dated:
            _fit_in(catalogue, vehicle, drive)
        else:
            _store(catalogue, vehicle, drive)
        return
    try:
        read_samples(path)
    except StoreError:
        write_samples(path, drive.readings)


def _fit_in(catalogue: Catalogue, vehicle: VehicleRow, drive: Drive) -> list[TripRow]:
    own_id, end = content_id(drive), drive.start + length(drive.readings)
    near = "(id = ? OR (start BETWEEN ? AND ? AND start + duration_s > ?))"
    stored, lost = [], []
    nearby = catalogue.trips(vehicle, near, own_id, drive.start - cuts.MAX_TRIP_S, end, drive.start)
    for trip in nearby:
        try:
            stored.append(Recorded(trip.id, trip.start, read_samples(catalogue.samples_path(vehicle, trip.id))))
        except StoreError:
            lost.append(trip.id)
    plan = fit_in(drive, stored)
    if plan.same and drive.driver:
        catalogue.assign(vehicle, [plan.same], drive.driver)
    driver = drive.driver or next((trip.driver for trip in nearby if trip.id in (*plan.replaces, *lost)), None)
    for trip_id in (*plan.replaces, *lost):
        catalogue.delete_trip(vehicle, trip_id)
    added = [_store(catalogue, vehicle, part._replace(driver=driver)) for part in plan.adds]
    gone = {*plan.replaces, *lost} - {trip.id for trip in added}
    catalogue.remove_after_commit(catalogue.samples_path(vehicle, trip_id) for trip_id in gone)
    return added


def _store(catalogue: Catalogue, vehicle: VehicleRow, drive: Drive) -> TripRow:
    exported = exported_id(drive)
    path = catalogue.samples_path(vehicle, exported or "")
    # A file of that name may be a trip that this one replaces, and must outlive a kill before the commit.
    trip_id = exported if exported and not path.exists() else content_id(drive)
    moved = derive.movement(drive.readings)[2]
    km = round(float((moved["driven_m"] + moved["bridged_m"]).sum()) / 1000, 3)
    votes = fuel_type.tally(moved["diesel_vote"])
    trip = TripRow(
        trip_id, drive.start, length(moved), km, drive.specs, drive.calibration, *votes, drive.driver, drive.dated
    )
    write_samples(catalogue.samples_path(vehicle, trip_id), drive.readings)
    catalogue.add_trip(vehicle, trip)
    return trip
