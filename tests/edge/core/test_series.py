from itertools import product

import numpy as np
import pytest

from edge.core import series

VALUES = (-np.inf, -1.5, 0.0, 2.0, np.inf, np.nan)


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (series.maximum, np.maximum),
        (series.minimum, np.minimum),
        (series.fmax, np.fmax),
        (series.fmin, np.fmin),
        (series.or_else, lambda one, other: np.where(np.isnan(one), other, one)),
        (lambda one, other: series.where(one > 0, other, 7), lambda one, other: np.where(one > 0, other, 7)),
        (lambda one, other: series.as_number(one > other), lambda one, other: 1.0 * (one > other)),
    ],
)
def test_a_scalar_and_an_array_both_get_numpys_answer(ours, numpys):
    ones, others = np.array(list(product(VALUES, VALUES))).T
    singly = [ours(one, other) for one, other in zip(ones, others.tolist(), strict=True)]
    assert {type(answer) for answer in singly} == {np.float64}
    np.testing.assert_array_equal(singly, numpys(ones, others))
    np.testing.assert_array_equal(ours(ones, others), numpys(ones, others))


def test_seconds_that_were_picked_go_back_to_their_places():
    mask = np.array([False, True, False, True, False])
    picked = series.pick(mask, np.arange(5.0))
    assert series.spread(mask, picked, 9).tolist() == [9, 1, 9, 3, 9]
    assert series.carried(mask, picked, 9).tolist() == [9, 1, 1, 3, 3]
