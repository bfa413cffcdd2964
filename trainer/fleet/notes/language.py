"""A pretrained multilingual model's guess at a note's system. It needs the `language` extra."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from edge.errors import SoftpedalError
from trainer.fleet.notes.lexicon import WEIGHTS, english_terms

_NEIGHBOURS = 5
_SHARPNESS = 20


def guesses(notes: Sequence[str], corrections: Mapping[str, str], name: str) -> list[tuple[str, float]]:
    """For each note, the system of the terms and corrections nearest in meaning, and the likeness of the nearest."""
    model = _load(name)
    if not notes:
        return []
    from sentence_transformers.util import semantic_search

    examples = english_terms(WEIGHTS["likely"]) | {note.lower(): system for note, system in corrections.items()}
    systems = list(examples.values())
    asked, known = (
        model.encode([text.lower() for text in texts], show_progress_bar=False) for texts in (notes, examples)
    )
    found = []
    for hits in semantic_search(asked, known, top_k=_NEIGHBOURS):
        votes = dict.fromkeys((systems[int(hit["corpus_id"])] for hit in hits), 0.0)
        for hit in hits:
            votes[systems[int(hit["corpus_id"])]] += (1 + hit["score"]) ** _SHARPNESS
        found.append((max(votes, key=votes.__getitem__), float(hits[0]["score"])))
    return found


@cache
def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise SoftpedalError(
            "`language_model` under [fleet] in config.toml needs the language extra. "
            "Run `pip install 'softpedal[language]'`, or remove that setting."
        ) from error
    try:
        return SentenceTransformer(str(Path(name).expanduser()) if name.startswith("~") else name, device="cpu")
    except Exception as error:
        # The hub, the tokeniser and the weights each fail with errors of their own.
        reason = str(error).partition("\n")[0].rstrip(".")
        raise SoftpedalError(
            f"Cannot load the language model {name!r}: {reason}. Under [fleet] in config.toml, set `language_model` "
            "to a sentence-transformers model's name or folder."
        ) from error
