"""A version of the software, and whether a unit may take it. No I/O happens here, and no clock is read."""

from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from packaging.version import InvalidVersion, Version

from edge.core.errors import SyncError
from edge.protocol.enrolment import Hex32
from edge.protocol.messages import MAX_SEQUENCE, Signed, SoftwareOrder, SoftwareReport
from edge.protocol.trust import Trust, verified

PURPOSE = b"softpedal software\0"
MAX_MANIFEST_BYTES = 100_000
MAX_WHEELS = 200
MAX_WHEEL_BYTES = 100_000_000
MAX_VERSION_BYTES = 500_000_000
# A release takes about four times the size of its wheels, which are copied twice besides.
ROOM_PER_BYTE = 6

Word = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+!]{0,39}\Z")]


class Wheel(msgspec.Struct, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+!-]{0,200}\.whl\Z")]
    size: Annotated[int, msgspec.Meta(gt=0, le=MAX_WHEEL_BYTES)]
    sha256: Hex32
    pythons: list[Word]
    """Those that need it, such as `3.11`."""


class SoftwareManifest(msgspec.Struct, frozen=True):
    """What the software key signs, as JSON. The installer and the systemd files are in Softpedal's own wheel."""

    format: Literal[1]
    number: Annotated[int, msgspec.Meta(ge=1, le=MAX_SEQUENCE)]
    """It only rises. To go back, earlier wheels are signed under a new number."""
    version: Word
    replaces_up_to: Word
    """The highest version that may give way to it. This guards a unit that got newer software by card."""
    machine: Word
    """As `platform.machine()` gives it on Linux."""
    wheels: Annotated[list[Wheel], msgspec.Meta(max_length=MAX_WHEELS)]

    def __post_init__(self) -> None:
        if sum(wheel.name.startswith("softpedal-") for wheel in self.wheels) != 1:
            raise ValueError("it must have one wheel of softpedal")
        if len({wheel.name for wheel in self.wheels}) < len(self.wheels):
            raise ValueError("it lists a wheel twice")
        # These raise a ValueError for a text that is no version.
        Version(self.version), Version(self.replaces_up_to)
        if sum(wheel.size for wheel in self.wheels) > MAX_VERSION_BYTES:
            raise ValueError(f"its wheels may take {MAX_VERSION_BYTES / 1e6:g} MB at most")

    @property
    def own_wheel(self) -> Wheel:
        return next(wheel for wheel in self.wheels if wheel.name.startswith("softpedal-"))

    @property
    def build(self) -> str:
        return build_of(self.own_wheel.sha256)

    def wheels_for(self, python: str) -> list[Wheel]:
        return [wheel for wheel in self.wheels if python in wheel.pythons]


def build_of(own_wheel_sha256: str) -> str:
    """What tells two builds of one version apart."""
    return own_wheel_sha256[:8]


def parse_software(body: bytes) -> SoftwareManifest:
    try:
        if len(body) > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is larger than {MAX_MANIFEST_BYTES / 1e3:g} kB")
        return msgspec.json.decode(body, type=SoftwareManifest)
    except (ValueError, RecursionError) as error:
        raise SyncError(f"its manifest cannot be read ({error})") from error


def authentic_software(signed: Signed, trust: Trust) -> SoftwareManifest:
    """The bytes are verified before they are parsed."""
    return parse_software(verified(signed, trust, "software", PURPOSE))


def claimed_number(order: SoftwareOrder) -> int:
    """It is not verified, so it is good only for saying which order is meant."""
    with suppress(SyncError):
        return parse_software(order.signed.body).number
    return 0


def gave_up(unit: SoftwareReport, number: int, attempt: int) -> bool:
    """Whether it has not been asked to try this again. A refused number bars no lower one, as it may be forged."""
    return unit.state in ("went_back", "refused") and unit.target == number and unit.attempt >= attempt


def under_key_in_force(unit: SoftwareReport, trust: Trust) -> SoftwareReport:
    """The report without the numbers of a replaced key, with which a thief could have shut out all later versions."""
    if unit.key in ("", trust.software):
        return unit
    return SoftwareReport(unit.build, python=unit.python, machine=unit.machine)


def why_not(manifest: SoftwareManifest, unit: SoftwareReport, version: str, lowest: int = 0) -> str | None:
    """Why a unit that runs this version must not take these wheels. `lowest` is its enrolment's `lowest_software`."""
    if manifest.number < (least := max(unit.number + 1, lowest)):
        return f"it is number {manifest.number}, and this unit takes none below {least}"
    if is_newer(version, manifest.replaces_up_to):
        return f"this unit runs the newer version {version}"
    if manifest.machine != unit.machine or unit.python not in manifest.own_wheel.pythons:
        return f"it has no wheels for Python {unit.python} on {unit.machine}"
    return None


def is_newer(version: str, other: str) -> bool:
    """A text that is no version counts as newer, so that nothing is replaced on a guess."""
    try:
        return Version(version) > Version(other)
    except InvalidVersion:
        return True
