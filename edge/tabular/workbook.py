"""Reading a workbook, as a process of its own: a small file can make the library ask for gigabytes, and abort."""

import io
import sys
import zipfile
from contextlib import suppress

import msgspec

MAX_MEMORY_BYTES = 2_000_000_000
REFUSED = 3


def _sheets(data: bytes, max_unzipped: int, max_cells: int) -> list[msgspec.Raw]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, cells = [], 0
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > max_unzipped:
                    raise ValueError(f"it unpacks to over {max_unzipped // 10**6} MB; split it")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if (cells := cells + sheet.height * sheet.width) > max_cells:
                raise ValueError(f"it has more than {max_cells:,} cells; split it, or delete stray cells far out")
            rows = sheet.to_python()
            for row in rows:
                row[:] = map(str, row)
            sheets.append(msgspec.Raw(msgspec.msgpack.encode((name, (sheet.start or (0,))[0] + 1, rows))))
    except (CalamineError, zipfile.BadZipFile) as error:
        advice = "delete stray cells far out" if "Cell limit" in str(error) else "if it is an archive, unpack it"
        raise ValueError(f"it is not a readable workbook ({error}); {advice}") from error
    return sheets


if __name__ == "__main__":
    # Windows and macOS have no such limit, and a lower one may be in force already.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        sys.stdout.buffer.write(msgspec.msgpack.encode(_sheets(sys.stdin.buffer.read(), *map(int, sys.argv[1:]))))
    except ValueError as refusal:
        sys.stdout.buffer.write(str(refusal).encode())
        sys.exit(REFUSED)
