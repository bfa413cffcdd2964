"""From a note as typed to the words of a vocabulary: plurals, slips and words that were run together."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from edge.tabular.cells import unaccented

# A/C, R&R, M.O.T.
_INITIALS = re.compile(r"(?<=\b[a-z])[/&.](?=[a-z]\b)")
_CODES = {
    "tyre": r"\d{3}/\d\d ?z?r ?\d\d|\d\dr\d\d\.5",
    "oil": r"\d\d?w-?[2-9]0",
    "light": r"lites?\b",
    "wd": r"4x4",
    "oxygen": r"[o0]2(?= ?sens)",
    "refrigerant": r"r-?134a?|r?1234yf",
}
_CODE = re.compile(r"\b(?:" + "|".join(f"(?P<{word}>{pattern})" for word, pattern in _CODES.items()) + ")")
# A comma or semicolon is a token too, so that no phrase spans two jobs.
_TOKEN = re.compile(r"[^\W\d_]+|[,;]")
_ENDINGS = ("e", "es", "ed", "ing", "en", "n", "i", "ul", "ului", "ele", "elor")
_VOWEL_ENDINGS = ("a", "as", "e", "i", "ei", "ele", "elor", "ile", "ilor")
_LONGEST_TOKEN = 200


def tokens(note: str) -> list[str]:
    text = _CODE.sub(lambda code: f" {code.lastgroup} ", unaccented(note))
    return _TOKEN.findall(_INITIALS.sub("", text))


def stem(word: str) -> str:
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    return word.removesuffix("e") if len(word) > 4 else word


class Speller:
    def __init__(self, words: Iterable[str]) -> None:
        written = {word: stem(word) for word in sorted(words)}
        stems = {root: root for root in written.values()}
        inflected = {form: root for root in stems for form in _inflections(root)}
        self._forms = inflected | stems | written
        self._openings = {form[:end] for form in self._forms for end in range(2, len(form) + 1)}
        # A slip is seldom in the first letter, and ruling it out keeps the search short.
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in written:
            if len(word) >= 4:
                self._by_initial[word[0]] += [word, f"{word}s"]
        self._seen: dict[str, tuple[str, ...]] = {}

    def words(self, note: str) -> list[str]:
        """Stems, of known and unknown words alike."""
        found: list[str] = []
        for token in tokens(note):
            if token not in self._seen:
                self._seen[token] = self._read(token[:_LONGEST_TOKEN])
            found += self._seen[token]
        return found

    def _read(self, token: str) -> tuple[str, ...]:
        if token in self._forms:
            return (self._forms[token],)
        pieces, left_over = self._split(token)
        if len(pieces) == 2 and not left_over and min(map(len, pieces)) >= 4:
            return pieces
        if near := self._nearest(token, 1):
            return (near,)
        if not left_over:
            return pieces
        if len(token) >= 9 and (near := self._nearest(token, 2)):
            return (near,)
        # Short words turn up inside longer ones by chance, so they count only where little is left over.
        if len(token) >= 12 and left_over <= len(token) // 4:
            return pieces
        return (*(piece for piece in pieces if len(piece) >= 5 and len(token) >= 9), stem(token))

    def _nearest(self, token: str, slips: int) -> str | None:
        if len(token) < 4:
            return None
        for word, _, _ in extract(token, self._by_initial.get(token[0], ()), scorer=OSA.distance, score_cutoff=slips):
            # One changed letter makes another real word of a short one; a dropped or swapped letter seldom does.
            if word in self._forms and (len(token) > 5 or len(word) > len(token) or sorted(word) == sorted(token)):
                return self._forms[word]
        return None

    def _split(self, token: str) -> tuple[tuple[str, ...], int]:
        """The known words that cover most of the token in fewest pieces, and how many letters they leave."""
        size = len(token)
        best: list[tuple[int, int, tuple[str, ...]]] = [(0, 0, ())] * (size + 1)
        for start in reversed(range(size)):
            left_over, count, pieces = best[start + 1]
            choice = (left_over + 1, count, pieces)
            for end in range(start + 2, size + 1):
                piece = token[start:end]
                if piece not in self._openings:
                    break
                if piece in self._forms and (len(piece) > 2 or piece in ("ol", "ac")):
                    left_over, count, pieces = best[end]
                    if (left_over, count + 1) <= choice[:2]:
                        choice = (left_over, count + 1, (self._forms[piece], *pieces))
            best[start] = choice
        return best[0][2], best[0][0]


def _inflections(root: str) -> list[str]:
    forms = [f"{root}s"] if len(root) > 2 else []
    if len(root) >= 4:
        forms += [root + ending for ending in _ENDINGS]
    if len(root) >= 5 and root[-1] in "ao":
        forms += [root[:-1] + ending for ending in _VOWEL_ENDINGS]
    return forms
