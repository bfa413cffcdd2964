"""What a card sets up beside the software, and what a unit's screen says of sticks and enrolments."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from edge.store import notices
from edge.store.enrolment_file import read_enrolment
from edge.sync import stick_notice
from tests.support.direct_depot import DirectDepot
from trainer.card import partition

SYSTEMD = Path(__file__).parents[2] / "systemd"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the Pi's side runs on Linux")
CMDLINE = b"console=serial0,115200 console=tty1 root=PARTUUID=4d8fd085-02 rootwait resize\n"
CONFIG = b"# caf\xe9\r\nenable_uart=0\r\n[cm5]\r\ndtoverlay=dwc2,dr_mode=host"


@pytest.fixture
def boot(tmp_path):
    (boot := tmp_path / "root/boot/firmware").mkdir(parents=True)
    for name, content in {"cmdline.txt": CMDLINE, "config.txt": CONFIG, "meta-data": b""}.items():
        (boot / name).write_bytes(content)
    return boot


@pytest.fixture
def card(trainer, boot, tmp_path):
    (wheels := tmp_path / "wheels").mkdir()
    for name in ("softpedal-1-py3-none-any.whl", "pip-1-py3-none-any.whl"):
        (wheels / name).write_text("no wheel")
    given = ("card", boot, "--url", "127.0.0.1", "--wheels", wheels, "--vehicle", "Van 7", "--adapter", "off")
    return lambda *options, code=0: trainer(*given, *options, code=code)


def test_a_country_and_a_zone_reach_the_card(card, boot, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    card("--country", "de")
    kit = boot / partition.KIT
    assert [(kit / name).read_text() for name in ("wifi/country", "timezone")] == ["DE", "Asia/Tokyo"]
    assert ((boot / "cmdline.txt").read_bytes(), (boot / "config.txt").read_bytes()) == (CMDLINE, CONFIG)
    (Path(os.environ["SOFTPEDAL_HOME"]) / "config.toml").write_text('[fleet]\ntimezone = "America/Detroit"')
    card()
    assert (kit / "timezone").read_text() == "America/Detroit"
    assert "--country" in card("--country", "EN", code=1).stderr
    assert "Europe/Berlin" in card("--timezone", "../etc", code=1).stderr


@pytest.mark.parametrize("option", ["--receiver", "--adapter"])
def test_the_uart_is_freed_once_and_nothing_else_is_lost(card, boot, option):
    card(option, "/dev/ttyAMA0")
    card(option, "/dev/serial0")
    config = (boot / "config.txt").read_bytes()
    assert config.startswith(CONFIG + b"\n") and config.count(b"[all]\nenable_uart=1\n") == 1
    assert (boot / "cmdline.txt").read_bytes() == CMDLINE.removeprefix(b"console=serial0,115200 ")
    if option == "--adapter":
        assert read_enrolment(boot / partition.ENROLMENT).settings["sensors"]["obd"] == "/dev/serial0"
        assert "both on" in card(option, "/dev/ttyS0", "--receiver", "/dev/serial0", code=1).stderr


@on_linux
def test_a_failed_installation_says_why_on_the_screen_and_on_the_card(card, boot):
    card()
    root = boot.parents[1]
    (root / "dev").mkdir()
    (root / "dev/tty8").touch()
    (root / "etc").mkdir()
    (root / "etc/passwd").touch()
    next(boot.rglob("pip-*.whl")).unlink()
    command = ["bash", boot / partition.KIT / "install.sh", "--root", root, "--python", sys.executable]
    assert subprocess.run(command, capture_output=True).returncode == 1
    for told in (root / "dev/tty8", boot / "softpedal-install-failed.txt"):
        assert "must hold one wheel" in told.read_text() and "log in as tech" in told.read_text()
    assert (root / "etc/systemd/system/userconfig.service").resolve() == Path("/dev/null")


@on_linux
@pytest.mark.parametrize(("plugged", "asked"), [("ttyACM0", "--no-block restart gpsd.service\n"), ("ttyUSB0", "")])
def test_only_the_receivers_port_restarts_gpsd(tmp_path, plugged, asked):
    (tmp_path / "systemctl").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "systemctl").chmod(0o755)
    (tmp_path / "by-id").symlink_to("ttyACM0")
    (tmp_path / "env").write_text(f'DEVICES="{tmp_path}/by-id"\nGPSD_OPTIONS=-n -b\n')
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "DEVNAME": str(tmp_path / plugged)}
    assert subprocess.check_output(["sh", SYSTEMD / "on-serial-port.sh", tmp_path / "env"], env=env, text=True) == asked


def told(data):
    return [f"{notice.title} {notice.text}" for notice in notices.due(data).values()]


@on_linux
def test_a_stick_is_safe_to_pull_out_only_once_it_is_unmounted(tmp_path, monkeypatch):
    depot = DirectDepot(tmp_path / "depot", monkeypatch)
    van, stick, devices = depot.unit(), tmp_path / "sda1", tmp_path / "block"
    (devices / "sda1").mkdir(parents=True)
    stick.mkdir()
    monkeypatch.setenv("SOFTPEDAL_UNATTENDED", "1")
    stick_notice.released(van.data, stick, True, devices)
    assert "not prepared" in told(van.data)[0]
    depot.run("usb", stick)
    for cleanly, words in ((False, "FAILED The stick could not be closed"), (True, "DONE You can pull the stick out")):
        van("sync", "--usb", stick)
        assert told(van.data) == ["WAIT Syncing with the stick. Leave it in."]
        stick_notice.released(van.data, stick, cleanly, devices)
        assert told(van.data)[0].startswith(words)
    (devices / "sda1").rmdir()
    assert told(van.data) == []
    (van.data / "enrolment.json").unlink()
    van("sync", "--usb", stick, code=1)
    van("stick-released", stick, "success")
    assert told(van.data)[0].startswith("FAILED") and "no trainer" in told(van.data)[0]


def test_the_enrol_service_gives_advice_that_a_tech_can_follow(card, boot, cli, tmp_path, monkeypatch):
    card()
    monkeypatch.setenv("SOFTPEDAL_UNATTENDED", "1")
    file = boot / partition.ENROLMENT
    assert "Delete" not in cli("enrol", file).stdout
    file.write_text("{")
    assert str(file) not in cli("enrol", file, code=1).stderr
    assert sys.platform != "linux" or told(tmp_path / "data")[0].startswith("REFUSED Write the card again")
