"""Cells of text: comparing names however they are typed, and keeping text from being run as a formula."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

_ACCENTS = re.compile("[\u0300-\u036f]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
T = TypeVar("T")


def by_word(spellings: Mapping[T, str]) -> dict[str, T]:
    """Turns {meaning: "its words"} into {word: meaning}."""
    return {word: meaning for meaning, words in spellings.items() for word in words.split()}


def fold(text: str) -> str:
    """Lower case, without accents or odd spacing."""
    return " ".join(unaccented(text).split())


def unaccented(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))


@lru_cache(maxsize=1024)
def squash(text: str) -> str:
    """Folded, with only its letters and digits."""
    return re.sub(r"[\W_]", "", fold(text))


def as_text_cell(text: str) -> str:
    """Keeps a spreadsheet from running the text as a formula."""
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def from_text_cell(cell: str) -> str:
    return cell.strip().removeprefix("'")
