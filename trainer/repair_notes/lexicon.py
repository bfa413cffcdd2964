"""The workshop words in `words/`, one file a language.

Each system lists terms under `decisive`, `part`, `likely` or `hint`, with commas between them. "oil|water pump" stands
for both phrases. A phrase silences the words in it, which is how "brake light" is electrical. Under `neutral`,
`skipped` words may stand inside a phrase, and `plain` words are listed so that they are not taken for misspellings.
"""

import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from edge.tabular.cells import unaccented
from trainer.repair_notes.spelling import stem

# Where two languages spell a word alike, the earlier one has it.
LANGUAGES = ("en", "ro", "de", "fr", "es", "it")
WEIGHTS = {"decisive": 8.0, "part": 3.0, "likely": 2.0, "hint": 0.9}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})

Term = tuple[str, ...]


class Vote(NamedTuple):
    system: str
    weight: float


class Lexicon(NamedTuple):
    votes: dict[Term, Vote]
    words: set[str]
    skipped: set[str]
    plain: set[str]


@cache
def lexicon() -> Lexicon:
    languages = [_read(code) for code in LANGUAGES]
    neutral = [language.pop("neutral") for language in languages]
    skipped, plain = (
        {word for lists in neutral for phrase in _phrases(lists[kind]) for word in phrase}
        for kind in ("skipped", "plain")
    )
    words, votes = skipped | plain, dict[Term, Vote]()
    for language in languages:
        for system, tiers in language.items():
            for tier, listed in tiers.items():
                for phrase in _phrases(listed):
                    words.update(phrase)
                    votes.setdefault(tuple(map(stem, phrase)), Vote(system, WEIGHTS[tier]))
    # Parts lists put the noun first: "FILTER OIL".
    backwards = {term[::-1]: vote for term, vote in votes.items() if len(term) == 2}
    return Lexicon(backwards | votes, words, set(map(stem, skipped)), set(map(stem, plain)))


def _read(code: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "words" / f"{code}.toml").read_text("utf-8"))


def _phrases(listed: str) -> Iterator[Term]:
    for entry in listed.split(","):
        for spelling in {entry, entry.translate(_UMLAUTS)}:
            yield from product(*(choices.split("|") for choices in unaccented(spelling).split()))
