"""Comparing the names of vehicles and drivers, and remembering one without keeping it."""

import hashlib
import re
import unicodedata
from typing import Literal, NamedTuple

VIN_PATTERN = r"[A-HJ-NPR-Z0-9]{17}"
# The enviroCar reader names each car by its id on that site, which no fleet goes by.
_NAMED_BY_A_LOG = "envirocar-"


def id_key(name: str) -> str:
    """The same text for each way of typing one name, so that a vehicle's or driver's records are not split."""
    folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return folded.rstrip(".") or folded


def counting_key(name: str) -> str:
    """Sorts van 2 before van 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())


def name_hash(kind: Literal["vehicle", "driver", "vin"], name: str) -> str:
    """Stands for a name in what outlives its erasure."""
    return hashlib.sha256(f"{kind} {id_key(name)}".encode()).hexdigest()


class Owner(NamedTuple):
    """What a unit knows of the vehicle that a trip or fill belongs to."""

    name: str
    vin: str | None


def owner_of(label: str, recorded_for: str | None, enrolled_for: str) -> Owner:
    """`label` is the record's `vehicle_id`: a VIN, the name given to `replay --vehicle`, or nothing."""
    if re.fullmatch(VIN_PATTERN, label):
        return Owner(recorded_for or enrolled_for, label)
    if label and not label.startswith(_NAMED_BY_A_LOG):
        return Owner(label, None)
    return Owner(recorded_for or enrolled_for, None)
