"""One system for each repair note."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from trainer.repair_notes.learning import CorrectedNotes
from trainer.repair_notes.lexicon import WEIGHTS, Term, Vote
from trainer.repair_notes.spelling import stem, tokens
from trainer.repair_notes.terms import TermFinder

# How far the best system must lead the next.
_CLEAR_LEAD = 1.4
# Below this likeness the model's guess is no better than the lexicon's.
_LEAST_LIKENESS = 0.7


class Sorted(NamedTuple):
    system: str
    sure: bool


def note_key(note: str) -> str:
    """The same however a note is cased or spaced."""
    return "".join(unicodedata.normalize("NFKC", note).casefold().split())


# Making one takes longer than the rest of a page.
_finder = lru_cache(maxsize=2)(TermFinder)


def sort_notes(notes: Sequence[str], corrections: Mapping[str, str], language_model: str | None = None) -> list[Sorted]:
    corrected = {note_key(note): system for note, system in corrections.items()}
    finder = _finder(frozenset())
    if corrections:
        # The operator's own words join the vocabulary, so that their plurals and misspellings are read too.
        unknown = {term[0] for note in corrections for term in finder.terms(note) if len(term) == 1}
        finder = _finder(frozenset(word for note in corrections for word in tokens(note) if stem(word) in unknown))
    examples = CorrectedNotes((finder.terms(note), system) for note, system in corrections.items())

    def sort(note: str) -> Sorted:
        if not (key := note_key(note)):
            return Sorted("other", True)
        if key in corrected:
            return Sorted(corrected[key], True)
        terms = finder.terms(note)
        system = examples.system_like(terms)
        return Sorted(system, True) if system else _by_vote(terms, examples.votes)

    found = {note: sort(note) for note in dict.fromkeys(notes)}
    if language_model:
        from trainer.repair_notes.language import guesses

        unsure = [note for note, result in found.items() if not result.sure]
        for note, (system, likeness) in zip(unsure, guesses(unsure, corrections, language_model), strict=True):
            if likeness >= _LEAST_LIKENESS and system != "other":
                found[note] = Sorted(system, False)
    return [found[note] for note in notes]


def _by_vote(terms: Sequence[Term], votes: Mapping[Term, Vote]) -> Sorted:
    scores: dict[str, float] = {}
    for term in terms:
        if vote := votes.get(term):
            scores[vote.system] = scores.get(vote.system, 0) + vote.weight
    if not scores:
        return Sorted("other", False)
    # A tie goes to the job that is named first.
    system = max(scores, key=scores.__getitem__)
    best = scores.pop(system)
    return Sorted(system, best >= max(WEIGHTS["likely"], _CLEAR_LEAD * max(scores.values(), default=0)))
