"""Reading an extract in a process of its own: a damaged .pbf can crash libosmium, and a small one can fill memory."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from edge.core.errors import SoftpedalError

MAX_MEMORY_BYTES = 4_000_000_000
_REFUSED = 4


def packed_extract(path: Path) -> bytes:
    """The file's roads, as `road_map.pack` gives them."""
    command = [sys.executable, "-P", "-m", __name__, str(path), str(MAX_MEMORY_BYTES)]
    # Each of NumPy's threads would reserve memory.
    done = subprocess.run(command, capture_output=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, check=False)
    if done.returncode == _REFUSED:
        raise SoftpedalError(done.stdout.decode(errors="replace"))
    if done.returncode:
        raise SoftpedalError(
            f"{path} is damaged, or takes more than {MAX_MEMORY_BYTES / 1e9:g} GB of memory to read. "
            "Download it again, or take a smaller area."
        )
    return done.stdout


def _read(path: Path, max_memory_bytes: int) -> bytes:
    from trainer.roads.osm import read_extract
    from trainer.roads.road_map import pack

    # Windows and macOS have no such limit, and a lower one may be in force already.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Not the address space, of which each of libosmium's threads reserves much.
        resource.setrlimit(resource.RLIMIT_DATA, (max_memory_bytes, max_memory_bytes))
    return pack(read_extract(path))


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_read(Path(sys.argv[1]), int(sys.argv[2])))
    except (SoftpedalError, OSError) as refusal:
        sys.stdout.buffer.write(str(refusal).encode(errors="replace"))
        sys.exit(_REFUSED)
