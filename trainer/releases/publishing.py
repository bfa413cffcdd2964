"""Signed releases of a vehicle's bundle, under rising numbers.

Only a vehicle's newest release has a road memory. So no rollback brings back an erased trip, and none is piled up.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from edge.core.errors import SoftpedalError, SyncError
from edge.inference.bundle import FORMAT, FORMAT_WITH_DATA, MANIFEST_NAME, FileEntry, Manifest, parse_manifest, verify
from edge.protocol.messages import MAX_SEQUENCE, Hello, Release, Signed
from edge.protocol.signing import PURPOSE
from edge.protocol.trust import verified
from edge.roads.layers import is_layer
from edge.trips.self_test import try_out
from trainer.archive import data_files
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.keys import had_key, sign, trust_in
from trainer.archive.releases import (
    Origin,
    Published,
    add_files,
    add_release,
    file_content,
    forget_withdrawals,
    keep_layers,
    manifests_of,
    next_publication,
    release_of,
    replace_manifest,
    save_brief,
    withdraw,
)
from trainer.archive.units import list_units
from trainer.exporting.parts import BLANK, Exported, Files, factory_parts, files_of, manifest_text
from trainer.releases.contents import bundle_files
from trainer.releases.outlines import FACTS, is_about_roads, part_of, shortened
from trainer.releases.plans import Step, publishing_step, rollback_step


@dataclass
class Publication:
    """One act of publishing, for any number of vehicles. It gets its number with the first models that it changes."""

    number: int | None = None


def publish_alone(catalogue: Catalogue, vehicle: VehicleRow) -> int:
    """Publishes all that is trained for one vehicle."""
    with catalogue.transaction(write=False):
        step = publishing_step(catalogue, vehicle, named=True)
    return publish(catalogue, vehicle, step, Publication())


def publish(catalogue: Catalogue, vehicle: VehicleRow, step: Step, publication: Publication | None) -> int:
    """Does as `step` says. With no `publication`, only a rollback of this one vehicle takes it back."""
    # The release only names the layers, which are most of a bundle and much the same for every vehicle.
    files = bundle_files(catalogue, vehicle, layers=False)
    if step.held:
        files = _keeping_published(catalogue, vehicle, files, step.held)
    if step.changes or not _is_released(catalogue, vehicle, files):
        try_out(verify(lambda name, _: files[name]))
    with catalogue.transaction():
        catalogue.refuse_if_erased(vehicle)
        _refuse_if_changed(step, publishing_step(catalogue, vehicle, named=bool(step.restored)))
        manifest, newest = _keep(catalogue, files), release_of(catalogue, vehicle)
        if newest and not step.changes:
            # A rollback should change the models, so it passes over repeats and new roads.
            origin = newest.origin
        else:
            if publication and publication.number is None:
                publication.number = next_publication(catalogue)
            origin = Origin(step.published, publication.number if publication else None)
        if not step.held:
            forget_withdrawals(catalogue, vehicle)
        return _sign(catalogue, vehicle, _with_layers(manifest, _pooled_layers(catalogue, vehicle)), origin)


def has_roads(catalogue: Catalogue, vehicle: VehicleRow) -> bool:
    return any(is_layer(entry.file) for entry in data_files.entries(catalogue, vehicle))


def renew_roads(catalogue: Catalogue, vehicle: VehicleRow) -> int | None:
    """Releases the models of the newest release with the road memory as it is now. Call it inside a transaction.

    None if the vehicle has no release, or that has this road memory.
    """
    if (newest := release_of(catalogue, vehicle)) is None:
        return None
    manifest = parse_manifest(newest.manifest)
    renewed = _with_layers(manifest, _pooled_layers(catalogue, vehicle))
    return None if renewed == manifest else _sign(catalogue, vehicle, renewed, newest.origin)


def roll_back(catalogue: Catalogue, vehicle: VehicleRow, step: Step) -> int:
    """Releases the earlier models again, as `step` says."""
    with catalogue.transaction():
        _refuse_if_changed(step, rollback_step(catalogue, vehicle))
        withdraw(catalogue, vehicle, step.published)
        newest, earlier = release_of(catalogue, vehicle), release_of(catalogue, vehicle, step.back_to)
        if newest and earlier:
            manifest = parse_manifest(earlier.manifest)
            files = [entry for entry in manifest.data_files if not is_about_roads(entry.file)]
            files += [entry for entry in parse_manifest(newest.manifest).data_files if is_about_roads(entry.file)]
            return _sign(catalogue, vehicle, _with_files(manifest, files), earlier.origin)
        factory = files_of(factory_parts(), replace(BLANK, vehicle=vehicle.id, description="Factory models"))
        return _sign(catalogue, vehicle, _keep(catalogue, factory), Origin(None, None))


def release_for(catalogue: Catalogue, vehicle: VehicleRow, hello: Hello | None) -> Release | None:
    """The newest release, unless the unit has it. Call it inside a writing transaction."""
    newest = release_of(catalogue, vehicle)
    if newest and hello and hello.highest >= newest.sequence and had_key(catalogue.home, hello.health, "models"):
        manifest = parse_manifest(newest.manifest)
        if not 0 < hello.highest_published < manifest.published or hello.highest >= MAX_SEQUENCE // 2:
            return None
        # The unit had higher numbers before this trainer was restored, and the operator has published since.
        _sign(catalogue, vehicle, manifest, newest.origin, above=hello.highest)
        newest = release_of(catalogue, vehicle)
    return newest and Release(newest.manifest, _signature_in_force(catalogue, newest))


def _signature_in_force(catalogue: Catalogue, release: Published) -> bytes:
    """The stored one, unless the models key has been replaced since."""
    with suppress(SyncError):
        if trust := trust_in(catalogue.home):
            verified(Signed(release.manifest, release.signature), trust, "models", PURPOSE)
        return release.signature
    return sign(catalogue, "models", PURPOSE, release.manifest).signature


def released_file(catalogue: Catalogue, vehicle: VehicleRow, digest: str) -> bytes | None:
    """The file with this hash, if the vehicle's newest release has it."""
    newest = release_of(catalogue, vehicle)
    if newest is None or digest not in {entry.sha256 for entry in parse_manifest(newest.manifest).all_files()}:
        return None
    return file_content(catalogue, digest)


def _is_released(catalogue: Catalogue, vehicle: VehicleRow, files: Files) -> bool:
    """Whether the newest release is this bundle, but for its road memory. It has then been tried out."""
    with catalogue.transaction(write=False):
        newest = [_with_layers(manifest, []) for manifest in manifests_of(catalogue, vehicle, 1)]
    trained = parse_manifest(files[MANIFEST_NAME])
    return any(replace(trained, sequence=one.sequence, published=one.published) == one for one in newest)


def _refuse_if_changed(planned: Step, now: Step) -> None:
    if now != planned:
        raise SoftpedalError(f"{planned.vehicle_id} got other models or another release meanwhile, and is left alone.")


def _keeping_published(catalogue: Catalogue, vehicle: VehicleRow, files: Files, held: Collection[str]) -> Files:
    """The bundle, with the parts that are `held` taken from the newest release."""
    with catalogue.transaction(write=False):
        catalogue.refuse_if_erased(vehicle)
        trained, (published,) = parse_manifest(files[MANIFEST_NAME]), manifests_of(catalogue, vehicle, 1)
        parts = {name: Exported(e, files[e.file]) for name, e in trained.models.items() if part_of(name) not in held}
        for name, entry in published.models.items():
            if part_of(name) in held:
                parts[name] = Exported(entry, file_content(catalogue, entry.sha256))
        data = {entry.file: files[entry.file] for entry in trained.data_files if entry.file not in held}
        data |= {e.file: file_content(catalogue, e.sha256) for e in published.data_files if e.file in held}
    return files_of(parts, published if FACTS in held else trained, data)


def _keep(catalogue: Catalogue, files: Files) -> Manifest:
    """Stores a bundle's files but for its road memory, and gives the manifest of those."""
    manifest = _with_layers(parse_manifest(files[MANIFEST_NAME]), [])
    rows = [(entry.sha256, files[entry.file]) for entry in manifest.all_files()]
    add_files(catalogue, rows)
    return manifest


def _layers(manifest: Manifest) -> list[FileEntry]:
    return [entry for entry in manifest.data_files if is_layer(entry.file)]


def _with_layers(manifest: Manifest, layers: list[FileEntry]) -> Manifest:
    return _with_files(manifest, [entry for entry in manifest.data_files if not is_layer(entry.file)] + layers)


def _with_files(manifest: Manifest, files: list[FileEntry]) -> Manifest:
    return replace(manifest, data_files=files, format=FORMAT_WITH_DATA if files else FORMAT)


def _pooled_layers(catalogue: Catalogue, vehicle: VehicleRow) -> list[FileEntry]:
    """The layers of the fleet's pool and of the vehicle's own, kept for a release."""
    layers = [entry for entry in data_files.entries(catalogue, vehicle) if is_layer(entry.file)]
    data_files.release(catalogue, vehicle, layers)
    return layers


def _sign(catalogue: Catalogue, vehicle: VehicleRow, manifest: Manifest, origin: Origin, above: int = 0) -> int:
    catalogue.refuse_if_erased(vehicle)
    newest = release_of(catalogue, vehicle)
    units = [unit for unit in list_units(catalogue, vehicle) if not unit.revoked]
    running = [unit.health.sequence for unit in units if unit.health and unit.health.sequence < MAX_SEQUENCE // 2]
    sequence = 1 + max(above, newest.sequence if newest else 0, *running)
    text = manifest_text(replace(manifest, sequence=sequence, published=time.time()))
    signature = sign(catalogue, "models", PURPOSE, text).signature
    add_release(catalogue, vehicle, Published(sequence, *origin, text, signature))
    save_brief(catalogue, vehicle, sequence, shortened(text))
    keep_layers(catalogue, vehicle, {entry.sha256 for entry in _layers(manifest)})
    if newest and _layers(superseded := parse_manifest(newest.manifest)):
        without_roads = manifest_text(_with_layers(superseded, []))
        replace_manifest(catalogue, vehicle, newest.sequence, without_roads)
        save_brief(catalogue, vehicle, newest.sequence, shortened(without_roads))
    return sequence
