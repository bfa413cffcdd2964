"""The model files and wheels on a USB stick, which the units of all fleets fetch from one folder."""

import hashlib
import platform
import re
from pathlib import Path

import msgspec

from edge.core.files import recall, sha256_of
from edge.sync.stick_files import ANSWER, FILES, FOLDER, UNFINISHED_SUFFIX, write_to_stick
from trainer.archive.catalogue import Catalogue
from trainer.archive.keys import trust_in
from trainer.archive.releases import file_digests
from trainer.archive.software import wheel_path
from trainer.exporting.parts import factory_parts

CLAIM = "models.json"
_MODEL_FILE = re.compile(rf"[0-9a-f]{{64}}({re.escape(UNFINISHED_SUFFIX)})?")


class Claim(msgspec.Struct, frozen=True):
    """Lies beside a unit's answer, which is sealed, and tells other trainers which model files to leave."""

    trainer: str
    files: list[str]


class StickModels:
    def __init__(self, catalogue: Catalogue, stick: Path, own_units: set[str]) -> None:
        """`own_units` includes the revoked ones."""
        self._catalogue, self._folder, self._trainer = catalogue, stick / FOLDER, _trainer_id(catalogue.home)
        self._claims = {path.parent.name: recall(path, Claim) for path in self._folder.glob(f"*/{CLAIM}")}
        claimed = {unit: claim.trainer for unit, claim in self._claims.items() if claim}
        self.own_units = own_units | {unit for unit, trainer in claimed.items() if trainer == self._trainer}
        """Also those that this trainer once served, and forgot when their vehicle was erased."""
        self.others_units = claimed.keys() - self.own_units

    def remove_unneeded(self, needed: set[str]) -> None:
        """Removes each model file that neither `needed` nor any other trainer's waiting answer can name."""
        waiting = {path.parent.name for path in self._folder.glob(f"*/{ANSWER}")} - self.own_units
        spare = {path.name for path in (self._folder / FILES).iterdir() if path.is_file()}
        spare = set(filter(_MODEL_FILE.fullmatch, spare)) - needed - self._claimed_by(waiting)
        if spare and waiting - self.others_units:
            # An answer without a claim may name any file, except one that this trainer made.
            spare &= self._made_here()
        for name in spare:
            (self._folder / FILES / name).unlink()

    def put(self, unit: str, files: dict[str, bytes], wheels: list[str]) -> None:
        """Writes a unit's model files, by their hashes, and claims its wheels. Call it before writing the answer."""
        if (claim := Claim(self._trainer, sorted([*files, *wheels]))) != self._claims.get(unit):
            write_to_stick(self._folder / unit / CLAIM, msgspec.json.encode(claim))
        for digest, content in files.items():
            path = self._folder / FILES / digest
            if not path.exists() or path.read_bytes() != content:
                write_to_stick(path, content)

    def put_wheels(self, digests: set[str]) -> None:
        """Writes each once for all units. If one does not fit, none stays, as the units need the room for trips."""
        try:
            for digest in sorted(digests):
                if not (path := self._folder / FILES / digest).exists() or sha256_of(path) != digest:
                    write_to_stick(path, wheel_path(self._catalogue.home, digest).read_bytes())
        except OSError:
            for digest in digests - self._claimed_by(self.others_units):
                (self._folder / FILES / digest).unlink(missing_ok=True)
            raise

    def _claimed_by(self, units: set[str]) -> set[str]:
        return {digest for unit in units if (claim := self._claims.get(unit)) for digest in claim.files}

    def _made_here(self) -> set[str]:
        with self._catalogue.transaction(write=False):
            released = file_digests(self._catalogue)
        factory = {part.entry.sha256 for part in factory_parts().values()}
        return (released | self._claimed_by(self.own_units)) - factory


def _trainer_id(home: Path) -> str:
    """A name for this trainer. The keys alone would not tell apart two fleets that began as copies of one home."""
    origin = trust.origin if (trust := trust_in(home)) else ""
    return hashlib.sha256(repr((platform.node(), str(home.resolve()), origin)).encode()).hexdigest()[:16]
