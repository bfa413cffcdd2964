import pytest

from edge.cab.notice_board import READ_S
from edge.store import notices
from edge.trips.views import Note
from tests.support.cab import DRIVING, KEY_OFF, Unit
from tests.support.helpers import readings

SHARING = Note("PRIVACY", "This unit now shares whole routes.")


def stand(seconds):
    return readings(seconds, obd_speed_kmh=0, rpm=800, maf_gs=3)


def shown(unit):
    return [frame.view for frame in unit.frames if isinstance(frame.view, Note)]


@pytest.mark.parametrize("silent", [False, True])
def test_a_notice_shows_only_while_standing_and_ends(tmp_path, models, silent):
    unit = Unit(tmp_path, models, silent=silent)
    unit.feed(DRIVING)
    notices.post(tmp_path, "stick", "DONE", "Pull it out.")
    unit.feed(DRIVING)
    assert not shown(unit)
    assert unit.feed(stand(8)).view == Note("DONE", "Pull it out.")
    notices.post(tmp_path, "stick", "DONE", "Pull it out.", for_s=-1)
    assert not isinstance(unit.feed(stand(2)).view, Note)


def test_a_notice_is_read_only_after_an_unbroken_time_on_a_real_screen_in_a_trip(tmp_path, models):
    notices.post_until_read(tmp_path, "privacy", "7", *SHARING)
    unit = Unit(tmp_path, models)
    unit.feed(KEY_OFF)
    assert not shown(unit)
    assert unit.feed(stand(2 * READ_S)).view == SHARING
    unit.recorder.notices.is_visible = lambda: True
    unit.feed(stand(READ_S - 3), readings(3, obd_speed_kmh=9, rpm=1200, maf_gs=5), stand(READ_S - 3))
    assert not notices.was_read(tmp_path, "privacy", "7")
    assert not isinstance(unit.feed(stand(9)).view, Note)
    assert notices.was_read(tmp_path, "privacy", "7")
    notices.post_until_read(tmp_path, "privacy", "8", *SHARING)
    assert unit.feed(stand(2)).view == SHARING
    assert not notices.was_read(tmp_path, "privacy", "8")
