"""Rows of cells as aligned lines."""

from collections.abc import Sequence


def table_lines(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """`sides` has a `<` or `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    template = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return [template.format(*row).rstrip() for row in rows]
