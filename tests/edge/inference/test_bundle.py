import json
import os
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from edge.core.errors import BundleError
from edge.inference.runtime import FACTORY_DIR, load_models
from tests.support.helpers import START, derived, simulated, write_plain
from trainer.commands.main import main as trainer


def test_telemetry_is_off():
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format=4), "format 4, which is newer"),
        (lambda m: m.update(format=1), "format 1, which is older"),
        (lambda m: m.update(data_files=[{"file": "../roads.bin", "size": 1, "sha256": "0"}]), "broken"),
        (lambda m: m.update(data_files=[{"file": "manifest.json", "size": 1, "sha256": "0"}]), "does not match"),
        (lambda m: m.pop("sequence"), "broken"),
        (lambda m: m["models"].pop("fuel_demand"), "no fuel_demand model"),
        (lambda m: m["models"]["fuel_demand"].update(sha256="0"), "does not match its hash"),
        (lambda m: m["models"]["fuel_demand"].update(file="../fuel.onnx"), "broken"),
        (lambda m: m["models"]["fuel_demand"].update(file="absent.onnx"), "Cannot read"),
        (lambda m: m["models"]["fuel_demand"]["self_test"]["outputs"].reverse(), "self-test"),
        (lambda m: m["models"]["fuel_demand"]["self_test"].update(inputs=[[1.0]]), "does not run"),
        (lambda m: m["models"]["anomaly"]["parameters"].clear(), "states no"),
    ],
)
def test_a_bad_bundle_is_refused_with_its_cause(tmp_path, change, cause):
    folder = shutil.copytree(FACTORY_DIR, tmp_path / "bundle")
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match=cause):
        load_models(folder)


def test_one_command_builds_a_bundle_that_the_cab_runs(tmp_path):
    names = ("obd_speed_kmh", "rpm", "maf_gs", "throttle_pct", "ecu_fuel_lph", "heading_deg")
    for folder, car in {"plain/a": "petrol", "plain/b": "petrol-automatic", "plain/leon": "diesel"}.items():
        (tmp_path / folder).mkdir(parents=True)
        for seed in (1, 2):
            source = simulated(car, 0.3 * seed, seed, "ecu")[1]
            write_plain(tmp_path / folder / f"{seed}.csv", source, START + seed * 9000, names)
    result = CliRunner().invoke(trainer, ["factory", str(tmp_path), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    models = load_models(tmp_path / "out")
    truth, unseen = simulated(seed=5, fuel_signal="none")
    assert np.sum(derived(unseen, models)["fuel_lph"]) / 3600 == pytest.approx(truth["burnt_l"].sum(), rel=0.15)
    scores = models.demand.entry.scores
    assert scores["mae_lph"] < scores["baseline_mae_lph"]
    assert "| leon | 0.4 | each trip |" in (tmp_path / "out" / "README.md").read_text()
