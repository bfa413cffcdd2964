import json

import pytest
from click.testing import CliRunner

from edge.cli import main
from edge.inference.runtime import load_models
from trainer.cli import main as trainer_main


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test reads or writes the settings and trips of whoever runs it."""
    (tmp_path / "empty.toml").touch()
    monkeypatch.setenv("SOFTPEDAL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("SOFTPEDAL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SOFTPEDAL_CONFIG", str(tmp_path / "empty.toml"))


@pytest.fixture(scope="session")
def models():
    return load_models()


class Cli:
    def __init__(self, command=main):
        self.command = command

    def __call__(self, *arguments, code=0):
        result = CliRunner().invoke(self.command, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def trips(self, *arguments):
        return json.loads(self("trips", "--json", *arguments).stdout)


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def trainer():
    return Cli(trainer_main)
