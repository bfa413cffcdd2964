"""A pretrained multilingual model's guess at a note's system. It needs the `language` extra."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from edge.core.errors import SoftpedalError


def guesses(notes: Sequence[str], corrections: Mapping[str, str], name: str) -> list[tuple[str, float]]:
    """For each note, the system of the example or correction that is nearest in meaning, and their likeness."""
    model = _load(name)
    if not notes:
        return []
    meanings = tomllib.loads((files(__package__) / "meanings.toml").read_text("utf-8"))
    examples = {text: system for system, listed in meanings.items() for text in listed.split(", ")} | dict(corrections)
    systems = list(examples.values())
    # Models read capitals poorly.
    asked, known = (
        model.encode([text.strip().lower() for text in texts], normalize_embeddings=True, show_progress_bar=False)
        for texts in (notes, examples)
    )
    return [(systems[likeness.argmax()], float(likeness.max())) for likeness in (known @ note for note in asked)]


@cache
def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise SoftpedalError(
            "`language_model` under [fleet] in config.toml needs the language extra. "
            'In the Softpedal folder, run `pip install ".[trainer,language]"`, or remove that setting.'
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
