"""The signals that training derives once, for both fitting and grading."""

import numpy as np

from edge.core.trip import Setup
from edge.core.vehicle import Vehicle
from edge.trips import pipeline
from tests.support.helpers import simulated, without
from trainer.training.history import derive_history, study_gears


def test_a_kept_drive_has_the_signals_that_the_pipeline_gives_with_the_learnt_gears():
    drives = [without(simulated("petrol", 0.4, seed, "ecu")[1]) for seed in (1, 2)]
    history = derive_history(Vehicle(), list(zip((0, 10**5), drives, strict=True)), kept={1})
    np.testing.assert_equal(history.gear_evidence, study_gears(drives))
    start = pipeline.start(Setup(Vehicle(), pipeline.sparse(history.gear_evidence), studied=True))
    np.testing.assert_equal(history.whole, {1: pipeline.signals_step(start, drives[1], Vehicle(), None)[1]})
    assert (history.whole[1]["gear"] > 0).any()
