"""Rows of cells as aligned lines."""

from collections.abc import Sequence

from rich.cells import cell_len


def table_lines(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """`sides` has a `<` or `>` for each column."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(_padded, row, sides, widths)).rstrip() for row in rows]


def _padded(cell: str, side: str, width: int) -> str:
    return f"{cell:{side}{width + len(cell) - cell_len(cell)}}"
