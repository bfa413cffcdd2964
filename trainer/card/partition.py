"""What goes on the boot partition, in an order that leaves no half-written installer to run."""

import json
import re
import secrets
import shutil
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from edge.core.errors import Choose, SoftpedalError
from edge.core.files import write_whole
from trainer.card.own_wheel import files_under, shipped

KIT, ENROLMENT, INSTALLER = "softpedal-setup", "softpedal-enrolment.json", "install.sh"
ON_THE_PI = f"/boot/firmware/{KIT}/{INSTALLER}"
# FAT rounds each file up to a cluster, and the system needs room to rewrite its own files.
CLUSTER_BYTES, SPARE_BYTES = 32_768, 20_000_000
# No look-alikes, and none that moves between QWERTY, QWERTZ and AZERTY keyboards.
_PASSWORD_LETTERS = "bcdefghjknprstuvx"
# Once it is enabled, it takes up an installation that was cut short.
_OWN_SERVICE = "/etc/systemd/system/multi-user.target.wants/install-softpedal.service"
# Pi OS's keyboard dialogue would take the screen. Its start is queued by now, behind cloud-init, and `stop` cancels it.
_NO_DIALOGUE = [
    ["systemctl", *step, "userconfig.service"] for step in (("stop", "--no-block"), ("mask", "--no-reload"))
]
_HEADER = "#cloud-config\n# Written by softpedal-trainer.\n"

Files = Mapping[str, bytes | Path]


def check_card(boot: Path) -> None:
    if not (boot / "cmdline.txt").is_file() or not (boot / "config.txt").is_file():
        raise SoftpedalError(f"{boot} is no Pi's boot partition. Flash the card, plug it in again, and name `bootfs`.")
    if any(boot.glob("kernel7*.img")):
        raise SoftpedalError(f"{boot} holds a 32-bit system. Flash Raspberry Pi OS Lite (64-bit).")


def has_cloud_init(boot: Path) -> bool:
    return (boot / "meta-data").exists()


def new_password() -> str:
    return "".join(secrets.choice(_PASSWORD_LETTERS) for _ in range(14))


def software(wheels: Path, debs: Path | None) -> dict[str, bytes | Path]:
    files: dict[str, bytes | Path] = dict(files_under(shipped("trainer/card/systemd")))
    files |= {f"wheels/{name}": file for name, file in files_under(wheels).items() if name.endswith(".whl")}
    if sum(name.startswith("wheels/softpedal-") for name in files) != 1 or not any(wheels.glob("pip-*.whl")):
        remedy = Choose("software_only", purpose="write such a folder")
        raise SoftpedalError(f"{wheels} must hold one wheel of softpedal, and pip's.", remedy)
    # apt puts an epoch's colon in the name as %3a; a browser may not, and FAT has no colon.
    packages = {f"debs/{file.name.replace(':', '%3a')}": file for file in debs.glob("[!.]*.deb")} if debs else {}
    if debs and not packages:
        raise SoftpedalError(f"{debs} holds no .deb file.", Choose("debs", purpose="name another folder"))
    return files | packages


def write_kit(boot: Path, files: Files) -> None:
    """Replaces the software. The login and Wi-Fi of a card that has not booted yet stay, unless they are given."""
    kit = boot / KIT
    if any(isinstance(source, Path) and source.resolve().is_relative_to(kit.resolve()) for source in files.values()):
        raise SoftpedalError(f"{kit} is about to be replaced. Copy its wheels or debs elsewhere, and name that folder.")
    old = [file for name, file in files_under(kit).items() if name in files or name.startswith("wheels/")]
    needed = SPARE_BYTES + sum(CLUSTER_BYTES + _size(source) for source in files.values())
    if (short := needed - shutil.disk_usage(boot).free - sum(map(_size, old))) > 0:
        raise SoftpedalError(f"{boot} needs {short / 1e6:.0f} MB more free space. Flash it again, or remove files.")
    for file in (kit / INSTALLER, *old):
        file.unlink(missing_ok=True)
    for name in sorted(files, key=INSTALLER.__eq__):
        source = files[name]
        write_whole(kit / name, source.read_bytes() if isinstance(source, Path) else source)


def write_cloud_init(boot: Path, vehicle_id: str) -> None:
    """Has the first boot start the installer. These files stay on the card, so they hold no Wi-Fi or login."""
    words = re.findall(
        "[a-z0-9]+", unicodedata.normalize("NFKD", vehicle_id).encode("ascii", "ignore").decode().lower()
    )
    start = ["systemd-run", "--no-block", "--unit=first-boot-softpedal"]
    start += ["--property=After=cloud-config.target NetworkManager.service"]
    start += [f"--property=ConditionPathExists={ON_THE_PI}"]
    start += [f"--property=ConditionPathExists=!{_OWN_SERVICE}"]
    start += [f"--property=Standard{stream}=journal+console" for stream in ("Output", "Error")]
    user_data = {
        "hostname": "-".join(["softpedal", *words])[:63].rstrip("-"),
        "manage_etc_hosts": True,
        # Unlike runcmd, it runs at each boot, so a first boot that loses power is taken up again.
        "bootcmd": [*_NO_DIALOGUE, [*start, "/bin/bash", ON_THE_PI]],
    }
    earlier = boot / "user-data"
    if earlier.exists() and not (data := earlier.read_bytes()).startswith(_HEADER.encode()):
        write_whole(boot / "user-data.replaced", data)
    # JSON is YAML, and leaves no doubt about what is text.
    write_whole(boot / "user-data", f"{_HEADER}{json.dumps(user_data, indent=2)}\n".encode())
    write_whole(boot / "meta-data", f"dsmode: local\ninstance-id: softpedal-{secrets.token_hex(6)}\n".encode())


def _size(source: bytes | Path) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source)
