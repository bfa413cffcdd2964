"""Taking an order out of the service user's folder. Nothing there is believed until root's own copy is verified."""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from edge.core.files import recall, sha256_of, write_whole
from edge.protocol.enrolment import Enrolment
from edge.protocol.messages import MAX_MESSAGE_BYTES
from edge.protocol.software import Wheel
from edge.protocol.trust import Trust, first_trust
from edge.software.machine import Machine
from edge.software.releases import CURRENT, ReleaseError
from edge.store import trust_file
from edge.store.handover import GoAhead, Handover

ANCHOR, _LOWEST = "etc/softpedal/anchor.json", "etc/softpedal/anchor-lowest.json"


def pin(root: Path, enrolment: Enrolment) -> None:
    """Has the updater trust this enrolment's trainer. Only for one that root was given."""
    write_whole(root / _LOWEST, msgspec.json.encode({enrolment.software_key or "": enrolment.lowest_software}))
    trust_file.pin_anchor(root / ANCHOR, first_trust(enrolment))


def lowest_number(root: Path, trust: Trust) -> int:
    return (recall(root / _LOWEST, dict[str, int]) or {}).get(trust.software or "", 0)


def go_ahead(machine: Machine) -> GoAhead | None:
    with suppress(ValueError, RecursionError):
        content = machine.read_users_file(Handover(machine.data).order_file, MAX_MESSAGE_BYTES)
        return msgspec.json.decode(content, type=GoAhead)
    return None


def trust_in_force(machine: Machine, scratch: Path) -> Trust:
    lists = machine.read_users_file(machine.data / trust_file.FILE_NAME, MAX_MESSAGE_BYTES)
    (scratch / trust_file.FILE_NAME).write_bytes(lists)
    return trust_file.anchored_trust(machine.releases.root / ANCHOR, scratch)


def copy_wheel(machine: Machine, wheel: Wheel, folder: Path) -> None:
    """From the release in use if that has it, and else from the hand-over folder."""
    copy, own = folder / wheel.name, machine.releases.opt / CURRENT / "wheels" / wheel.name
    if own.is_file() and sha256_of(shutil.copyfile(own, copy)) == wheel.sha256:
        return
    try:
        with machine.open_users_file(Handover(machine.data).file(wheel)) as file:
            copy.write_bytes(file.read(wheel.size))
    except OSError as error:
        raise ReleaseError(f"{wheel.name} cannot be copied ({error.strerror})") from error
    if sha256_of(copy) != wheel.sha256:
        raise ReleaseError(f"{wheel.name} does not match its hash")
