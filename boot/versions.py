"""Installations of Softpedal for the desk: this checkout, changed copies of it, and earlier commits."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from boot.host import CHECKOUT, cached, digest, run
from boot.machines import MACHINE

FIRST_RELEASE = "12e4f9e"
SHIPPED = ("edge", "trainer", "models", "systemd", "constraints.txt", "pyproject.toml")
# As `card` does, but for the guest's processor.
_GATHER = """
import pathlib, sys
from trainer.card.wheels import PI, gather
platforms = [name.replace("aarch64", sys.argv[1]) for name in PI.platforms]
gather(pathlib.Path(sys.argv[2]), PI._replace(platforms=platforms, platform_machine=sys.argv[1]))
"""
_PACK = (
    "import pathlib, sys; from trainer.card.own_wheel import pack_own_wheel; pack_own_wheel(pathlib.Path(sys.argv[1]))"
)


class Version(NamedTuple):
    folder: Path

    @property
    def env(self) -> dict[str, str]:
        """Puts it ahead of the checkout, whose libraries it borrows."""
        return os.environ | {"PYTHONPATH": str(self.folder / "site"), "PYTHONSAFEPATH": "1", "OMP_NUM_THREADS": "1"}

    def python(self, *arguments: str | Path) -> str:
        return run(sys.executable, *arguments, env=self.env)

    def wheels(self) -> Path:
        return cached(f"wheels-{MACHINE.debian}-{self.folder.name}", self._put_wheels)

    def _put_wheels(self, folder: Path) -> None:
        name = f"libraries-{MACHINE.debian}-{digest(self.folder / 'source/constraints.txt')}"
        for wheel in cached(name, lambda into: self.python("-c", _GATHER, MACHINE.processor, into)).glob("*.whl"):
            if not wheel.name.startswith("softpedal-"):
                (folder / wheel.name).hardlink_to(wheel)
        self.python("-c", _PACK, folder)


@cache
def current() -> Version:
    return _of_tree(CHECKOUT)


@cache
def at(revision: str) -> Version:
    with TemporaryDirectory() as tree:
        run("git", "archive", "--output", Path(tree, "all.tar"), revision, cwd=CHECKOUT)
        run("tar", "--extract", "--file", "all.tar", cwd=Path(tree))
        return _of_tree(Path(tree))


def later(number: str, appended: dict[str, str] | None = None) -> Version:
    """The current version under another number, with code appended to some of its files."""

    def fill(source: Path) -> None:
        shutil.copytree(current().folder / "source", source, dirs_exist_ok=True)
        project = source / "pyproject.toml"
        project.write_text(re.sub(r'(?m)^version = ".*"', f'version = "{number}"', project.read_text()))
        for name, code in (appended or {}).items():
            (source / name).write_text((source / name).read_text() + code)

    return _installed(digest(current().folder.name, number, repr(appended)), fill)


def _of_tree(tree: Path) -> Version:
    def fill(source: Path) -> None:
        run("cp", "--recursive", *SHIPPED, "README.md", source, cwd=tree)

    return _installed(digest(*(tree / name for name in SHIPPED)), fill)


def _installed(name: str, fill: Callable[[Path], None]) -> Version:
    def install(folder: Path) -> None:
        (folder / "source").mkdir()
        fill(folder / "source")
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
        run(sys.executable, "-m", "pip", "install", *options, "--target", folder / "site", folder / "source")

    return Version(cached(f"version-{name}", install))
