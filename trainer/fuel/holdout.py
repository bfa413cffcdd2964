"""Setting the newest driving aside. Rows are never split at random: at 1 Hz, neighbours give each other away."""

import numpy as np

from edge.core.readings import Columns, length, take

HELD_SHARE = 0.25
MAX_HELD_S = 10 * 3600


def split_newest(rows: Columns, unseen_from: float | None = None) -> tuple[Columns, Columns]:
    """Splits off the newest driving: whole trips if there are enough, and else the end of the last.

    With `unseen_from`, half of the driving since then is held out, as the model in service has seen all before it.
    """
    count = length(rows)
    wanted = HELD_SHARE * count if unseen_from is None else (rows["time"] >= unseen_from).sum() / 2
    wanted = min(wanted, HELD_SHARE * count, MAX_HELD_S)
    firsts = np.flatnonzero(np.diff(rows["trip"])) + 1
    fitting = firsts[(count - firsts >= 0.6 * wanted) & (count - firsts <= 1.7 * wanted)]
    cut = int(fitting[np.abs(count - fitting - wanted).argmin()]) if len(fitting) else count - int(wanted)
    return take(rows, slice(cut)), take(rows, slice(cut, None))
