"""What stands in for Raspberry Pi OS Lite: Debian with the same services, and the files in pi_os."""

import os
import shutil
from pathlib import Path

from boot.host import cached, copy, digest, run
from boot.machines import MACHINE

SUITE = "trixie"
PACKAGES = (
    "systemd-sysv,systemd-timesyncd,libpam-systemd,udev,dbus,cloud-init,network-manager,bluez,rfkill,console-setup,kbd,"
    "sudo,python3,openssh-server,avahi-daemon,whiptail,dosfstools,e2fsprogs,iproute2,tzdata,locales,alsa-utils"
)
PI_OS = Path(__file__).with_name("pi_os")
_SMALL_INITRD = (
    'cd "$1" && mkdir -p etc/initramfs-tools/conf.d usr/share/initramfs-tools/modules.d'
    " && printf 'MODULES=list\\nCOMPRESS=gzip\\n' >etc/initramfs-tools/conf.d/small"
    " && printf '%s\\n' virtio_pci virtio_blk ext4 >usr/share/initramfs-tools/modules.d/guest"
)
_FETCH_DEBS = (
    'chroot "$1" sh -c "apt-get clean && apt-get install -y --download-only --no-install-recommends gpsd espeak-ng"'
    ' && mkdir debs && cp "$1"/var/cache/apt/archives/*.deb debs'
)


def debian() -> Path:
    """Holds the tree `debian`, and in `debs` what `card --debs` takes."""
    return cached(f"debian-{MACHINE.debian}-{digest(SUITE, PACKAGES)}", _bootstrap)


def root_disk() -> Path:
    return cached(f"root-{MACHINE.debian}-{digest(debian().name, PI_OS)}", _pack) / "root.img"


def boot_file(name: str) -> Path:
    return next((debian() / "debian/boot").glob(f"{name}-*"))


def flash(boot: Path) -> None:
    """The files of a new card's boot partition that `card` looks at."""
    boot.mkdir()
    (boot / "cmdline.txt").write_text("console=serial0,115200 console=tty1 rootfstype=ext4 fsck.repair=yes rootwait\n")
    (boot / "config.txt").write_text("arm_64bit=1\n\n[all]\n")
    (boot / "user-data").write_text("#cloud-config\n")
    (boot / "meta-data").write_text("dsmode: local\ninstance_id: flashed\n")


def _bootstrap(folder: Path) -> None:
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise RuntimeError("apt knows no Debian mirror. Run apt-get update.")
    options = ["--variant=important", f"--architectures={MACHINE.debian}"]
    options += [f"--include=linux-image-{MACHINE.debian},{PACKAGES}", "--dpkgopt=path-exclude=/usr/share/man/*"]
    options += [f"--essential-hook={_SMALL_INITRD}", f"--customize-hook={_FETCH_DEBS}"]
    run("mmdebstrap", *options, SUITE, "debian", mirrors[0], cwd=folder)


def _pack(folder: Path) -> None:
    tree = folder / "tree"
    copy(debian() / "debian", tree)
    shutil.copytree(PI_OS, tree, dirs_exist_ok=True)
    (tree / "boot/firmware").mkdir()
    # The guest knows no address but the trainer's, and nothing of this computer.
    for name in ("apt/sources.list", "resolv.conf", "machine-id"):
        (tree / "etc" / name).unlink(missing_ok=True)
        (tree / "etc" / name).touch()
    (tree / "etc/hostname").write_text("raspberrypi\n")
    run("useradd", "--prefix", tree, "--uid", "1000", "--create-home", "pi")
    run("systemctl", "--root", tree, "enable", "userconfig.service", "boot-check-shell.service")
    run("systemctl", "--root", tree, "disable", "getty@tty1.service")
    (folder / "root.img").touch()
    os.truncate(folder / "root.img", 6 * 2**30)
    run("mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0", "-d", tree, folder / "root.img")
    shutil.rmtree(tree)
