"""Big characters, five pixels high, drawn with the full block alone, which every console font has."""

from functools import lru_cache

HEIGHT = 5
BLOCK = "█"

_SHEETS = {
    "0123456789.:- ↑↓": """
        ### .#. ### ### #.# ### ### ### ### ### . . ... . ..#.. ..#..
        #.# ##. ..# ..# #.# #.. #.. ..# #.# #.# . # ... . .###. ..#..
        #.# .#. ### ### ### ### ### ..# ### ### . . ### . ##### #####
        #.# .#. #.. ..# ..# ..# #.# ..# #.# ..# . # ... . ..#.. .###.
        ### ### ### ### ..# ### ### ..# ### ### # . ... . ..#.. ..#..""",
    "ABCDEFGHIJKLM": """
        ### ##. ### ##. ### ### ### #.# ### ..# #.# #.. #...#
        #.# #.# #.. #.# #.. #.. #.. #.# .#. ..# #.# #.. ##.##
        ### ##. #.. #.# ##. ##. #.# ### .#. ..# ##. #.. #.#.#
        #.# #.# #.. #.# #.. #.. #.# #.# .#. #.# #.# #.. #...#
        #.# ##. ### ##. ### #.. ### #.# ### ### #.# ### #...#""",
    "NOPQRSTUVWXYZ": """
        #..# ### ### ### ### ### ### #.# #.# #...# #.# #.# ###
        ##.# #.# #.# #.# #.# #.. .#. #.# #.# #...# #.# #.# ..#
        #.## #.# ### #.# ##. ### .#. #.# #.# #.#.# .#. ### .#.
        #..# #.# #.. ### #.# ..# .#. #.# #.# ##.## #.# .#. #..
        #..# ### #.. ..# #.# ### .#. ### .#. #...# #.# .#. ###""",
}
_GLYPHS = {
    character: rows
    for characters, sheet in _SHEETS.items()
    for character, rows in zip(
        characters, zip(*(line.split() for line in sheet.strip().splitlines()), strict=True), strict=True
    )
}


def can_draw(text: str) -> bool:
    return set(text) <= _GLYPHS.keys()


@lru_cache(maxsize=512)
def big(text: str, pixel_width: int, pixel_height: int) -> tuple[str, ...]:
    widen = {ord("#"): BLOCK * pixel_width, ord("."): " " * pixel_width}
    rows = (".".join(_GLYPHS[character][row] for character in text).translate(widen) for row in range(HEIGHT))
    return tuple(row for row in rows for _ in range(pixel_height))
