import pytest

from tests.support.references import LOGS, differences, replayed

MINUTE = "from  60 s:  99.9 mL, model  80.0 mL | gears NN112233"


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.stem)
def test_a_recorded_drive_gives_its_reference_output(log):
    changed = differences(log.with_suffix(".txt").read_text(), replayed([log]))
    assert not changed, "\n".join([*changed, "If this is meant, run `make references` and commit the result."])


@pytest.mark.parametrize(
    ("old", "new", "noticed"),
    [
        (" 99.9", "100.0", False),
        ("112233", "111233", False),
        ("80.0", "80.3", True),
        ("112233", "111223", True),
        ("model", "maf", True),
        (MINUTE, "", True),
        (MINUTE, f"{MINUTE}\ncue: shift_up at 70 s for 5 s", True),
    ],
)
def test_only_rounding_is_tolerated(old, new, noticed):
    assert bool(differences(MINUTE, MINUTE.replace(old, new))) == noticed
