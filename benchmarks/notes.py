"""Sorting real repair notes that were held out from the lexicon (model-labelled)"""

import csv
import random
import time
import tomllib
import zlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from benchmarks.common import print_table
from trainer.repair_notes.sorter import sort_notes
from trainer.repair_notes.systems import SYSTEMS

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LABELS = tomllib.loads(Path(__file__).with_name("notes_labels.toml").read_text(encoding="utf-8"))
MANY = 100_000


def run(drives: Path) -> None:
    defects = _rows(drives.parent / "fleet" / "dvsa" / "defects.csv")
    orders = [row["OriginalShorttext"] for row in _rows(drives.parent / "fleet" / "excavators" / "excavators.csv")]
    sets = {
        "Excavator orders": {orders[row]: system for system, rows in LABELS["excavators"].items() for row in rows},
        "DVSA items": _dvsa(defects, "{item}"),
        "DVSA items with their defects": _dvsa(defects, "{item} {deficiency}"),
    }
    sorters: dict[str, Callable[[list[str]], list[str]]] = {"System names as keywords": _by_keyword}
    sorters["Default"] = lambda notes: [result.system for result in sort_notes(notes, {})]
    if find_spec("sentence_transformers"):
        sorters["Default with the model"] = lambda notes: [result.system for result in sort_notes(notes, {}, MODEL)]
        sorters["Model alone, nearest system name"] = _by_model
    rows = [["Notes", *map(len, sets.values())]]
    rows += [[name, *(_right(sort(list(truth)), truth) for truth in sets.values())] for name, sort in sorters.items()]
    rows += zip(("Default is sure of", "Of those, right"), *map(_sureness, sets.values()), strict=True)
    print_table(("", *sets), rows)
    print(f"{MANY:,} distinct notes, each two orders joined with a letter dropped: {_seconds(orders):.1f} s.\n")
    print("Held out are the items and notes with an odd CRC-32. DVSA's labels come from its sections, which the")
    print("sorters do not see, so many items name no part. Data: UK DVSA; Hodkiewicz and Ho 2016.")


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.DictReader(file))


def _dvsa(defects: list[dict[str, str]], form: str) -> dict[str, str]:
    return {
        form.format(**row): system
        for row in defects
        for system, sections in LABELS["dvsa"].items()
        if zlib.crc32(row["item"].encode()) % 2 and row["section"].startswith(tuple(sections))
    }


def _right(found: list[str], truth: dict[str, str]) -> str:
    return f"{sum(a == b for a, b in zip(found, truth.values(), strict=True)) / len(truth):.1%}"


def _sureness(truth: dict[str, str]) -> tuple[str, str]:
    sure = {note: result.system for note, result in zip(truth, sort_notes(list(truth), {}), strict=True) if result.sure}
    return f"{len(sure) / len(truth):.1%}", _right(list(sure.values()), {note: truth[note] for note in sure})


def _by_keyword(notes: list[str]) -> list[str]:
    keywords = {
        word.rstrip("s"): key for key, name in SYSTEMS.items() for word in name.lower().split() if word != "and"
    }
    return [next((key for word, key in keywords.items() if word in note.lower()), "other") for note in notes]


def _by_model(notes: list[str]) -> list[str]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MODEL, device="cpu")
    likeness = model.similarity(model.encode([note.lower() for note in notes]), model.encode(list(SYSTEMS.values())))
    return [list(SYSTEMS)[nearest] for nearest in likeness.argmax(dim=1)]


def _seconds(orders: list[str]) -> float:
    chance, notes = random.Random(0), set()
    while len(notes) < MANY:
        note = " ".join(chance.sample(orders, 2))
        dropped = chance.randrange(len(note))
        notes.add(note[:dropped] + note[dropped + 1 :])
    start = time.process_time()
    sort_notes(list(notes), {})
    return time.process_time() - start
