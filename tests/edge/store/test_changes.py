import os

from edge.core.files import remember
from edge.store.changes import SURE_EVERY, Changes


def looks(changes, count):
    return [changes.may_have_come() for _ in range(count)]


def test_a_file_that_is_written_or_removed_is_noticed_at_once_and_looked_at_twice(tmp_path):
    changes = Changes(tmp_path, tmp_path / "not yet there")
    for change in (lambda: remember(tmp_path / "note.json", 1), (tmp_path / "note.json").unlink):
        os.utime(tmp_path, (0, 0))
        assert looks(changes, 3) == [True, True, False]
        change()
        assert looks(changes, 3) == [True, True, False]


def test_a_change_that_leaves_the_folder_alone_is_found_in_the_end(tmp_path):
    changes = Changes(tmp_path)
    looks(changes, 2)
    assert sum(looks(changes, SURE_EVERY)) == 1
