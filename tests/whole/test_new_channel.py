"""Adding a channel is one line in edge/core/channels.py. A copy of the source gets that line, and is put to work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.with_new_channel import RELEASED_ID, write_log

ROOT = Path(__file__).parents[2]
RPM_LINE = '    "rpm": Channel(0, 10_000, 2),\n'
NEW_LINE = '    "washer_l": Channel(0, 9, 1),\n'


def test_everything_follows_from_one_more_line(tmp_path):
    source = tmp_path / "source"
    for folder in ("edge", "trainer", "models", "tests/support"):
        shutil.copytree(ROOT / folder, source / folder)
    (source / "tests" / "__init__.py").touch()
    readings = source / "edge" / "core" / "channels.py"
    readings.write_text(readings.read_text().replace(RPM_LINE, RPM_LINE + NEW_LINE))
    subprocess.run(["tar", "-xf", ROOT / "tests" / "released" / "12e4f9e.tar.xz", "-C", tmp_path], check=True)
    script = [sys.executable, "-m", "tests.support.with_new_channel", tmp_path]
    done = subprocess.run(
        script, cwd=source, env=os.environ | {"PYTHONPATH": str(source)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_logs_id_is_what_the_first_release_gave(cli, tmp_path):
    cli("replay", write_log(tmp_path / "log.csv"))
    assert [trip["id"] for trip in cli.trips()] == [RELEASED_ID]
