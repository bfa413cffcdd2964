"""The units, the installer and Bluetooth pairing. Nothing here touches this machine's own services."""

import ensurepip
import io
import json
import marshal
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import MAGIC_NUMBER, find_spec
from pathlib import Path
from threading import Event, Thread

import pytest

from tests.support.daemons import needs, start_message_bus
from trainer.card import partition, wheels
from trainer.card.own_wheel import files_under

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the Pi's side runs on Linux")
SYSTEMD = Path(__file__).parents[2] / "systemd"
UNITS = "etc/systemd/system"
# The rest of a header of bytecode that is never compared with its source (PEP 552).
UNCHECKED_PYC = b"\x01" + bytes(11)
ADDRESS = "00:1D:A5:68:98:8B"


@cache
def compiled_pip():
    """The name and bytes of pip's wheel, with bytecode added, as Python keeps none for a zip and compiles each time."""
    places = (Path(ensurepip.__file__).parent / "_bundled", Path("/usr/share/python-wheels"))
    path = next(wheel for place in places for wheel in place.glob("pip-*.whl"))
    content = io.BytesIO(path.read_bytes())
    with zipfile.ZipFile(content, "a") as wheel:
        for name in [name for name in wheel.namelist() if name.endswith(".py")]:
            code = compile(wheel.read(name), name, "exec", dont_inherit=True)
            wheel.writestr(f"{name}c", MAGIC_NUMBER + UNCHECKED_PYC + marshal.dumps(code))
    return path.name, content.getvalue()


def toy_wheels(folder, version="1", body="print('fine')"):
    """A softpedal that installs in a second, and a real pip."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    name, content = compiled_pip()
    (folder / name).write_bytes(content)
    info = f"softpedal-{version}.dist-info"
    with zipfile.ZipFile(folder / f"softpedal-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("toy.py", f"def main():\n    {body}\n")
        for name in ("numpy/lib/used.py", "numpy/lib/tests/unused.py"):
            wheel.writestr(name, "")
        for name in ("edge/__init__.py", "edge/software/__init__.py", "edge/software/releases.py"):
            wheel.write(SYSTEMD.parent / name, name)
        for name, file in files_under(SYSTEMD).items():
            wheel.write(file, f"trainer/card/systemd/{name}")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: softpedal\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\nsoftpedal=toy:main\nsoftpedal-trainer=toy:main")
        wheel.writestr(f"{info}/RECORD", "")
    return folder


def installer(root, *options, kit=SYSTEMD, python=sys.executable):
    (root / "etc").mkdir(parents=True, exist_ok=True)
    return ["bash", kit / "install.sh", "--root", root, "--python", python, *options]


def install(root, *options, code=0, **where):
    done = subprocess.run(installer(root, *options, **where), capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done


def in_use(root, *arguments):
    return subprocess.check_output([root / "opt/softpedal/current/bin/softpedal", *arguments], text=True).strip()


def snapshot(root):
    return {path: (path.lstat().st_ino, path.lstat().st_mtime_ns) for path in root.rglob("*") if not path.is_dir()}


def masked(root, unit):
    return (root / UNITS / unit).resolve() == Path("/dev/null")


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    """A cab unit and a trainer, each with this machine's stock units for its own to refer to."""
    folder = tmp_path_factory.mktemp("roots")
    toys = toy_wheels(folder / "wheels")
    for name, options in (("cab", ()), ("trainer", ("--trainer",))):
        install(folder / name, "--wheels", toys, *options)
        for stock in ("usr/lib/systemd/system", "lib/systemd/system"):
            shutil.copytree(Path("/", stock), folder / name / stock, symlinks=True)
        for tool in ("bin/bash", "bin/mount", "bin/umount", "bin/rm", "bin/sync", "bin/systemctl", "usr/bin/test"):
            (folder / name / tool).parent.mkdir(exist_ok=True)
            shutil.copy(Path("/", tool), folder / name / tool)
        # It is a link that leads out of this root.
        (python := folder / name / "opt/softpedal/current/bin/python").unlink()
        shutil.copy("/bin/sync", python)
    return folder


def test_a_release_has_bytecode_only_for_what_a_unit_imports(roots):
    compiled = {file.name.partition(".")[0] for file in (roots / "cab/opt/softpedal/current").rglob("*.pyc")}
    assert "used" in compiled and "unused" not in compiled


@needs("shellcheck")
def test_the_scripts_pass_shellcheck():
    done = subprocess.run(["shellcheck", *SYSTEMD.glob("*.sh")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@needs("systemd-analyze")
def test_every_unit_is_installed_and_verifies(roots):
    for unit in (file.name for file in SYSTEMD.iterdir() if file.suffix in (".service", ".timer", ".path")):
        root = roots / ("trainer" if "trainer" in unit else "cab")
        command = ["systemd-analyze", "verify", f"--root={root}", "--man=no", "--recursive-errors=no"]
        done = subprocess.run([*command, unit.replace("@", "@sda1")], capture_output=True, text=True)
        assert (done.returncode, [line for line in done.stderr.splitlines() if "softpedal" in line]) == (0, [])


@needs("systemd-analyze")
@pytest.mark.parametrize("name", ["agent", "sync", "usb@sda1", "enrol", "bluetooth", "trainer"])
def test_each_service_is_sandboxed(roots, name):
    root = roots / ("trainer" if name == "trainer" else "cab")
    command = ["systemd-analyze", "security", "--offline=yes", f"--root={root}", f"softpedal-{name}.service"]
    score = re.search(r"exposure level for \S+ ([\d.]+)", subprocess.check_output(command, text=True))[1]
    print(name, score)
    assert float(score) <= 2.5


@needs("systemctl")
def test_a_cab_unit_starts_at_boot_and_has_no_server(roots):
    cab = roots / "cab"
    for link in ("multi-user.target.wants/softpedal-agent.service", "timers.target.wants/softpedal-sync.timer"):
        assert (cab / UNITS / link).is_symlink()
    for unit in ("getty@tty1.service", "ssh.service", "ssh.socket", "avahi-daemon.socket"):
        assert masked(cab, unit) and not masked(roots / "trainer", unit)
    assert re.search(r"^dialout:.*:softpedal$", (cab / "etc/group").read_text(), re.MULTILINE)
    assert "opens no port" in install(cab, "--trainer", code=1).stderr


@needs("systemctl")
def test_installing_again_changes_nothing_and_an_upgrade_keeps_the_data(tmp_path):
    root, toys = tmp_path / "a root", toy_wheels(tmp_path / "wheels")
    install(root, "--wheels", toys, "--keep-ssh")
    kept = {
        root / "var/lib/softpedal/trips.db": "trips",
        root / "etc/softpedal/config.toml": "[display]",
        root / "etc/softpedal/gpsd.env": "DEVICES=/dev/ttyUSB1\nGPSD_OPTIONS=-n -b\nOPTIONS=\n",
    }
    for path, text in kept.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    before = snapshot(root)
    install(root, "--wheels", toys)
    assert snapshot(root) == before and not masked(root, "ssh.service")
    for version in "23":
        install(root, "--wheels", toy_wheels(toys, version, f"print({version})"))
        assert in_use(root) == version
    assert len(list((root / "opt/softpedal/releases").iterdir())) == 2
    assert {path: path.read_text() for path in kept} == kept


@needs("systemctl")
def test_a_broken_or_cut_upgrade_leaves_the_old_version_running(tmp_path):
    root, toys = tmp_path / "root", toy_wheels(tmp_path / "wheels")
    install(root, "--wheels", toys)
    assert "nothing was changed" in install(root, "--wheels", toy_wheels(toys, "2", "1 / 0"), code=1).stderr
    assert in_use(root) == "fine"
    (cut := tmp_path / "cut").touch()
    toy_wheels(toys, "3", f"import os; os.path.exists({str(cut)!r}) and os.killpg(0, 9); print(3)")
    assert subprocess.run(installer(root, "--wheels", toys), start_new_session=True).returncode == -signal.SIGKILL
    assert in_use(root) == "fine"
    cut.unlink()
    install(root, "--wheels", toys)
    assert in_use(root) == "3"


@pytest.mark.parametrize(("debs", "online", "done"), [(False, False, False), (False, True, True), (True, False, True)])
def test_debians_packages_are_tried_until_they_are_there(tmp_path, debs, online, done):
    fakes = {
        "dpkg-query": "[ -e installed ] && echo installed",
        "dpkg": '[ "$1" != --install ] || : >installed',
        "apt-get": '[ "$1" != install ] || : >installed' if online else "exit 100",
        "systemctl": 'echo "$@" >>asked',
        "sync": "",
    }
    for name, script in fakes.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    (tmp_path / "asked").touch()
    if debs:
        (tmp_path / "debs").mkdir()
        (tmp_path / "debs/gpsd.deb").touch()
    command = [shutil.which("bash"), shutil.copy(SYSTEMD / "packages.sh", tmp_path)]
    code = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}).returncode
    asked = (tmp_path / "asked").read_text()
    assert [code == 0, "enable --now gpsd" in asked, "disable --now install-softpedal-packages" in asked] == [done] * 3


def write_card(trainer, root, *options):
    (boot := root / "boot/firmware").mkdir(parents=True, exist_ok=True)
    for name in ("cmdline.txt", "config.txt", "meta-data"):
        (boot / name).touch()
    trainer("card", boot, "--vehicle", "Van 7", "--url", "127.0.0.1", "--adapter", ADDRESS, *options)
    return boot


@needs("systemctl")
def test_a_first_boot_takes_the_secrets_off_the_boot_partition(trainer, tmp_path):
    root, wifi = tmp_path / "root", ("--wifi", "Depot", "long enough", "--country", "de")
    boot = write_card(trainer, root, "--wheels", toy_wheels(tmp_path / "wheels"), "--receiver", "/dev/ttyUSB1", *wifi)
    # As an enrolment leaves it that ran before the installer had finished.
    (root / "etc/softpedal").mkdir(mode=0o700, parents=True)
    install(root, kit=boot / partition.KIT)
    assert (root / "etc/softpedal").stat().st_mode & 0o777 == 0o755
    (network,) = (root / "etc/NetworkManager/system-connections").iterdir()
    assert network.stat().st_mode & 0o777 == 0o600 and r"psk=long\senough" in network.read_text()
    assert "DEVICES=/dev/ttyUSB1\n" in (root / "etc/softpedal/gpsd.env").read_text()
    assert masked(root, "userconfig.service") and (root / "etc/cloud/cloud-init.disabled").exists()
    assert not (boot / partition.KIT).exists()
    assert f"/boot/firmware/{partition.ENROLMENT}\n" in (root / UNITS / "softpedal-enrol.service").read_text()
    assert f"{partition.ON_THE_PI}\n" in (root / UNITS / "install-softpedal.service").read_text()


@pytest.mark.downloads
@pytest.mark.parametrize("python", os.environ.get("PI_PYTHONS", sys.executable).split())
def test_the_real_wheels_install_enrol_and_drive(trainer, tmp_path, python):
    cpu, root = platform.machine(), tmp_path / "root"
    here = wheels.PI._replace(platforms=[p.replace("aarch64", cpu) for p in wheels.PI.platforms], platform_machine=cpu)
    (folder := tmp_path / "wheels").mkdir()
    wheels.gather(folder, here)
    boot = write_card(trainer, root, "--wheels", folder)
    install(root, kit=boot / partition.KIT, python=shutil.which(python))
    assert "Van 7" in in_use(root, "enrol", boot / partition.ENROLMENT)
    assert "Simulated trip summary" in in_use(root, "demo", "--fast")
    # The unit's copy has no checkout behind it, and must still be able to pack itself.
    again = "import pathlib, trainer.card.own_wheel as own; print(own.pack_own_wheel(pathlib.Path()))"
    # Of the trainer's libraries it needs only this one, which it finds in its working folder.
    shutil.copytree(Path(find_spec("wheel").origin).parent, tmp_path / "wheel")
    packed = subprocess.check_output([root / "opt/softpedal/current/bin/python", "-c", again], cwd=tmp_path, text=True)
    assert (tmp_path / packed.strip()).read_bytes() == (folder / packed.strip()).read_bytes()
    with zipfile.ZipFile(folder / packed.strip(), "a") as wheel:
        wheel.writestr("edge/newer.py", "")
    install(root, "--wheels", folder, python=shutil.which(python))
    assert any((root / "opt/softpedal/current").glob("lib/*/site-packages/edge/newer.py"))
    assert json.loads(in_use(root, "models", "--json"))["sequence"] == 0


class FakeBluez(Thread):
    """One adapter that is found by a search, and pairs when the agent gives its PIN."""

    def __init__(self, bus, pin):
        super().__init__(daemon=True)
        self.bus, self.pin, self.done = bus, pin, Event()
        self.device = f"/org/bluez/hci0/dev_{ADDRESS.replace(':', '_')}"
        self.plugged_in, self.seen, self.paired, self.agent, self.calls = True, False, False, None, []
        self.stranger_got = None

    def run(self):
        while not self.done.is_set():
            with suppress(TimeoutError):
                call = self.bus.receive(timeout=0.05)
                if call.header.message_type.name == "method_call":
                    self.bus.send(self.reply(call))

    def ask_pin(self, device):
        from jeepney import new_method_call

        return self.bus.send_and_get_reply(new_method_call(self.agent, "RequestPinCode", "o", (device,)), timeout=10)

    def reply(self, call):
        from jeepney import DBusAddress, HeaderFields, new_error, new_method_return

        method = call.header.fields[HeaderFields.member]
        self.calls.append(call.body[1] if method == "Set" else method)
        if method == "RegisterAgent":
            self.agent = DBusAddress(call.body[0], call.header.fields[HeaderFields.sender], "org.bluez.Agent1")
        elif method == "StartDiscovery":
            self.seen = self.plugged_in
        elif method == "Get" and self.seen and call.header.fields[HeaderFields.path] == self.device:
            return new_method_return(call, "v", (("b", self.paired),))
        elif method == "Get":
            return new_error(call, "org.freedesktop.DBus.Error.UnknownObject")
        elif method == "Pair":
            self.stranger_got = self.ask_pin("/org/bluez/hci0/dev_11_22_33_44_55_66").header.message_type.name
            self.paired = self.ask_pin(self.device).body == (self.pin,)
            if not self.paired:
                return new_error(call, "org.bluez.Error.AuthenticationFailed")
        return new_method_return(call)


@pytest.fixture
def bus():
    """The address of a message bus of this test's own."""
    with ExitStack() as stack:
        yield start_message_bus(stack)


@pytest.fixture
def bluez(bus):
    from jeepney import message_bus
    from jeepney.io.blocking import open_dbus_connection

    with open_dbus_connection(bus) as connection:
        connection.send_and_get_reply(message_bus.RequestName("org.bluez"))
        (fake := FakeBluez(connection, "0000")).start()
        yield fake
        fake.done.set()
        fake.join()


@needs("dbus-daemon")
def test_pairing_waits_for_the_adapter_and_tells_only_it_the_pin(bus, bluez, monkeypatch):
    from jeepney.io.blocking import open_dbus_connection

    from edge.sensors import bluetooth

    monkeypatch.setattr(bluetooth, "SEARCH_S", 0)
    with open_dbus_connection(bus) as connection:
        wrong, right = (bluetooth.Pairing(connection, ADDRESS, pin) for pin in ("1234", "0000"))
        wrong.register()
        bluez.plugged_in = False
        assert "not in sight" in wrong.attempt()
        bluez.plugged_in = True
        assert "Check bluetooth_pin" in wrong.attempt()
        assert "is paired" in right.attempt() and "is paired" in right.attempt()
    assert bluez.paired and bluez.stranger_got == "error"
    assert [bluez.calls.count(call) for call in ("Powered", "StopDiscovery", "Pair", "Trusted")] == [1, 2, 2, 1]


@needs("dbus-daemon")
def test_pair_binds_the_configured_address_and_writes_nothing(bus, bluez, tmp_path):
    (tmp_path / "rfcomm").write_text(f'#!/bin/sh\necho "$@" >>"{tmp_path}/asked"\n')
    (tmp_path / "rfcomm").chmod(0o755)
    (tmp_path / "empty.toml").write_text('[sensors]\nbluetooth = "00-1d-a5-68-98-8b"\nbluetooth_pin = "0000"')
    bluez.seen = True
    env = os.environ | {"PATH": str(tmp_path), "DBUS_SYSTEM_BUS_ADDRESS": bus}
    with subprocess.Popen([sys.executable, "-m", "edge", "pair"], env=env, stderr=subprocess.PIPE, text=True) as pair:
        told = pair.stderr.readline()
        pair.terminate()
    assert told == f"{ADDRESS} is paired.\n"
    assert (tmp_path / "asked").read_text().endswith(f"bind /dev/rfcomm0 {ADDRESS} 1\n")
    assert not (tmp_path / "data").exists()


def test_the_port_moves_to_the_adapters_own_channel_once_it_tells(tmp_path, monkeypatch):
    from edge.sensors.bluetooth import Binding

    def tool(name, script):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >>"{tmp_path}/asked"\n{script}\n')
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    tool("rfcomm", "")
    tool("sdptool", "echo 'Failed to connect to SDP server: Host is down'; exit 255")
    (binding := Binding(ADDRESS)).renew()
    binding.renew()
    tool("sdptool", """printf 'Protocol Descriptor List:\\n  "RFCOMM" (0x0003)\\n    Channel: 2\\n'""")
    binding.renew()
    binding.renew()
    asked = (tmp_path / "asked").read_text().splitlines()
    assert [line.split()[-1] for line in asked if "bind" in line] == ["1", "2"]
    assert asked.count(f"sdptool search --bdaddr {ADDRESS} SP") == 3


def test_pair_does_nothing_without_an_address(cli):
    assert "nothing to pair" in cli("pair").stdout


@pytest.mark.parametrize(("word", "code", "calls"), [("enrol", 0, 2), ("enrol", 3, 1), ("replay", 0, 1)])
def test_enrolling_by_hand_also_tells_the_updater_whom_to_trust(tmp_path, word, code, calls):
    scripts = {"id": "#!/bin/sh\necho tech", "sudo": f'#!/bin/sh\necho "$@"; exit {code}'}
    for name, text in (scripts | {"softpedal": (SYSTEMD / "command.sh").read_text(), "van 7.json": ""}).items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.defpath}"}
    done = subprocess.run(["softpedal", word, "van 7.json"], cwd=tmp_path, env=path, capture_output=True, text=True)
    endings = [f"bin/softpedal {word} van 7.json", "edge.software pin van 7.json"][:calls]
    assert done.returncode == code
    assert all(line.endswith(ending) for line, ending in zip(done.stdout.splitlines(), endings, strict=True))
