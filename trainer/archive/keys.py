"""The trainer's two secrets: its TLS identity and its signing key."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from edge.core.errors import SoftpedalError
from edge.core.files import write_whole
from trainer.archive.catalogue import Catalogue
from trainer.archive.units import has_unit

_PEM = (Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


class Keys(NamedTuple):
    tls_file: Path
    fingerprint: str
    signing: Ed25519PrivateKey


def keys_of(catalogue: Catalogue) -> Keys:
    """The keys, made on first use. Call it inside a writing transaction, so that two commands do not both make them."""
    tls, signing = catalogue.home / "keys" / "tls.pem", catalogue.home / "keys" / "signing.pem"
    advice = "Restore the keys folder from a backup, or revoke every unit, delete that folder and enrol them again."
    if not (tls.exists() and signing.exists()):
        if has_unit(catalogue):
            raise SoftpedalError(f"The keys that the units trust are missing from {tls.parent}. {advice}")
        # The catalogue is about to hold what proves a unit's identity.
        for path in catalogue.home.glob(f"{catalogue.path.name}*"):
            path.chmod(0o600)
        write_whole(signing, Ed25519PrivateKey.generate().private_bytes(*_PEM))
        write_whole(tls, _identity())
    try:
        key = load_pem_private_key(signing.read_bytes(), None)
        fingerprint = x509.load_pem_x509_certificate(tls.read_bytes()).fingerprint(hashes.SHA256()).hex()
        if not isinstance(key, Ed25519PrivateKey):
            raise ValueError("not an Ed25519 key")
    except (ValueError, TypeError) as error:
        raise SoftpedalError(f"The keys in {tls.parent} are damaged. {advice}") from error
    return Keys(tls, fingerprint, key)


def _identity() -> bytes:
    """A new TLS key and certificate. Units pin it by its hash, so its name and dates mean nothing."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Softpedal trainer")
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
    ).sign(key, hashes.SHA256())
    return key.private_bytes(*_PEM) + certificate.public_bytes(Encoding.PEM)
