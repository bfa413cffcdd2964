"""Finding the lexicon's terms in a note."""

from collections.abc import Iterable

from trainer.repair_notes.lexicon import Term, lexicon
from trainer.repair_notes.spelling import Speller


class TermFinder:
    def __init__(self, more_words: Iterable[str] = ()) -> None:
        self._lexicon = lexicon()
        self._speller = Speller(self._lexicon.words.union(more_words))
        self._endings = {term[-2:] for term in self._lexicon.votes if len(term) > 1}
        self._longest = max(map(len, self._lexicon.votes))

    def terms(self, note: str) -> list[Term]:
        """Known terms and unknown words, in order and once each, without the words that any job could have."""
        votes, _, skipped, plain = self._lexicon
        words = tuple(word for word in self._speller.words(note) if word not in skipped)
        found, end = [], len(words)
        # From the right, where English and German keep the head noun: "engine oil pump" is a pump.
        while end:
            term = words[end - 1 : end]
            if words[max(end - 2, 0) : end] in self._endings:
                phrases = (words[start:end] for start in range(max(end - self._longest, 0), end))
                term = next((phrase for phrase in phrases if phrase in votes), term)
            if term in votes or (len(term[0]) > 2 and term[0] not in plain):
                found.append(term)
            end -= len(term)
        return list(dict.fromkeys(reversed(found)))
