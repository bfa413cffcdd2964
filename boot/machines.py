"""The emulated computers. BOOT_ARCH picks one."""

import os
from typing import NamedTuple


class Machine(NamedTuple):
    debian: str
    processor: str
    qemu_package: str
    options: str
    console: str
    patience: int
    """Every wait is this many times as long."""


MACHINES = {
    "amd64": Machine("amd64", "x86_64", "qemu-system-x86", "-M q35,i8042=off -cpu Nehalem -vga std", "ttyS0", 1),
    "arm64": Machine("arm64", "aarch64", "qemu-system-arm", "-M virt -cpu cortex-a72 -device virtio-gpu", "ttyAMA0", 3),
}
MACHINE = MACHINES[os.environ.get("BOOT_ARCH") or "amd64"]
