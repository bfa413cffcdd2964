"""The end of the coach's log, in a small file. The journal is lost at key-off, and the sync may not read it."""

import faulthandler
import logging
import math
import os
import re
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Timer

from edge.core.errors import SoftpedalError
from edge.core.files import write_whole
from edge.core.names import VIN_PATTERN
from edge.protocol.messages import LOG_LINES, as_text

FILE_NAME, STACKS_NAME = "coach.log", "coach.stacks"
TAIL_BYTES, LINE_CHARS, FRAMES = 8000, 240, 12
WRITE_EVERY_S, GATHER_S = 60, 2
# A line that comes more often than this in an hour is thinned, or a loose plug would push all else out.
REPEATS = 4
_PRIVATE = re.compile(
    rf"""(?<!\w)'[^']*'|"[^"]*"                 # quoted, as messages give a user's text
    | (?<![\d.])-?\d+\.\d{{3,}}(?![\d.]\d)      # as exact as a position
    | \b{VIN_PATTERN}\b | \b[0-9a-f]{{12,}}\b   # a VIN, a trip's id, a key
    | [\w+=-]{{32,}} | (?<=://)[^/\s]*(?=@)     # a token, a password in an address
    """,
    re.VERBOSE,
)
_DUMPED_FRAME = re.compile(r'File "(.*)", line (\d+) in (\S+)')


def scrubbed(text: str, names: Iterable[str] = ()) -> str:
    """One line, without these names or anything that looks like a position, a credential or a user's text."""
    return _PRIVATE.sub("...", without(names, as_text(text)))[:LINE_CHARS]


def without(names: Iterable[str], text: str) -> str:
    folded = text.casefold()
    for name in sorted((name for name in names if name and name.casefold() in folded), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "...", text, flags=re.IGNORECASE)
    return text


def read(data: Path) -> list[str]:
    with suppress(OSError), (data / FILE_NAME).open("rb") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        lines = file.read(TAIL_BYTES).decode(errors="replace").splitlines()
        return list(filter(None, map(as_text, lines[1:] if start else lines)))[-LOG_LINES:]
    return []


def append(data: Path, lines: Sequence[str]) -> None:
    """A card that takes no more raises no error."""
    path = data / FILE_NAME
    with suppress(OSError):
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "ab", opener=_for_owner) as file:
            file.write("".join(f"{line}\n" for line in lines).encode())
            file.flush()
            os.fsync(file.fileno())
        if path.stat().st_size > 4 * TAIL_BYTES:
            write_whole(path, "".join(f"{line}\n" for line in read(data)).encode())


def erase(data: Path) -> None:
    for path in list(data.glob(f"{FILE_NAME}*")):
        path.unlink(missing_ok=True)


def stamped(text: str, when: float | None = None) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(when))} {text}"


def take_stacks(data: Path) -> list[str]:
    """Where the coach was when a signal ended it, as the watchdog's does. That file is then emptied."""
    with suppress(OSError), (data / STACKS_NAME).open("r+", errors="replace") as file:
        if dump := file.read(100_000):
            file.truncate(0)
            frames = _DUMPED_FRAME.findall(dump.partition("Current thread")[2].partition("\n\n")[0])
            return [_frame(*frame) for frame in reversed(frames[:FRAMES])]
    return []


@contextmanager
def kept(data: Path, names: Sequence[str], writes: bool = True) -> Iterator[None]:
    """Keeps Softpedal's own log lines, and the failure that ends the block. `names` are the drivers'.

    Unless `writes`, as in a loop of crashes, nothing is written in the first minute.
    """
    handler, logger = _Handler(data, names, writes), logging.getLogger("edge")
    with ExitStack() as stack:
        logger.addHandler(handler)
        stack.callback(handler.flush)
        stack.callback(logger.removeHandler, handler)
        if not faulthandler.is_enabled():
            with suppress(OSError):
                data.mkdir(mode=0o700, parents=True, exist_ok=True)
                faulthandler.enable(stack.enter_context(open(data / STACKS_NAME, "ab", opener=_for_owner)))
                stack.callback(faulthandler.disable)
        try:
            yield
        except Exception as error:
            handler.note("The coach failed.", error)
            raise


class _Handler(logging.Handler):
    """Gathers lines in memory, and writes them on a thread of its own, at most once a minute."""

    def __init__(self, data: Path, names: Sequence[str], writes: bool) -> None:
        super().__init__(logging.INFO)
        self._data, self._names, self._writes = data, names, writes
        self._waiting: list[str] = []
        self._counts: Counter[str] = Counter()
        self._counted_from, self._written_at = time.monotonic(), -math.inf

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if now - self._counted_from > 3600:
            self._counts, self._counted_from = Counter(), now
        self._counts[text := record.getMessage()] += 1
        if (count := self._counts[text]) <= REPEATS or count.bit_count() == 1:
            times = f" ({count} times this hour)" if count > REPEATS else ""
            self.note(text + times, record.exc_info[1] if record.exc_info else None)

    def note(self, text: str, error: BaseException | None) -> None:
        if not self._waiting:
            # A coach that has run for this long is out of its loop of crashes.
            due_s = self._written_at + WRITE_EVERY_S - time.monotonic() if self._writes else WRITE_EVERY_S
            timer = Timer(max(due_s, GATHER_S), self._write)
            timer.daemon = True
            timer.start()
        self._waiting.append(stamped(scrubbed(text, self._names)))
        if error:
            frames = traceback.extract_tb(error.__traceback__)[-FRAMES:]
            self._waiting += [_frame(frame.filename, frame.lineno, frame.name) for frame in frames]
            self._waiting.append(scrubbed(f"{type(error).__name__}: {_told(error)}", self._names).rstrip(": "))

    def flush(self) -> None:
        if self._writes:
            self._write()

    def _write(self) -> None:
        self.acquire()
        lines, self._waiting = self._waiting[-LOG_LINES:], []
        self.release()
        if lines:
            self._writes, self._written_at = True, time.monotonic()
            append(self._data, lines)


def _told(error: BaseException) -> str:
    """The words of an unforeseen error can hold any value, so they are left out."""
    if isinstance(error, OSError):
        return error.strerror or ""
    if isinstance(error, ImportError):
        return error.name or ""
    return error.message if isinstance(error, SoftpedalError) else ""


def _frame(file: str, line: object, function: str) -> str:
    return f"at {'/'.join(Path(file).parts[-3:])}:{line} in {function}"[:LINE_CHARS]


def _for_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
