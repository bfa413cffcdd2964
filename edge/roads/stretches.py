"""A stretch of road is a cell of a fixed world grid, with a direction of travel. It needs no map."""

import numpy as np
from numpy.typing import NDArray

from edge.core.readings import Array

Keys = NDArray[np.int64]

CELL_M = 40.0
SECTORS = 8
M_PER_DEG = 111_320.0
_COLUMNS = 2**21


def keys_of(lat: Array, lon: Array, heading_deg: Array, cell_m: float = CELL_M, sectors: int = SECTORS) -> Keys:
    """The stretch of each position. No value may be missing."""
    cell_deg = cell_m / M_PER_DEG
    row = (lat + 90) // cell_deg
    # Each row has as many cells as fit round the earth there, so cells are square at any latitude.
    column = (lon % 360 * np.sin((row + 0.5) * np.radians(cell_deg))) // cell_deg
    sector = (heading_deg * (sectors / 360) + 0.5) // 1 % sectors
    keys: Keys = ((sector * _COLUMNS + row) * _COLUMNS + column).astype(np.int64)
    return keys


def moved(lat: Array, lon: Array, heading_deg: Array, metres: Array | float) -> tuple[Array, Array]:
    """The positions a short way along these headings."""
    angle, degrees = np.radians(heading_deg), metres / M_PER_DEG
    return lat + degrees * np.cos(angle), lon + degrees * np.sin(angle) / np.cos(np.radians(lat))
