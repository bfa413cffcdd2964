"""A Parquet file as the columns that the same table would give as CSV.

PyArrow comes with the trainer, and a unit does without it, so this module is imported only to read such a file.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from edge.core.errors import LogError
from edge.core.readings import Array
from edge.tabular.number_columns import Column
from edge.tabular.table import MAX_LINES, Section, limit, limit_cells
from edge.tabular.times import EARLIEST, LATEST

MAX_COLUMNS = 2000
MAX_UNPACKED_MB = 500
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class _Numbers(Column):
    values: Array

    def __init__(self, values: Array) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def texts(self, rows: slice) -> list[str]:
        return [repr(value).removesuffix(".0").replace("nan", "") for value in self.values[rows].tolist()]


class _Texts(Column):
    def __init__(self, column: pa.ChunkedArray) -> None:
        self._column = column

    def __len__(self) -> int:
        return len(self._column)

    def texts(self, rows: slice) -> list[str]:
        part = self._column[rows]
        if pa.types.is_dictionary(part.type) and len(part) > 1:
            # A text that is stored once may stand in every row.
            _limit_size(sum(map(_text_bytes, part.chunks)))
        try:
            return [(cell or "").lstrip(" ") for cell in part.cast(pa.large_string()).to_pylist()]
        except (ValueError, pa.ArrowException):
            # Bytes that are no text, such as a picture.
            return ["?"] * len(part)


def _text_bytes(chunk: pa.DictionaryArray) -> int:
    from pyarrow import compute

    return compute.sum(compute.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0


def read_section(data: bytes) -> Section:
    """The file's columns, without those of lists or records."""
    try:
        table = _table(data)
        return Section(table.column_names, [_cells(column) for column in table.columns])
    except MemoryError:
        raise
    except (OSError, ValueError, pa.ArrowException) as error:
        reason = str(error).partition("\n")[0].rstrip(". ")[:200]
        raise LogError(f"it is damaged or cut short as Parquet ({reason}); write or copy it again") from error


def _table(data: bytes) -> pa.Table:
    about = pq.read_metadata(pa.BufferReader(data))
    limit(about.num_columns, MAX_COLUMNS, "columns")
    limit(about.num_rows, MAX_LINES, "rows")
    limit_cells(about.num_rows * about.num_columns)
    _limit_size(sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups)))
    if not about.num_rows:
        raise LogError("it has no samples")
    texts = [number for number in range(about.num_columns) if about.schema.column(number).physical_type == "BYTE_ARRAY"]
    try:
        return _read(data, packed=texts)
    except (OSError, pa.ArrowNotImplementedError) as error:
        # PyArrow cannot pack text that is stored in one of the delta encodings.
        if "Delta" not in str(error):
            raise
        return _read(data, packed=[])


def _read(data: bytes, packed: list[int]) -> pa.Table:
    """The `packed` columns keep one copy of each text, however many rows it stands in."""
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=packed, page_checksum_verification=True)
    flat = [field.name for field in file.schema_arrow if not _is_unreadable(field.type)]
    table = file.read(list(dict.fromkeys(flat)), use_threads=False)
    # Reading lets through text that is no UTF-8, and places beyond the end of a dictionary.
    table.validate(full=True)
    return table


def _is_unreadable(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind) or pa.types.is_fixed_size_binary(kind))


def _limit_size(size: int) -> None:
    if size > MAX_UNPACKED_MB * 10**6:
        raise LogError(f"it unpacks to over {MAX_UNPACKED_MB} MB; split it")


def _cells(column: pa.ChunkedArray) -> Sequence[str]:
    kind = column.type
    if pa.types.is_float64(kind):
        return _Numbers(_floats(column, "f8"))
    if pa.types.is_integer(kind):
        return _Numbers(_floats(column, f"{'i' if pa.types.is_signed_integer(kind) else 'u'}{kind.byte_width}"))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # By way of text, so that a 32-bit 42.27707 does not become 42.27706909.
        return _cells(column.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_duration(kind):
        return _Numbers(_seconds(column))
    if pa.types.is_timestamp(kind) and kind.tz:
        seconds = _seconds(column)
        return _Numbers(np.where((seconds > EARLIEST) & (seconds < LATEST), seconds, np.nan))
    # This takes in timestamps without a zone, which are local time as they would be in CSV.
    return _Texts(column)


def _seconds(column: pa.ChunkedArray) -> Array:
    """To the microsecond, as times are read from text."""
    per_second = _PER_SECOND[column.type.unit]
    per_microsecond = max(per_second // 10**6, 1)
    return _floats(column, "i8", per_microsecond) / (per_second // per_microsecond)


def _floats(column: pa.ChunkedArray, dtype: str, divisor: int = 1) -> Array:
    """With NaN for null. It reads the buffers because PyArrow's own conversion imports pandas, which is slow."""
    values, first = np.empty(len(column)), 0
    for chunk in filter(len, column.chunks):
        valid, data = chunk.buffers()
        rows, part = slice(chunk.offset, chunk.offset + len(chunk)), values[first : first + len(chunk)]
        stored = np.frombuffer(data, dtype, rows.stop)[rows]
        part[:] = stored // divisor if divisor > 1 else stored
        if chunk.null_count:
            part[np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[rows] == 0] = np.nan
        first += len(chunk)
    return values
