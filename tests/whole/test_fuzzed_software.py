"""A damaged version of the software is refused in Softpedal's own words, or can be given out and gone back to."""

import shutil
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import SoftpedalError
from edge.protocol.messages import SoftwareReport
from edge.protocol.software import parse_software, why_not
from tests.support.fuzzing import RANDOMS, damaged_json, overwritten, pick, seeded, spliced
from tests.support.helpers import Cli
from tests.support.wheels import write_wheels
from trainer.archive import software
from trainer.archive.catalogue import Catalogue
from trainer.commands.main import main
from trainer.services import software_versions

ODD_IN_MANIFEST = ("x", "1!2", "0.0.1", "softpedal-.whl", "../softpedal-9.0-py3-none-any.whl", 2, 2**31, "0" * 64)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A home with keys, wheels, and a version of them."""
    folder = tmp_path_factory.mktemp("software")
    Cli(main)("enrol", "van", "--url", "https://127.0.0.1:1", "--out", folder / "join.json", "--home", folder / "home")
    software_versions.make(folder / "version", None, wheels=write_wheels(folder / "wheels"))
    return folder


def copy_of(sound):
    shutil.rmtree(copy := sound.with_name("copy"), ignore_errors=True)
    return shutil.copytree(sound, copy)


@seeded(60)
@given(RANDOMS)
def test_a_changed_manifest_is_refused_or_its_version_can_be_gone_back_to(sound, random):
    manifest = (folder := copy_of(sound)) / "version" / "manifest.json"
    manifest.write_bytes(damaged_json(manifest.read_bytes(), random, ODD_IN_MANIFEST))
    with Catalogue(folder / "home") as catalogue:
        try:
            software_versions.sign(manifest.parent, catalogue)
            added = software_versions.add(catalogue, manifest.parent).manifest
        except SoftpedalError:
            assert not software.list_versions(catalogue)
            return
        assert added == parse_software(manifest.read_bytes())
        assert len({wheel.name for wheel in added.wheels}) == len(added.wheels)
        why_not(added, SoftwareReport(python="3.11", machine="aarch64"), "0.2.0")
        with suppress(SoftpedalError):
            assert software_versions.make(folder / "back", catalogue, earlier=added.number).build == added.build


@seeded(60)
@given(RANDOMS, st.booleans())
def test_a_version_of_a_changed_wheel_is_made_whole_or_not_at_all(sound, random, in_its_metadata):
    wheel = pick(random, sorted(((folder := copy_of(sound)) / "wheels").iterdir()))
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, spliced(content, random) if in_its_metadata else content)
    if not in_its_metadata:
        wheel.write_bytes(overwritten(wheel.read_bytes(), random))
    try:
        made = software_versions.make(folder / "made", None, wheels=wheel.parent)
    except SoftpedalError:
        assert not (folder / "made").exists()
        return
    assert made == parse_software((folder / "made" / "manifest.json").read_bytes())
    for one in made.wheels:
        with zipfile.ZipFile(folder / "made" / "wheels" / one.name) as archive:
            assert archive.testzip() is None
