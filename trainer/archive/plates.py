"""Telling whether two spellings are one vehicle."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from edge.core.names import id_key

_GAP = r"[\s._/·\-\u2010-\u2015]+"


class Plate(NamedTuple):
    letters: str
    breaks: frozenset[int]
    """The places where a space or dash parts letters from letters, or digits from digits. M-AB 1 is not MA-B 1."""


def plate_of(name: str) -> Plate:
    typed = id_key(name)
    # Short or bare numbers are fleet numbers, and van 1-1 is not van 11.
    if sum(map(str.isdigit, typed)) < 4 or not any(map(str.isalpha, typed)):
        typed = re.sub(rf"(?<=\d){_GAP}(?=\d)", ":", typed)
    groups = [group for group in re.split(_GAP, typed) if group] or [typed]
    letters = "".join(groups)
    ends = accumulate(map(len, groups[:-1]))
    return Plate(letters, frozenset(end for end in ends if letters[end - 1].isdigit() == letters[end].isdigit()))


class Plates:
    """Finds vehicles by a plate or fleet number, however it is spaced or cased."""

    def __init__(self, ids: Mapping[int, str]) -> None:
        self._alike: dict[str, list[tuple[int, str, Plate]]] = defaultdict(list)
        for key, name in ids.items():
            self.add(key, name)

    def add(self, key: int, name: str) -> None:
        plate = plate_of(name)
        self._alike[plate.letters.lstrip("0")].append((key, id_key(name), plate))

    def matching(self, name: str, ignore_zeros: bool = False) -> list[int]:
        """The keys of the vehicles that fit best."""
        wanted, typed = plate_of(name), id_key(name)
        alike = self._alike.get(wanted.letters.lstrip("0"), [])
        same = [(key, plate.breaks) for key, _, plate in alike if plate.letters == wanted.letters]
        return (
            [key for key, other, _ in alike if other == typed][:1]
            or [key for key, breaks in same if breaks == wanted.breaks]
            or [key for key, breaks in same if breaks <= wanted.breaks or breaks >= wanted.breaks]
            or [key for key, _, _ in alike if ignore_zeros and wanted.letters.isdigit()]
        )
