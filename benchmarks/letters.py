"""The height of the screen's smallest capitals, on a 7-inch display at 70 cm (calculated from the fonts)"""

import gzip
import math
import os
import struct
from pathlib import Path

from benchmarks.common import print_table
from edge.cab.display.compact import MIN_HEIGHT, MIN_WIDTH
from edge.cab.display.console import FONTS

DIAGONAL_MM, DISTANCE_MM = 177.8, 700
SCREENS = ((800, 480), (1024, 600), (1280, 800), (1920, 1080))
# The H of the kernel's own 8x16 font.
KERNEL_CAPITAL = 10


def run(drives: Path) -> None:
    folder = Path(os.environ.get("CONSOLE_FONTS", "/usr/share/consolefonts"))
    if not folder.is_dir():
        print("Install console-setup-linux, or name the folder of its fonts in CONSOLE_FONTS.")
        return
    header = ("Pixels", "Columns and rows", "Capitals", "With a `setfont` that cannot double", "In the kernel's font")
    print_table(header, (_row(folder, *screen) for screen in SCREENS))


def _row(folder: Path, width: int, height: int) -> tuple[str, ...]:
    def fitted(doubles: bool) -> tuple[int, int, int]:
        for *option, file in FONTS:
            wide, tall, capital = (
                pixels * (1 + (doubles and bool(option))) for pixels in _measure(folder / Path(file).name)
            )
            if width // wide >= MIN_WIDTH and height // tall >= MIN_HEIGHT:
                return width // wide, height // tall, capital
        raise ValueError("No font fits.")

    def seen(pixels: int) -> str:
        mm = pixels * DIAGONAL_MM / math.hypot(width, height)
        return f"{mm:.1f} mm, {60 * math.degrees(math.atan(mm / DISTANCE_MM)):.1f}'"

    columns, rows, capital = fitted(True)
    return f"{width}x{height}", f"{columns}x{rows}", seen(capital), seen(fitted(False)[2]), seen(KERNEL_CAPITAL)


def _measure(font: Path) -> tuple[int, int, int]:
    """A PSF2 font's cell, and the rows that its H fills."""
    data = gzip.decompress(font.read_bytes())
    _, _, start, _, _, size, tall, wide = struct.unpack_from("<8I", data)
    glyph, step = data[start + ord("H") * size :][:size], size // tall
    return wide, tall, sum(any(glyph[row : row + step]) for row in range(0, size, step))
