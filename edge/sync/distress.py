"""Telling the trainer that the database cannot be used. A hello would not do: it stands for all that a unit holds."""

import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from edge.core.errors import SyncError
from edge.protocol.enrolment import Enrolment, shared_key
from edge.protocol.messages import Diagnosis, Distress, encode
from edge.sync.link import Link
from edge.sync.stick_files import DISTRESS, UnitFolder


def send_distress(data: Path, way: Link | Path, enrolment: Enrolment, diagnosis: Diagnosis) -> None:
    """`way` may be a stick. A failure is passed over, since the database's is the one to report."""
    with suppress(SyncError, OSError):
        distress = Distress(version("softpedal"), shutil.disk_usage(data).free, diagnosis)
        if isinstance(way, Path):
            UnitFolder(way, enrolment.unit, shared_key(enrolment.credential)).put(DISTRESS, encode(distress))
        else:
            way.report(distress)
