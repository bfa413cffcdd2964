import pytest

from edge.inference.runtime import load_models
from tests.support.depot import Depot
from tests.support.helpers import Cli
from trainer.commands.main import main as trainer_main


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


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def trainer():
    return Cli(trainer_main)


@pytest.fixture
def depot(tmp_path):
    depot = Depot(tmp_path)
    yield depot.start()
    depot.stop()
