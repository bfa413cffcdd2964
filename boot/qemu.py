"""One run of the emulated computer, from power on to the power cut."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

import psutil

from boot import image
from boot.machines import MACHINE

# These exist only inside qemu, which passes that one port to the trainer on loopback and drops all else.
TRAINER_IN_GUEST, TRAINER_PORT = "10.0.2.100", 8443
# One is quicker if the computer has other work, as a guest's cores spin while they wait for each other.
CORES = int(os.environ.get("BOOT_CORES") or 2)
ANSWER_S = 300 * MACHINE.patience
# With libraries at fixed addresses, qemu translates each only once.
QUICKER = "norandmaps mitigations=off init_on_alloc=0 cryptomgr.notests audit=0 loglevel=4"


class Qemu:
    def __init__(self, folder: Path, trainer_port: int, serial_ports: dict[str, str]) -> None:
        """`folder` has root.qcow2 and boot.img. Each serial port is a name, and a pseudo-terminal to plug in."""
        (self._monitor, monitor), (self._shell, shell) = socket.socketpair(), socket.socketpair()
        forward = f"tcp:{TRAINER_IN_GUEST}:{TRAINER_PORT}-cmd:socat - TCP:127.0.0.1:{trainer_port}"
        kernel = f"root=/dev/vda console={MACHINE.console} console=tty1 fsck.repair=yes {QUICKER}"
        options = f"""
            {MACHINE.options} -accel tcg -smp {CORES} -m 2048 -nodefaults -display none -rtc base=2000-01-01
            -serial file:console.log -device virtio-rng
            -drive if=none,id=root,file=root.qcow2,cache=unsafe -device virtio-blk,drive=root
            -drive if=none,id=boot,file=boot.img,format=raw,cache=unsafe -device virtio-blk,drive=boot
            -device virtio-net,netdev=depot,romfile= -device qemu-xhci,p2=8 -device usb-kbd
            -chardev socket,id=monitor,fd={monitor.fileno()} -mon monitor,mode=control
            -chardev socket,id=shell,fd={shell.fileno()} -device virtio-serial
            -device virtserialport,chardev=shell,name=shell
        """.split()
        for name, pty in serial_ports.items():
            options += ["-chardev", f"serial,id={name},path={pty}"]
            options += ["-device", f"usb-serial,id={name},chardev={name},serial={name}"]
        options += ["-netdev", f"user,id=depot,restrict=on,ipv6=off,guestfwd={forward}"]
        options += ["-kernel", str(image.boot_file("vmlinuz")), "-initrd", str(image.boot_file("initrd.img"))]
        options += ["-append", f"{kernel} systemd.default_device_timeout_sec={ANSWER_S}"]
        self.started_at = time.monotonic()
        with monitor, shell, (folder / "qemu.log").open("a") as log:
            command, ends = [f"qemu-system-{MACHINE.processor}", *options], (monitor.fileno(), shell.fileno())
            self._process = subprocess.Popen(command, cwd=folder, pass_fds=ends, stdout=log, stderr=log)
        self._monitor.settimeout(ANSWER_S)
        self._shell.settimeout(ANSWER_S)
        self._replies, self._shell_listens = self._monitor.makefile(), False
        self.ask("qmp_capabilities")

    def ask(self, command: str, **arguments: object) -> Any:
        self._monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        for reply in map(json.loads, self._replies):
            assert "error" not in reply, reply
            if "return" in reply:
                return reply["return"]
        raise RuntimeError("qemu has ended. See qemu.log.")

    def shell(self, command: str) -> tuple[int, str]:
        """Runs it as root in the guest, as soon as that has booted far enough."""
        if not self._shell_listens:
            self._answer()
            self._shell_listens = True
        self._shell.sendall(command.encode() + b"\0")
        status, _, output = self._answer().partition(" ")
        return int(status), output

    def cpu_s(self) -> float:
        """What qemu has used since power on. Unlike the time passed, it changes little when this computer is busy."""
        return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))

    def guest_zero(self) -> float:
        """When the guest's monotonic clock began, by this computer's."""
        return -float(self.shell("read -r up _ </proc/uptime; echo $up")[1]) + time.monotonic()

    def set_network(self, up: bool) -> None:
        self.ask("set_link", name="depot", up=up)

    def plug_serial(self, name: str) -> None:
        self.ask("device_add", driver="usb-serial", id=name, chardev=name, serial=name)

    def plug_stick(self, disk: Path) -> None:
        self.ask("blockdev-add", driver="file", filename=str(disk), **{"node-name": "stick"})
        self.ask("device_add", driver="usb-storage", id="stick", drive="stick")

    def cut_power(self) -> None:
        """All that the guest has not handed to its disks is lost."""
        self._process.terminate()
        self._process.wait()
        for end in (self._replies, self._monitor, self._shell):
            end.close()

    def _answer(self) -> str:
        data = b""
        while not data.endswith(b"\0"):
            if not (more := self._shell.recv(65536)):
                raise RuntimeError("qemu has ended. See qemu.log.")
            data += more
        return data[:-1].decode(errors="replace")
