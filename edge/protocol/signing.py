"""Whether a release is the trainer's, and for this vehicle. No I/O happens here, and no clock is read."""

from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from edge.core.errors import BundleError
from edge.inference.bundle import Manifest, parse_manifest
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import Release

# Signed along with the manifest, so that the signature can stand for nothing else.
PURPOSE = b"softpedal release\0"


def authentic(release: Release, enrolment: Enrolment) -> Manifest:
    """The release's manifest, if it is signed for this unit. The bytes are verified before they are parsed."""
    for key in enrolment.signing_keys:
        with suppress(InvalidSignature):
            Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(release.signature, PURPOSE + release.manifest)
            break
    else:
        raise BundleError("it is not signed by this unit's trainer")
    manifest = parse_manifest(release.manifest)
    if manifest.vehicle != enrolment.vehicle:
        raise BundleError(f"it is for {manifest.vehicle!r}, and this unit is enrolled for {enrolment.vehicle!r}")
    return manifest
