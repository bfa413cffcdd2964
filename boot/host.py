"""Running this computer's programs, and keeping what took long to make."""

import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

Found = TypeVar("Found")

CHECKOUT = Path(__file__).parents[1]
CACHE = Path(os.environ.get("BOOT_CACHE") or CHECKOUT / ".boot-cache").absolute()


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def digest(*sources: str | Path) -> str:
    """Of texts, files and folders."""
    found = hashlib.sha256()
    for source in sources:
        if isinstance(source, str):
            found.update(source.encode())
            continue
        for file in [source, *sorted(source.rglob("*"))]:
            if file.is_file() and "__pycache__" not in file.parts:
                found.update(bytes(file.relative_to(source)) + file.read_bytes())
    return found.hexdigest()[:10]


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The folder of that name, which `make` fills unless it has done so before."""
    folder, done = CACHE / name, CACHE / f"{name}.done"
    if not (done.exists() and folder.exists()):
        done.unlink(missing_ok=True)
        make(emptied(folder))
        done.touch()
    return folder


def emptied(folder: Path) -> Path:
    if folder.exists():
        # Never across a mount, which a build that was killed may have left.
        run("rm", "-rf", "--one-file-system", folder)
    folder.mkdir(parents=True)
    return folder


def copy(source: Path, target: Path) -> None:
    run("cp", "--archive", "--sparse=always", "--no-target-directory", source, target)


def missing(programs: Mapping[str, str]) -> list[str]:
    """The Debian packages of those programs that are not installed."""
    return [package for program, package in programs.items() if not shutil.which(program)]


def wait_for(what: str, look: Callable[[], Found | None], seconds: float, every_s: float = 3) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"Waited {seconds:.0f} s in vain for {what}."
        time.sleep(every_s)
    return found
