"""Draws frames on a terminal with rich or, without a terminal, prints a line when something changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import WINDOWS, Console
from rich.control import Control
from rich.segment import Segment, Segments
from rich.style import Style

from edge.cab.display.console import LargeLetters, console_name, is_in_view
from edge.cab.display.faults import fault_lines
from edge.cab.display.font import BLOCK
from edge.cab.display.layout import lay_out
from edge.cab.display.text import Ink, Piece
from edge.core.measures import Units
from edge.trips import figures
from edge.trips.views import Driving, Frame, Note, Parked, Silent

Show = Callable[[Frame], None]
Run = tuple[str, Ink]

# Only the Linux console's sixteen colours. At night nothing is bright, and no field is lit.
# The look-ahead sign is cyan, which no traffic light is.
_DAY: dict[Ink, str] = {
    "figure": "bold bright_white on black",
    "label": "white on black",
    "advice": "bold bright_yellow on black",
    "lift": "bold bright_cyan on black",
    "banner": "black on white",
    "sign": "bold bright_white on red",
}
_NIGHT: dict[Ink, str] = {
    "figure": "yellow on black",
    "label": "yellow on black",
    "advice": "green on black",
    "lift": "cyan on black",
    "banner": "green on black",
    "sign": "red on black",
}
_STYLES = [{ink: Style.parse(style) for ink, style in palette.items()} for palette in (_DAY, _NIGHT)]
# Kernel messages can scribble on the console, so now and then every row is drawn again.
_REPAINT_EVERY = 30
# In large letters one message scrolls the figures away, and there are few cells to draw.
_FEW_CELLS, _REPAINT_FEW_EVERY = 1000, 5
_STDOUT = 1
_NOTICE_SIZE = (30, 8)


class Screen:
    """Writes only the rows that have changed."""

    def __init__(self, console: Console, units: Units, letters: LargeLetters | None = None) -> None:
        self._console, self._units, self._letters = console, units, letters
        self._block = BLOCK if BLOCK.encode(console.encoding, "ignore") else "#"
        self._drawn: list[list[Piece] | None] = []
        self._codes = [{ink: _codes_of(style, console) for ink, style in styles.items()} for styles in _STYLES]
        self._size_and_night = (0, 0, False)
        self._frames = 0

    def show(self, frame: Frame) -> None:
        width, height = self._console.size
        if self._letters:
            self._letters.follow((width, height))
        self._frames += 1
        every = _REPAINT_FEW_EVERY if width * height <= _FEW_CELLS else _REPAINT_EVERY
        if self._size_and_night != (width, height, frame.night) or self._frames % every == 0:
            self._size_and_night, self._drawn = (width, height, frame.night), [None] * height
        rows: list[list[Piece]] = [[] for _ in range(height)]
        for piece in sorted(lay_out(frame, self._units, width, height)):
            rows[piece.row].append(piece)
        # Writing the very last cell makes some terminals scroll.
        changed = {
            number: self._runs(pieces, width - (number == height - 1))
            for number, pieces in enumerate(rows)
            if pieces != self._drawn[number]
        }
        self._drawn = list(rows)
        if changed:
            # A screen that has been unplugged must not end the recording.
            with suppress(OSError):
                self._write(changed, frame.night)

    def _runs(self, pieces: list[Piece], width: int) -> list[Run]:
        runs: list[Run] = []
        end = 0
        for _, column, text, ink in pieces:
            gap, text = " " * (column - end), text[: width - column].replace(BLOCK, self._block)
            runs += (gap, "label"), (text, ink)
            end += len(gap) + len(text)
        return [*runs, (" " * (width - end), "label")]

    def _write(self, rows: dict[int, list[Run]], night: bool) -> None:
        console, codes = self._console, self._codes[night]
        if WINDOWS:
            # An older console takes no escape codes, so rich drives it.
            for number, runs in rows.items():
                styled = (Segment(text, _STYLES[night][ink]) for text, ink in runs)
                console.print(Segments([Control.move_to(0, number).segment, *styled]), end="", crop=False)
            return
        parts = []
        for number, runs in rows.items():
            parts += [f"\x1b[{number + 1};1H", *[text.join(codes[ink]) for text, ink in runs if text]]
        console.file.write("".join(parts))
        console.file.flush()


def _codes_of(style: Style, console: Console) -> list[str]:
    """What goes before and after a text to give it this style. It is slow to ask rich for each text."""
    with console.capture() as captured:
        console.print(Segments([Segment("|", style)]), end="")
    return captured.get().split("|")


class Lines:
    """A line whenever the advice or a sign changes, and one for each summary."""

    def __init__(self, console: Console, units: Units) -> None:
        self._console, self._units = console, units
        self._last_state: tuple[object, ...] = ()

    def show(self, frame: Frame) -> None:
        view, units = frame.view, self._units
        advice = figures.advice(view) if isinstance(view, Driving) else None
        state = (frame.signs, advice if isinstance(view, Driving) else view)
        changed, self._last_state = state != self._last_state, state
        if isinstance(view, Parked) and changed:
            words = f"{view.title}: {figures.sentence(view, units)}"
            words += "".join(f"\n  {note}" for note in (*fault_lines(view), *view.notes))
        elif isinstance(view, Note) and changed:
            words = f"{view.title}: {view.text}"
        elif isinstance(view, Silent) and changed:
            words = "\n  ".join((view.title, *fault_lines(view), *view.notes))
        elif isinstance(view, Driving) and ((changed and (advice or frame.signs)) or view.trip_s % 60 == 0):
            now, unit = figures.instant(view, units)
            clock = f"{view.trip_s // 60:3}:{view.trip_s % 60:02}"
            label, figure = figures.gear_or_charge(view)
            side = f"{label.lower()} {figure}  " if label else ""
            words = f"{clock}  {side}{now:>4} {unit}{' (estimate)' if view.estimate else ''}"
            if view.limit_kmh:
                words += f"  limit {figures.speed(view.limit_kmh, units)} {units.speed} {figures.MAP_CREDIT}"
            words += f"  {advice}" if advice else ""
        else:
            return
        self._console.out("  ".join((words, *frame.signs)), highlight=False)


def has_screen() -> bool:
    console = Console()
    return console.is_terminal and not console.is_dumb_terminal


def is_visible() -> bool:
    """Whether a whole notice would be seen."""
    if not has_screen() or any(have < least for have, least in zip(Console().size, _NOTICE_SIZE, strict=True)):
        return False
    name = console_name(_STDOUT)
    return name is None or is_in_view(name)


@contextmanager
def open_display(units: Units) -> Iterator[Show]:
    if not has_screen():
        yield Lines(Console(stderr=True), units).show
        return
    console, letters = Console(), LargeLetters(_STDOUT) if console_name(_STDOUT) else None
    if letters:
        letters.fit()
    with console.screen(hide_cursor=True):
        yield Screen(console, units, letters).show
