import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest
from wheel.wheelfile import WheelFile

from edge.core.errors import LogError
from edge.store.enrolment_file import load_config, read_enrolment
from trainer.card import partition, wheels
from trainer.card.own_wheel import pack_own_wheel
from trainer.card.roster import read_roster

ROOT = Path(__file__).parents[3]
# .ci/run unpacks it there.
CLOUD_INIT = ROOT / ".venv/cloud-init/usr/lib/python3/dist-packages"
ADDRESS = "00:1D:A5:68:98:8B"
VAN = ("--vehicle", "Van 7", "--adapter", ADDRESS)


def flash(boot):
    shutil.rmtree(boot, ignore_errors=True)
    boot.mkdir()
    for name in ("cmdline.txt", "config.txt", "kernel8.img", "meta-data", "user-data"):
        (boot / name).write_text("stock")
    return boot


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def boot(tmp_path):
    return flash(tmp_path / "bootfs")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "wheels").mkdir()
    for name in ("softpedal-1-py3-none-any.whl", "pip-1-py3-none-any.whl"):
        (tmp_path / "wheels" / name).write_text(name)
    return tmp_path / "wheels"


@pytest.fixture
def card(trainer, boot, folder):
    return lambda *options, code=0: trainer("card", boot, "--url", "127.0.0.1", "--wheels", folder, *options, code=code)


def test_a_card_enrols_a_unit_with_its_sensors(card, boot, cli, tmp_path):
    password = card(*VAN).stdout.split()[-1]
    assert (boot / partition.KIT / "password").read_text() == password not in (boot / "user-data").read_text()
    assert (boot / "user-data.replaced").read_text() == "stock"
    cli("enrol", boot / partition.ENROLMENT)
    sensors = load_config(tmp_path / "empty.toml", tmp_path / "data").sensors
    assert (sensors.obd, sensors.bluetooth, sensors.gps) == ("/dev/rfcomm0", ADDRESS, "127.0.0.1:2947")


@pytest.mark.skipif(not CLOUD_INIT.exists() and "CI" not in os.environ, reason="cloud-init is not unpacked")
@pytest.mark.parametrize("name", ["no", 'Müller\'s: #1 $(reboot) "x"', "Фургон", "v" * 70])
def test_user_data_meets_cloud_inits_schema(card, boot, name):
    card("--vehicle", name, "--adapter", "off")
    command = ["/usr/bin/python3", "-m", "cloudinit.config.schema", "--config-file", boot / "user-data"]
    done = subprocess.run(command, env={"PYTHONPATH": str(CLOUD_INIT)}, capture_output=True, text=True)
    assert done.returncode == 0 and "Valid" in done.stdout, done.stderr
    assert read_enrolment(boot / partition.ENROLMENT).vehicle == name
    hostname = json.loads((boot / "user-data").read_text().split("\n", 2)[2])["hostname"]
    assert len(hostname) <= 63 and hostname.replace("-", "").isalnum() and hostname.isascii()


def test_wifi_names_and_passwords_stay_text(card, boot):
    card(*VAN, "--country", "uk", "--wifi", "1;é\n[x]", r" a\n#$(b) ", "--wifi", "Yard", "")
    texts = sorted((file.read_text() for file in (boot / partition.KIT).glob("wifi/*.nmconnection")), key=len)
    assert "ssid=89;97;114;100;\n" in texts[0] and "security" not in texts[0]
    assert "ssid=49;59;195;169;10;91;120;93;\n" in texts[1] and r"psk=\sa\\n#$(b)\s" + "\n" in texts[1]
    assert (boot / partition.KIT / "wifi/country").read_text() == "GB"


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


TABLE = "Fleet list\r\nVehicle ID;Fuel;Displacement (l);PIN;Adapter\r\nMüller 1;Diesel;1,6;0;001da568988b\r\n;;;;\r\n7"
CELLS = [["Vehicle", "Fuel", "displacement_l", "PIN", "MAC"], ["Müller 1", "Diesel", 1.6, 0, ADDRESS], [7]]


@pytest.mark.parametrize(
    "saved",
    [*(TABLE.encode(encoding) for encoding in ("utf-8-sig", "utf-16")), workbook(*CELLS)],
    ids=["utf-8", "utf-16", "workbook"],
)
def test_a_list_gives_each_vehicle_one_card(card, boot, tmp_path, saved):
    (tmp_path / "list").write_bytes(saved)
    options = ("--vehicles", tmp_path / "list", "--adapter", "/dev/ttyUSB0")
    assert "1 to go" in card(*options).stderr
    first = read_enrolment(boot / partition.ENROLMENT)
    assert (first.vehicle, first.settings["vehicle"]) == ("Müller 1", {"fuel": "diesel", "displacement_l": 1.6})
    assert (first.settings["sensors"]["bluetooth"], first.settings["sensors"]["bluetooth_pin"]) == (ADDRESS, "0000")
    assert "another vehicle's card" in card(*options, code=1).stderr
    flash(boot)
    assert "Every vehicle" in card(*options).stderr
    second = read_enrolment(boot / partition.ENROLMENT)
    assert (second.vehicle, second.settings["sensors"]["obd"]) == ("7", "/dev/ttyUSB0")
    assert second.credential != first.credential
    assert "Müller 1" in card(*options, "--vehicle", "MÜLLER 1").stdout


def test_a_card_that_was_not_swapped_is_asked_for_again(card, boot, tmp_path, monkeypatch):
    (tmp_path / "list").write_text("Van 1\nVan 2\n")
    technician = [lambda: flash(boot), lambda: shutil.rmtree(boot), lambda: None]
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True)
    monkeypatch.setattr("click.confirm", lambda *_, **__: technician.pop()())
    assert "Every vehicle" in card("--vehicles", tmp_path / "list", "--adapter", ADDRESS).stderr
    assert not technician and read_enrolment(boot / partition.ENROLMENT).vehicle == "Van 2"


def test_a_list_as_excel_on_windows_saves_it_keeps_its_letters(card, tmp_path):
    options = ("--vehicles", tmp_path / "list", "--adapter", "off")
    (tmp_path / "list").write_bytes("Vehicle;Fahrer\nVélo 1;Müller".encode("cp1252"))
    assert "for Vélo 1." in card(*options).stdout


@pytest.mark.parametrize("text", ["Van 1\n\nVan 2\n", "\ufeff Van 1 \r\nVan 2", "vehicle\nVan 1\nVan 2"])
def test_a_bare_list_of_names_will_do(card, tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    result = card("--vehicles", tmp_path / "list", "--adapter", "off")
    assert "for Van 1." in result.stdout and "for Van 2," in result.stderr


@pytest.mark.parametrize(
    ("options", "listed", "advice"),
    [
        (("--vehicle", "Van 7"), None, "--adapter"),
        (("--vehicle", " ", "--adapter", "off"), None, "no vehicle's ID"),
        (("--vehicle", "Van 7", "--adapter", "COM3"), None, "no adapter"),
        ((*VAN, "--wifi", "Depot", "long enough"), None, "--country"),
        ((*VAN, "--wifi", "Depot", "short", "--country", "DE"), None, "8 to 63"),
        ((*VAN, "--receiver", "/dev/a b"), None, "--receiver"),
        ((*VAN, "--url", "http://x"), None, "no address"),
        ((), "vehicle,adapter\nA,off\na,off\n", "twice"),
        ((), "vehicle,adapter,fuel\nA,off,diesel\nB,off,coal\n", "B: fuel"),
        ((), "vehicle,adapter,mass_kg\nA,off,heavy\n", "mass_kg"),
        ((), "A,off\nB,off\n", "header"),
        ((), "", "no vehicle"),
    ],
)
def test_bad_input_leaves_card_and_trainer_alone(card, boot, tmp_path, options, listed, advice):
    before = contents(boot)
    if listed is not None:
        (tmp_path / "list").write_text(listed)
        options = ("--vehicles", tmp_path / "list")
    assert advice in card(*options, code=1).stderr
    assert contents(boot) == before and not (tmp_path / "home").exists()


def test_a_full_a_32_bit_or_no_card_is_refused(card, boot, monkeypatch):
    before = contents(boot)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    assert "more free space" in card(*VAN, code=1).stderr and contents(boot) == before
    (boot / "kernel7l.img").touch()
    assert "64-bit" in card(*VAN, code=1).stderr
    (boot / "cmdline.txt").unlink()
    assert "bootfs" in card(*VAN, code=1).stderr


def test_bookworm_is_told_to_run_the_installer(card, boot):
    (boot / "meta-data").unlink()
    assert partition.ON_THE_PI in card(*VAN).stderr


def test_new_software_replaces_the_wheels_and_keeps_the_rest(card, trainer, boot, folder):
    card(*VAN)
    before = contents(boot)
    (folder / "softpedal-1-py3-none-any.whl").rename(folder / "softpedal-2-py3-none-any.whl")
    trainer("card", boot, "--software-only", "--wheels", folder)
    changed = {file.name for file, _ in before.items() ^ contents(boot).items()}
    assert changed == {"softpedal-1-py3-none-any.whl", "softpedal-2-py3-none-any.whl"}
    own = boot / partition.KIT / "wheels"
    assert "elsewhere" in trainer("card", boot, "--software-only", "--wheels", own, code=1).stderr


def test_the_packed_wheel_has_what_the_built_one_has(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as built:
        names = set(built.namelist())
    with zipfile.ZipFile(pack_own_wheel(tmp_path)) as packed:
        assert set(packed.namelist()) == names >= {"trainer/card/systemd/install.sh", "edge/factory/manifest.json"}


def test_the_packed_wheel_is_sound_and_the_same_whenever_it_is_packed(tmp_path, monkeypatch):
    first = pack_own_wheel(tmp_path).read_bytes()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    path = pack_own_wheel(tmp_path)
    assert path.read_bytes() == first
    # Reading checks each member against the RECORD.
    with WheelFile(path) as packed:
        assert packed.testzip() is None


def test_requirements_are_judged_for_the_pi_and_not_for_this_computer(tmp_path):
    own = pack_own_wheel(tmp_path)
    linux, windows = ({r.name for r in wheels.requirements(own, (), {"sys_platform": p})} for p in ("linux", "win32"))
    assert (linux - windows, windows - linux) == ({"jeepney"}, {"tzdata"})


MACHINES = {
    "pi": (wheels.PI, ()),
    "pi-trainer": (wheels.PI, ("trainer",)),
    "windows": (wheels.Machine(["win_amd64"], "win32", "Windows", "AMD64"), ("trainer",)),
    "macos": (wheels.Machine(["macosx_14_0_arm64"], "darwin", "Darwin", "arm64"), ("trainer",)),
}


@pytest.mark.downloads
@pytest.mark.parametrize("python", wheels.PYTHONS)
@pytest.mark.parametrize("name", MACHINES)
def test_the_wheels_exist(tmp_path, name, python):
    wheels.gather(tmp_path, *MACHINES[name], [python])
    found = [wheel.name.partition("-")[0] for wheel in tmp_path.glob("*.whl")]
    assert "onnxruntime" in found and ("lightgbm" in found) == (name != "pi")
    assert len(found) == len(set(found))


def test_a_listed_vehicle_with_a_cell_too_many_is_named_and_not_dropped(tmp_path):
    rows = [f"van {number},/dev/ttyUSB0,1.6" for number in range(9)]
    (tmp_path / "list.csv").write_text("\n".join(["vehicle,adapter,displacement_l", *rows, "bus,/dev/ttyUSB0,2,5"]))
    with pytest.raises(LogError, match="'bus' has more cells"):
        read_roster(tmp_path / "list.csv")
