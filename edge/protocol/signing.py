"""Whether a release is the trainer's, and for this vehicle. No I/O happens here, and no clock is read."""

from edge.core.errors import BundleError, SyncError
from edge.inference.bundle import Manifest, parse_manifest
from edge.protocol.messages import Release, Signed
from edge.protocol.trust import Trust, verified

# Signed along with the manifest, so that the signature can stand for nothing else.
PURPOSE = b"softpedal release\0"


def authentic(release: Release, trust: Trust, vehicle: str) -> Manifest:
    """The release's manifest, if it is signed for this unit. The bytes are verified before they are parsed."""
    try:
        body = verified(Signed(release.manifest, release.signature), trust, "models", PURPOSE)
    except SyncError as error:
        raise BundleError(str(error)) from error
    manifest = parse_manifest(body)
    if manifest.vehicle != vehicle:
        raise BundleError(f"it is for {manifest.vehicle!r}, and this unit is enrolled for {vehicle!r}")
    return manifest
