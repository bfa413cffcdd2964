"""What the operator's corrections say about other notes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from trainer.repair_notes.lexicon import WEIGHTS, Term, Vote, lexicon

# The share of their terms that two notes must have in common.
_SIMILAR = 0.6


class CorrectedNotes:
    def __init__(self, examples: Iterable[tuple[Sequence[Term], str]]) -> None:
        # Of two corrections with the same terms, the later holds.
        self._examples = list({frozenset(terms): system for terms, system in examples}.items())
        self._having: dict[Term, list[int]] = defaultdict(list)
        for number, (terms, _) in enumerate(self._examples):
            for term in terms:
                self._having[term].append(number)
        self.votes = lexicon().votes | self._taught()

    def system_like(self, terms: Sequence[Term]) -> str | None:
        """The system of the most similar corrected note, if one is similar enough."""
        if not self._examples:
            return None
        shared = Counter(number for term in terms for number in self._having.get(term, ()))
        overlaps = ((n / (len(terms) + len(self._examples[number][0]) - n), number) for number, n in shared.items())
        overlap, number = max(overlaps, default=(0, 0))
        return self._examples[number][1] if overlap >= _SIMILAR else None

    def _taught(self) -> dict[Term, Vote]:
        known, taught = lexicon().votes, dict[Term, Vote]()
        for terms, system in self._examples:
            parts = [term for term in terms if term in known and known[term].weight > WEIGHTS["hint"]]
            if len(terms) == len(parts) == 1:
                taught[parts[0]] = Vote(system, known[parts[0]].weight)
            elif all(known[part].system != system for part in parts):
                # Only the new words can explain this correction, so they share the weight of one part.
                new = [term for term in terms if term not in known]
                for term in new:
                    if all(self._examples[number][1] == system for number in self._having[term]):
                        before = taught[term].weight if term in taught else 0
                        taught[term] = Vote(system, min(before + WEIGHTS["part"] / len(new), WEIGHTS["part"]))
        return taught
