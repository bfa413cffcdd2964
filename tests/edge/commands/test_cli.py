import json
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import click
import pytest

from edge.commands.main import main
from edge.core.settings import Config
from edge.simulator.adapter import FakeElm
from edge.simulator.ports import AdapterPort
from edge.store.enrolment_file import load_config
from edge.trips.export import CSV_COLUMNS
from trainer.commands.main import main as trainer

ROOT = Path(__file__).parents[3]
DOCS = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))


def commands(group, name):
    for key, command in group.commands.items():
        yield from (
            commands(command, f"{name} {key}") if isinstance(command, click.Group) else [(f"{name} {key}", command)]
        )


@pytest.mark.parametrize(("name", "command"), [*commands(main, "softpedal"), *commands(trainer, "softpedal-trainer")])
def test_every_command_and_option_is_documented(name, command):
    assert f"Example: {name}" in command.help
    assert name in DOCS
    assert [
        flag for parameter in command.params for flag in parameter.opts if flag[0] == "-" and flag not in DOCS
    ] == []


def test_every_exported_column_is_documented():
    assert [column for column in CSV_COLUMNS if f"`{column}`" not in DOCS] == []


def test_the_demo_ends_with_a_summary_and_stores_nothing(cli, tmp_path):
    result = cli("demo")
    assert result.stdout.startswith("Simulated trip summary:") and "L/100 km" in result.stdout
    assert "SHIFT UP" in result.stderr
    assert not (tmp_path / "data").exists()


def test_the_factory_bundle_is_sequence_zero(cli):
    assert json.loads(cli("models", "--json").stdout)["sequence"] == 0
    assert "sequence 0" in cli("models").stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((), "No sensor is named"),
        (("--obd", "off", "--gps", "OFF"), "No sensor is named"),
        (("--gps", "2947"), "HOST:PORT"),
        (("--obd", "127.0.0.1:35000"), "socket://HOST:PORT"),
        (("--obd", "socket://127.0.0.1"), "socket://HOST:PORT"),
        (("--obd", "hwgrep://USB"), "serial port"),
    ],
)
def test_run_opens_nothing_that_was_not_plainly_named(cli, arguments, advice):
    assert advice in cli("run", *arguments, code=1).stderr


def test_doctor_tells_the_parts_apart(cli):
    with AdapterPort(FakeElm(ignition=False).answer) as adapter, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gps = f"127.0.0.1:{closed.getsockname()[1]}"
        report = json.loads(cli("doctor", "--json", "--obd", adapter.name, "--gps", gps, code=1).stdout)
    assert {check["name"]: check["status"] for check in report["checks"]} == {
        "adapter": "ok",
        "ecu": "fail",
        "gps": "fail",
        "storage": "ok",
        "models": "ok",
        "trainer": "skipped",
    }
    assert all(check["advice"] for check in report["checks"] if check["status"] == "fail")


def test_the_example_settings_are_the_defaults_and_valid_when_switched_on(tmp_path):
    example = ROOT / "config" / "config.example.toml"
    assert load_config(example) == Config()
    (tmp_path / "all.toml").write_text(example.read_text().split("\n", 1)[1].replace("\n# ", "\n"))
    assert load_config(tmp_path / "all.toml").vehicle.mass_kg == 1450


def test_settings_are_read_as_people_type_them(tmp_path):
    typed = '\ufeff[Vehicle]\r\nFuel = " Gasoline"\r\nmass_kg = "1500"\r\n[display]\r\nunits = "US mpg"\r\n'
    (tmp_path / "typed.toml").write_bytes(typed.encode())
    config = load_config(tmp_path / "typed.toml")
    assert (config.vehicle.fuel, config.vehicle.mass_kg, config.display.units) == ("petrol", 1500, "mpg-us")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[vehicle]\nfuel = "coal"', "one of petrol, e10, e85, diesel, other"),
        ("[vehicle]\ndisplacement_l = 1598", "vehicle.displacement_l"),
        ("[vehicle]\nmass = 1500", "no setting `mass` in `vehicle`"),
        ('[display]\nunits = "mpg"', "mpg-us, mpg-uk"),
        ('[logs]\ntimezone = "Mars"', "Unknown time zone"),
        ("[vehicle]\nfuel = diesel", "line 2"),
    ],
)
def test_a_bad_setting_is_named(cli, tmp_path, content, cause):
    (tmp_path / "bad.toml").write_text(content)
    assert cause in cli("trips", "--config", tmp_path / "bad.toml", code=1).stderr


def test_the_wheel_carries_the_models_and_runs_without_the_trainers_libraries(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    code = """
import sys
sys.modules.update(dict.fromkeys(["trainer", "sklearn", "scipy", "skl2onnx", "onnx", "pandas"]))
from edge.commands.main import main
main(["models"], standalone_mode=False)
main(["demo", "--fast"])
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "site", text=True)
    assert str(Path("site", "edge", "factory")) in output and "Simulated trip summary" in output
