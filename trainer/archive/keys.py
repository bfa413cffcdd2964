"""The trainer's secrets, and the signed lists that tell units which to trust. All are files in `keys/`."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from edge.core.errors import Choose, SoftpedalError
from edge.core.files import read_at_most, rename, write_whole
from edge.protocol.messages import Health, KeyLists, Signed
from edge.protocol.trust import LIST_PURPOSE, Role, Trust
from trainer.archive.catalogue import Catalogue
from trainer.archive.units import has_unit, list_units

Kind = Literal["certificate", "models", "software", "recovery"]
FILES: dict[Kind, str] = {
    "certificate": "tls.pem",
    "models": "signing.pem",
    "software": "software.pem",
    "recovery": "recovery.pem",
}
LISTS = "lists.json"
# In place of a key's file, so that a backup can tell one that was moved from one that was lost.
AWAY_SUFFIX = ".away"
_PEM = (Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
_MAX_KEY_BYTES = 10_000
_ADVICE = "Restore the keys folder from a backup, or revoke every unit, delete that folder and enrol them again."


class Keys(NamedTuple):
    tls_file: Path
    trust: Trust
    """The public keys in force."""


def keys_of(catalogue: Catalogue) -> Keys:
    """The keys, made on first use. Call it inside a writing transaction, so that two commands do not both make them."""
    home = catalogue.home
    tls, models = key_file(home, "certificate"), key_file(home, "models")
    if not (tls.exists() and models.exists()):
        if has_unit(catalogue):
            raise SoftpedalError(f"The keys that the units trust are missing from {tls.parent}. {_ADVICE}")
        # The catalogue is about to hold what proves a unit's identity.
        for path in home.glob(f"{catalogue.path.name}*"):
            path.chmod(0o600)
        (tls.parent / LISTS).unlink(missing_ok=True)
        write_whole(models, new_secret("models"))
        write_whole(tls, new_secret("certificate"))
    return Keys(tls, checked_trust(home) or _first_list(catalogue))


def checked_trust(home: Path) -> Trust | None:
    """As `trust_in`, if the keys that must be on the server are sound."""
    trust = trust_in(home)
    if not all(found := _needed_keys(home)) or (trust and found != (trust.certificate, trust.models)):
        raise _damaged(home)
    return trust


def sign(catalogue: Catalogue, role: Role, purpose: bytes, body: bytes, file: Path | None = None) -> Signed:
    """Signs with the key in force, which is in `file` if it is kept off the server. Call it as `keys_of`."""
    return sign_with(key_in_force(catalogue.home, keys_of(catalogue).trust, role, file), purpose, body)


def sign_with(key: Ed25519PrivateKey, purpose: bytes, body: bytes) -> Signed:
    return Signed(body, key.sign(purpose + body))


def read_key(file: Path) -> Ed25519PrivateKey:
    """A signing key, which needs no home."""
    try:
        return parse_key(read_at_most(file, _MAX_KEY_BYTES))
    except OSError as error:
        raise SoftpedalError(f"Cannot read {file}: {error.strerror}.") from error
    except ValueError as error:
        raise SoftpedalError(f"{file} is no signing key of Softpedal's.") from error


def key_in_force(home: Path, trust: Trust, role: Role, file: Path | None = None) -> Ed25519PrivateKey:
    if file is None and not is_on_server(home, trust, role):
        option = "recovery_key" if role == "recovery" else "key"
        raise SoftpedalError(f"The {role} key is kept off this server.", Choose(option, purpose="name its file"))
    if _public(key := read_key(file or key_file(home, role))) != getattr(trust, role):
        raise SoftpedalError(f"{file} is not the {role} key in force, which begins {getattr(trust, role)[:12]}.")
    return key


def key_file(home: Path, kind: Kind) -> Path:
    return home / "keys" / FILES[kind]


def is_on_server(home: Path, trust: Trust, kind: Kind) -> bool:
    return bool(_public_in(key_file(home, kind), kind) == getattr(trust, kind))


def remove_from_server(home: Path, kind: Kind) -> None:
    write_whole(key_file(home, kind).with_suffix(AWAY_SUFFIX), b"")
    key_file(home, kind).unlink(missing_ok=True)


def had_key(home: Path, health: Health, role: Role) -> bool:
    """Whether the unit counted its numbers under the role's key in force. If not, they say nothing of what it needs."""
    keys: dict[str, str | None] = {trust.id: getattr(trust, role) for trust in history(home)}
    if health.key_list is None or len(set(keys.values())) < 2:
        return True
    return keys.get(health.key_list_id) == list(keys.values())[-1]


def signed_lists(home: Path) -> list[Signed]:
    """Every list so far, oldest first."""
    try:
        return msgspec.json.decode((home / "keys" / LISTS).read_bytes(), type=KeyLists)
    except FileNotFoundError:
        return []
    except (ValueError, RecursionError) as error:
        raise _damaged(home) from error


def history(home: Path) -> list[Trust]:
    try:
        return list(dict.fromkeys(msgspec.json.decode(signed.body, type=Trust) for signed in signed_lists(home)))
    except (ValueError, RecursionError) as error:
        raise _damaged(home) from error


def origin_in(lists: bytes) -> str | None:
    """The models key with which the lists in this file began."""
    with suppress(ValueError, IndexError, RecursionError):
        return msgspec.json.decode(msgspec.json.decode(lists, type=KeyLists)[0].body, type=Trust).origin
    return None


def trust_in(home: Path) -> Trust | None:
    """The public keys in force, if there are any yet. It finishes a replacement that was cut short."""
    if not (lists := history(home)):
        return None
    for kind in FILES:
        if _public_in(waiting := _waiting_file(home, kind), kind) == getattr(lists[-1], kind):
            # Another process may be doing the same.
            with suppress(FileNotFoundError):
                rename(waiting, key_file(home, kind))
    return lists[-1]


def put_in_force(home: Path, trust: Trust, secrets: Mapping[Kind, bytes], signers: list[Ed25519PrivateKey]) -> None:
    """Adds a list, with its new secrets that stay on the server. Writing the list is the one step that decides."""
    for kind, secret in secrets.items():
        write_whole(_waiting_file(home, kind), secret)
    added = [sign_with(key, LIST_PURPOSE, msgspec.json.encode(trust)) for key in signers]
    write_whole(home / "keys" / LISTS, msgspec.json.encode(signed_lists(home) + added))
    trust_in(home)


def new_secret(kind: Kind) -> bytes:
    return _identity() if kind == "certificate" else Ed25519PrivateKey.generate().private_bytes(*_PEM)


def public_of(secret: bytes, kind: Kind) -> str:
    """What a list says of this secret."""
    if kind == "certificate":
        return x509.load_pem_x509_certificate(secret).fingerprint(hashes.SHA256()).hex()
    return _public(parse_key(secret))


def _first_list(catalogue: Catalogue) -> Trust:
    """The models key signs it, as that is all that a unit of 0.1.0 knows."""
    home = catalogue.home
    if any(unit.health and unit.health.key_list for unit in list_units(catalogue) if not unit.revoked):
        raise SoftpedalError(f"The list of keys that the units trust is missing from {home / 'keys'}. {_ADVICE}")
    certificate, models = _needed_keys(home)
    software, recovery = new_secret("software"), new_secret("recovery")
    trust = Trust(1, models, certificate, models, public_of(software, "software"), public_of(recovery, "recovery"))
    put_in_force(home, trust, {"software": software, "recovery": recovery}, [read_key(key_file(home, "models"))])
    return trust


def _needed_keys(home: Path) -> tuple[str, str]:
    return _public_in(key_file(home, "certificate"), "certificate"), _public_in(key_file(home, "models"), "models")


def _waiting_file(home: Path, kind: Kind) -> Path:
    return key_file(home, kind).with_suffix(".next.pem")


def _public_in(file: Path, kind: Kind) -> str:
    """Empty if the file is missing or spoilt."""
    with suppress(FileNotFoundError, ValueError):
        return public_of(file.read_bytes(), kind)
    return ""


def _public(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def parse_key(secret: bytes) -> Ed25519PrivateKey:
    with suppress(TypeError, UnsupportedAlgorithm):
        if isinstance(key := load_pem_private_key(secret, None), Ed25519PrivateKey):
            return key
    raise ValueError("not an Ed25519 key without a password")


def _damaged(home: Path) -> SoftpedalError:
    return SoftpedalError(f"The keys in {home / 'keys'} are damaged. {_ADVICE}")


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
