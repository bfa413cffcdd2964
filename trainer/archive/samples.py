"""A trip's raw readings as one Parquet file."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from edge.core.errors import LostTripError, UnreadableTripError
from edge.core.readings import CHANNELS, Array, Columns


def to_parquet(readings: Columns) -> bytes:
    # One column always stays, as it gives the length.
    unread = np.isnan(np.array(list(readings.values()))).all(axis=1).tolist()
    columns = {name: _column(values) for n, (name, values) in enumerate(readings.items()) if not n or not unread[n]}
    sink = pa.BufferOutputStream()
    # For a trip's few thousand rows, these cost more time and room than they save.
    without = {"use_dictionary": False, "write_statistics": False, "store_schema": False}
    pq.write_table(pa.table(columns), sink, compression="zstd", write_page_checksum=True, **without)
    return bytes(sink.getvalue())


def read_samples(source: Path | bytes) -> Columns:
    advice = "Restore it, or import its log again."
    try:
        content = source.read_bytes() if isinstance(source, Path) else source
    except OSError as error:
        problem = f"Cannot read {source!s} ({error.strerror})."
        if isinstance(error, FileNotFoundError):
            raise LostTripError(f"{problem} {advice}") from error
        raise UnreadableTripError(f"{problem} Check its disk and permissions.") from error
    try:
        with pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True) as file:
            table = file.read(use_threads=False)
    except (OSError, pa.ArrowException) as error:
        name = source if isinstance(source, Path) else "a trip's samples"
        raise LostTripError(f"Cannot read {name} ({error}). {advice}") from error
    present = {name: _values(table[name].combine_chunks()) for name in table.column_names}
    return {name: present[name] if name in present else np.full(table.num_rows, np.nan) for name in CHANNELS}


# These two go through buffers because pyarrow's own conversions import pandas, which takes half a second.
def _column(values: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.float64(), len(values), [None, pa.py_buffer(np.ascontiguousarray(values))])


def _values(column: pa.Array) -> Array:
    return np.frombuffer(column.buffers()[1], count=len(column), offset=8 * column.offset)
