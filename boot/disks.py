"""FAT disks for the boot partition and sticks, which need no mount, and overlays for the root."""

from pathlib import Path

from boot.host import emptied, run

FAT_KIB = 512 * 1024


def pack_fat(folder: Path, disk: Path, label: str) -> None:
    disk.unlink(missing_ok=True)
    run("mkfs.vfat", "-C", "-F", "32", "-n", label, disk, str(FAT_KIB))
    run("mcopy", "-s", "-i", disk, *folder.iterdir(), "::")


def unpack_fat(disk: Path, folder: Path) -> None:
    run("mcopy", "-s", "-i", disk, "::*", emptied(folder))


def overlay(base: Path, disk: Path) -> None:
    """A disk that starts as `base`, and leaves it as it is."""
    kind = "qcow2" if base.suffix == ".qcow2" else "raw"
    run("qemu-img", "create", "-q", "-f", "qcow2", "-b", base, "-F", kind, disk)
