"""Building a release beside the one in use, and switching to it, for the installer and the updater alike.

The installer runs this file straight from the wheel, so it imports only the standard library.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

CAB = "softpedal"
# Links to the release that runs, and to the one whose updater judges it. They differ only during a probation.
CURRENT, TRUSTED = "current", "trusted"
UPDATER = "update-softpedal"
UNITS = "etc/systemd/system"
BUILD_S = 3600
# Compiling takes most of a build's time, and these folders hold half of the code. They still run, uncompiled.
UNUSED = "/site-packages/(trainer|google|onnxruntime/(transformers|quantization|tools)|.*/(tests|testsuite|lexers))/"
Command = Sequence[str | Path]


class ReleaseError(Exception):
    """Its text says why, as a clause."""


class SystemFile(NamedTuple):
    content: bytes | str
    """A text is the target of a link."""
    mode: int = 0o644


class Releases:
    """The folder /opt/softpedal. Each step may be cut anywhere, and is safe to repeat."""

    def __init__(self, root: Path, user: str = CAB) -> None:
        self.root, self.opt, self.user = root, root / "opt/softpedal", user
        self.folder = self.opt / "releases"

    def linked(self, link: str) -> str | None:
        return (self.opt / link).readlink().name if (self.opt / link).is_symlink() else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits until neither the installer nor the updater is in the middle of a step."""
        import fcntl

        folder = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    def name_for(self, hashes: Iterable[str]) -> str:
        """The name of the release that is made of the wheels with these hashes."""
        return hashlib.sha256(f"{sys.version_info[:2]} {self.user} {sorted(hashes)}".encode()).hexdigest()[:12]

    def build(self, wheels: Path) -> str:
        """Installs and tries the wheels, and gives the release's name. It touches no other release."""
        release = self.folder / self.name_for(hashes_in(wheels).values())
        if (release / "complete").exists():
            return release.name
        shutil.rmtree(release, ignore_errors=True)
        try:
            self._install(wheels, release)
            with tempfile.TemporaryDirectory() as scratch:
                if self.root == Path("/"):
                    shutil.chown(scratch, self.user)
                models: Command = [release / "bin/softpedal", "models", "--config", os.devnull, "--data", scratch]
                self.run_as_user("it fails its self-test", models)
            self.system_files(release.name)
        except BaseException:
            shutil.rmtree(release, ignore_errors=True)
            raise
        self._flush()
        (release / "complete").touch()
        self._flush()
        return release.name

    def run_as_user(self, failure: str, command: Command, limit_s: float = 900) -> str:
        """Runs a command as the service's user. A scratch root has no such user."""
        if self.root == Path("/"):
            as_user = [f"--reuid={self.user}", f"--regid={self.user}", "--init-groups", "--no-new-privs"]
            command = ["setpriv", *as_user, "--reset-env", "--", *command]
        return run(failure, command, limit_s)

    def switch(self, name: str, trusted: str) -> None:
        """One rename changes the code. The system files follow, so after a cut this has to be called again."""
        for link, target in ((TRUSTED, trusted), (CURRENT, name)):
            put(self.opt / link, SystemFile(f"releases/{target}"))
        # The judge's own services are never those of the release that it judges.
        wanted = {path: file for path, file in self.system_files(name).items() if UPDATER not in path}
        wanted |= {path: file for path, file in self.system_files(trusted).items() if UPDATER in path}
        for path, file in wanted.items():
            put(self.root / path, file)
        for other in self.folder.glob("*/complete"):
            for path in self.system_files(other.parent.name).keys() - wanted.keys():
                (self.root / path).unlink(missing_ok=True)
        self._flush()

    def clear(self, *kept: str | None) -> None:
        """Deletes all releases but these and the linked ones."""
        for release in self.folder.iterdir():
            if release.name not in (*kept, self.linked(CURRENT), self.linked(TRUSTED)):
                (release / "complete").unlink(missing_ok=True)
                self._flush()
                shutil.rmtree(release)

    def system_files(self, name: str) -> dict[str, SystemFile]:
        """What a cab's release puts outside its own folder, by path. Version 0.1.0 listed none."""
        kit, files = self._kit(self.folder / name), dict[str, SystemFile]()
        if self.user != CAB or not (kit / "files.txt").exists():
            return files
        for unit in sorted(kit.iterdir()):
            if unit.suffix in (".service", ".timer", ".path") and "trainer" not in unit.name:
                files[f"{UNITS}/{unit.name}"] = SystemFile(unit.read_bytes())
                for target in " ".join(re.findall(r"^WantedBy=(.*)", unit.read_text(), re.MULTILINE)).split():
                    files[f"{UNITS}/{target}.wants/{unit.name}"] = SystemFile(f"/{UNITS}/{unit.name}")
        try:
            for line in re.findall(r"^[^#\s].*", (kit / "files.txt").read_text(), re.MULTILINE):
                source, mode, path = line.split()
                files[path.lstrip("/")] = SystemFile((kit / source).read_bytes(), int(mode, 8))
        except (OSError, ValueError) as error:
            raise ReleaseError(f"its list of system files is wrong ({error})") from error
        # Going back deletes these, so none may be the system's own.
        if strange := [path for path in files if CAB not in path]:
            raise ReleaseError(f"it would replace /{strange[0]}")
        return files

    def _install(self, wheels: Path, release: Path) -> None:
        own, pip = (next(wheels.glob(f"{name}-*.whl"), None) for name in (CAB, "pip"))
        if not (own and pip):
            raise ReleaseError("it lacks its own wheel or pip's")
        self._unpack(own, pip, release)
        if self.user == CAB:
            # The next update fetches only the wheels that are not here.
            (release / "wheels").mkdir()
            for wheel in wheels.glob("*.whl"):
                shutil.copyfile(wheel, release / "wheels" / wheel.name)
            shutil.copyfile(self._kit(release) / "packages.sh", release / "packages.sh")

    def _unpack(self, own: Path, pip: Path, release: Path) -> None:
        # pip runs from its wheel, so Debian's python3-venv is not needed.
        run("it does not install", [sys.executable, "-I", "-m", "venv", "--without-pip", release])
        options: Command = [
            "--quiet",
            "--no-index",
            "--no-cache-dir",
            "--disable-pip-version-check",
            "--find-links",
            own.parent,
        ]
        wanted = f"{own}{'' if self.user == CAB else '[trainer]'}"
        install: Command = [release / "bin/python", "-I", pip / "pip", "--isolated", "install", *options, wanted]
        run("it does not install", ["env", f"PIP_CONFIG_FILE={os.devnull}", *install, "--no-compile"], BUILD_S)
        # As with pip, a file that does not compile matters only once it is imported.
        with suppress(ReleaseError):
            unused = ["-x", UNUSED] if self.user == CAB else []
            run("", [sys.executable, "-I", "-m", "compileall", "-qq", "-j2", *unused, release / "lib"], BUILD_S)

    @staticmethod
    def _kit(release: Path) -> Path:
        return next(release.glob("lib/*/site-packages"), release) / "trainer/card/systemd"

    def _flush(self) -> None:
        if self.root == Path("/"):
            os.sync()


def hashes_in(wheels: Path) -> dict[str, str]:
    return {wheel.name: hashlib.sha256(wheel.read_bytes()).hexdigest() for wheel in wheels.glob("*.whl")}


def put(path: Path, file: SystemFile) -> None:
    """Writes a file or link whole or not at all, unless it is there already."""
    with suppress(OSError):
        if file.content == (str(path.readlink()) if path.is_symlink() else path.read_bytes()):
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.part")
    unfinished.unlink(missing_ok=True)
    if isinstance(file.content, str):
        unfinished.symlink_to(file.content)
    else:
        unfinished.write_bytes(file.content)
        unfinished.chmod(file.mode)
        _to_disk(unfinished)
    unfinished.replace(path)
    _to_disk(path.parent)


def run(failure: str, command: Command, limit_s: float = 900) -> str:
    """The command's output. If it fails, its last words follow `failure` in the error."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=limit_s, cwd="/")
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ReleaseError(f"{failure} ({getattr(error, 'strerror', 'it hangs')})") from error
    if done.returncode:
        print(done.stderr[-2000:], file=sys.stderr, end="")
        raise ReleaseError(f"{failure} ({(done.stderr.strip().splitlines() or [f'exit {done.returncode}'])[-1]})")
    return done.stdout


def _to_disk(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def main() -> None:
    """The installer's two steps. It holds the lock."""
    parser = argparse.ArgumentParser()
    for name in ("root", "user", "step", "subject"):
        parser.add_argument(name)
    given = parser.parse_args()
    # It names the wheel that this runs from, which the self-test must not import.
    os.environ.pop("PYTHONPATH", None)
    releases = Releases(Path(given.root), given.user)
    try:
        if given.step == "build":
            print(releases.build(Path(given.subject)))
            return
        before = releases.linked(CURRENT)
        releases.switch(given.subject, trusted=given.subject)
        if before != given.subject:
            # The one before stays, as its processes still run.
            releases.clear(before)
    except (ReleaseError, OSError) as error:
        sys.exit(f"The new version is not taken, as {error}.")


if __name__ == "__main__":
    main()
