"""Showing the trainer's keys, replacing them, and moving them off the server."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec

from edge.core.errors import Choose, Run, SoftpedalError
from edge.core.files import write_whole
from edge.protocol.messages import MAX_KEY_LISTS
from edge.protocol.trust import Trust
from trainer.archive import keys
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import FILES, Kind
from trainer.archive.units import Unit, list_units, proof_key_of

Standing = Literal["newest", "behind", "unheard", "too_old", "unknown_list"]
MOVABLE: tuple[Kind, ...] = ("software", "recovery")


class KeyState(msgspec.Struct, frozen=True):
    kind: Kind
    public: str
    since_list: int
    file: str | None
    """None if it is kept off the server."""


class UnitKeys(msgspec.Struct, frozen=True):
    vehicle_id: str
    unit_id: str
    standing: Standing
    key_list: int | None
    sends_credential: bool
    """Enrolled by 0.1.0, or running it. Other units send a proof that holds for one certificate."""


class KeysState(msgspec.Struct, frozen=True):
    key_list: int
    keys: list[KeyState]
    units: list[UnitKeys]


class Replaced(msgspec.Struct, frozen=True):
    kinds: list[Kind]
    key_list: int
    units: list[UnitKeys]
    cut_off: list[UnitKeys]
    """Those that cannot follow, or have never shown that they can."""
    written: dict[Kind, str]
    """The new keys that are kept off the server. A dry run has only their folder."""


def standing_of(unit: Unit, lists: list[Trust]) -> Standing:
    """`lists` is the home's `history`."""
    if (health := unit.health) is None:
        return "unheard"
    # One that has no list after a sync cannot verify this trainer's, or has yet to read its stick.
    if not health.key_list:
        return "too_old"
    ids = [trust.id for trust in lists]
    return "newest" if health.key_list_id in ids[-1:] else "behind" if health.key_list_id in ids else "unknown_list"


def state(catalogue: Catalogue) -> KeysState:
    with catalogue.transaction():
        home, trust = catalogue.home, keys.keys_of(catalogue).trust
        lists, found = keys.history(home), []
        for kind in FILES:
            since = next(one.number for one in lists if getattr(one, kind) == getattr(trust, kind))
            file = str(keys.key_file(home, kind)) if keys.is_on_server(home, trust, kind) else None
            found.append(KeyState(kind, getattr(trust, kind), since, file))
        return KeysState(trust.number, found, _units(catalogue))


def replace(
    catalogue: Catalogue,
    kinds: Collection[Kind],
    *,
    leaked: bool = False,
    restored: bool = False,
    recovery_key: Path | None = None,
    out: Path | None = None,
    dry_run: bool = False,
) -> Replaced:
    """Makes new keys and the list that names them. New software and recovery keys go to `out`, if it is given.

    `restored` is for a home whose units may have later lists: it replaces all that those can have changed.
    """
    home, asked = catalogue.home, {*kinds, *(("certificate", "models", "software") if restored else ())}
    secrets = {kind: keys.new_secret(kind) for kind in FILES if kind in asked}
    leaving = [kind for kind in MOVABLE if kind in secrets and out]
    if out:
        _check_folder(out, home)
        if not leaving:
            raise SoftpedalError("Only the software and recovery keys can be kept off the server.")
    with catalogue.transaction():
        old, units = keys.keys_of(catalogue).trust, _units(catalogue)
        signers = [keys.key_in_force(home, old, "recovery", recovery_key)]
        if not out and (away := [kind for kind in secrets if not keys.is_on_server(home, old, kind)]):
            raise SoftpedalError(f"The {away[0]} key is kept off this server.", Choose("out", purpose="keep it so"))
        if len(keys.signed_lists(home)) + 2 > MAX_KEY_LISTS:
            raise SoftpedalError(f"Units take {MAX_KEY_LISTS:,} signed lists of keys at most, and that many exist.")
        cut_off = _cut_off(units, secrets, restored)
        if cut_off and not (leaked or dry_run):
            raise _refusal(cut_off)
        publics = {str(kind): keys.public_of(secret, kind) for kind, secret in secrets.items()}
        # No lost history can have had more lists than this.
        new = msgspec.structs.replace(old, number=old.number + (MAX_KEY_LISTS if restored else 1), **publics)
        if dry_run:
            return Replaced(list(secrets), new.number, units, cut_off, dict.fromkeys(leaving, str(out)))
        written = {kind: str(_write_out(out, kind, secrets[kind])) for kind in leaving if out}
        if "models" in secrets:
            # For a unit that joins with 0.1.0 from now on, and so knows only this key when it is upgraded.
            signers.append(keys.parse_key(secrets["models"]))
        keys.put_in_force(home, new, {kind: secrets[kind] for kind in secrets if kind not in leaving}, signers)
        for kind in leaving:
            keys.remove_from_server(home, kind)
    return Replaced(list(secrets), new.number, units, cut_off, written)


def take_out(catalogue: Catalogue, out: Path, kinds: Collection[Kind] = MOVABLE) -> dict[Kind, Path]:
    """Moves those of these keys that are on the server into a folder."""
    home, moved = catalogue.home, {}
    _check_folder(out, home)
    with catalogue.transaction():
        trust = keys.keys_of(catalogue).trust
        for kind in MOVABLE:
            if kind in kinds and keys.is_on_server(home, trust, kind):
                moved[kind] = _write_out(out, kind, keys.key_file(home, kind).read_bytes())
                keys.remove_from_server(home, kind)
    return moved


def _units(catalogue: Catalogue) -> list[UnitKeys]:
    names, lists, found = catalogue.vehicle_ids(), keys.history(catalogue.home), []
    for unit in list_units(catalogue):
        if not unit.revoked:
            standing, number = standing_of(unit, lists), unit.health.key_list if unit.health else None
            proves = unit.health.sends_proof if unit.health else bool(proof_key_of(catalogue, unit))
            found.append(UnitKeys(names[unit.vehicle], unit.id, standing, number, not proves))
    return sorted(found, key=lambda one: (one.vehicle_id, one.unit_id))


def _cut_off(units: list[UnitKeys], kinds: Collection[Kind], restored: bool) -> list[UnitKeys]:
    stuck = set() if restored else {"unknown_list"}
    if "certificate" in kinds or "models" in kinds:
        stuck |= {"too_old", "unheard"}
    return [unit for unit in units if unit.standing in stuck]


def _refusal(cut_off: list[UnitKeys]) -> SoftpedalError:
    named = ", ".join(f"{unit.vehicle_id} ({unit.unit_id})" for unit in cut_off)
    return SoftpedalError(
        f"Nothing was replaced, because these units might not follow: {named}.",
        Run("trainer", "keys", "see why"),
        Choose("leaked", purpose="go ahead all the same, as after a leak"),
    )


def _check_folder(out: Path, home: Path) -> None:
    # A mistyped or unmounted one must not be made on the server's own disk.
    if not out.is_dir() or out.resolve().is_relative_to(home.resolve()):
        raise SoftpedalError(f"{out} must be a folder that exists, outside the trainer's home.")


def _write_out(out: Path, kind: Kind, secret: bytes) -> Path:
    """Each key has a name of its own, so none overwrites another."""
    file = out / f"softpedal-{kind}-{keys.public_of(secret, kind)[:12]}.pem"
    write_whole(file, secret)
    if file.read_bytes() != secret:
        raise SoftpedalError(f"{file} did not read back as written, so the server's {kind} key is left as it was.")
    return file
