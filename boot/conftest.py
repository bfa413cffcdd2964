"""Each scenario gets a unit of its own. Most start from a card that has been through its first boot."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from boot import first_boot, versions
from boot.host import CACHE, emptied, missing
from boot.machines import MACHINE
from boot.unit import Unit

PROGRAMS = {
    f"qemu-system-{MACHINE.processor}": MACHINE.qemu_package,
    "qemu-img": "qemu-utils",
    "mmdebstrap": "mmdebstrap",
    "arch-test": "arch-test",
    "mke2fs": "e2fsprogs",
    "mkfs.vfat": "dosfstools",
    "mcopy": "mtools",
    "socat": "socat",
    "systemctl": "systemd",
    "git": "git",
}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The first boot comes first, as the others start from its card."""
    items.sort(key=lambda item: item.name != "test_first_boot")


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """At once, as the summary may be an hour away."""
    if report.failed:
        print(f"\n{report.longreprtext}")


@pytest.fixture(scope="session", autouse=True)
def tools() -> None:
    if packages := missing(PROGRAMS):
        pytest.exit(f"This needs Debian 12 or later, and: apt-get install {' '.join(packages)}", 2)
    if os.geteuid():
        pytest.exit("This needs root, to build the guest's file system.", 2)


@pytest.fixture
def folder(request: pytest.FixtureRequest) -> Path:
    """It keeps the disks, the logs and the last screen until the scenario runs again."""
    print()
    return emptied(CACHE / "runs" / MACHINE.debian / str(request.node.name))


@pytest.fixture
def blank(folder: Path) -> Iterator[Unit]:
    with closing(Unit(folder, versions.current())) as unit:
        yield unit


@pytest.fixture
def unit(folder: Path) -> Iterator[Unit]:
    """Installed and switched off, with its trainer not serving yet."""
    with closing(Unit(folder, versions.current(), first_boot.installed(versions.current()))) as unit:
        yield unit
