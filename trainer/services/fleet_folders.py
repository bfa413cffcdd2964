"""Whose logs are whose, in a folder that has a folder for each vehicle. What is in doubt is left out, and said so."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from edge.core.errors import Choose, LogError, SoftpedalError
from edge.core.measures import counted
from edge.core.names import id_key
from edge.core.settings import LogSettings
from edge.logs.folders import entries_of, find_files
from edge.logs.read import read_drives
from trainer.archive.catalogue import Catalogue, checked_id
from trainer.archive.plates import Plates
from trainer.services.folder_names import is_general, is_period, may_be_year, may_count_periods, numbers_the_period

MAX_VEHICLES = 20_000
_ONE_VEHICLE = Choose("vehicle", ("ID",), "import the logs of one vehicle")
_BY_NAME = Choose("by_name", purpose="take each name as a vehicle's all the same")
# Spark and PyArrow name the folders of a partitioned table so.
_PARTITION = re.compile(r"(?:vehicle|veh)(?:_?id)?=(.+)", re.I)


class FleetLogs(NamedTuple):
    paths: dict[str, list[Path]]
    """The folders and files of each vehicle, by its ID."""
    notes: list[SoftpedalError]
    failures: list[SoftpedalError]


def sort_by_vehicle(catalogue: Catalogue, paths: Sequence[Path], settings: LogSettings, by_name: bool) -> FleetLogs:
    """`paths` is a fleet's folder, or several of the things in one. With `by_name`, no name is doubted."""
    if missing := next((path for path in paths if not path.exists()), None):
        raise LogError(f"{missing}: there is no such file or folder.")
    top = paths[0] if len(paths) == 1 and paths[0].is_dir() else None
    entries = entries_of(top) if top else list(dict.fromkeys(paths))
    if not entries:
        raise LogError(f"{top}: the folder holds no files.")
    with catalogue.transaction(write=False):
        known = _KnownVehicles(catalogue)
    fleet = FleetLogs({}, [], [])
    if not by_name:
        if (
            top
            and known.find(_name_of(top))
            and not any(known.find(_name_of(path)) for path in entries if path.is_dir())
        ):
            raise _in_doubt(f"{top} is named for one vehicle")
        entries = _without_doubtful(entries, known, settings, fleet, several=top is None)
    by_key = defaultdict(list)
    for path in entries:
        by_key[id_key(_name_of(path))].append(path)
    if len(by_key) > MAX_VEHICLES:
        raise LogError(f"There are logs of more than {MAX_VEHICLES:,} vehicles. Import them in parts.")
    # Exact names first, so that a folder 7 has vehicle 7 before a folder 007 can ask for it.
    for own in sorted(by_key.values(), key=lambda own: not known.find(_name_of(own[0]))):
        try:
            fleet.paths[_vehicle_for(own[0], known, fleet)] = own
        except SoftpedalError as error:
            fleet.failures.append(error.about(own[0]))
    return fleet


class _KnownVehicles:
    def __init__(self, catalogue: Catalogue) -> None:
        self._ids = catalogue.vehicle_ids()
        self._by_key = {id_key(name): name for name in self._ids.values()}
        self._plates = Plates({key: _without_zeros(name) for key, name in self._ids.items()})
        self.from_records = set(catalogue.vehicle_ids(only_from_records=True).values())

    def find(self, name: str) -> str | None:
        return self._by_key.get(id_key(name))

    def alike(self, name: str) -> list[str]:
        """The vehicle of this name, or else those whose IDs differ from it only in spacing or leading zeros."""
        found = self.find(name)
        return [found] if found else [self._ids[key] for key in self._plates.matching(_without_zeros(name))]


def _without_zeros(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", name)


def _name_of(path: Path) -> str:
    name = (path.resolve().name if path.name in ("", "..") else path.name) if path.is_dir() else path.stem
    return unquote(found[1]) if (found := _PARTITION.fullmatch(name)) else name.strip()


def _vehicle_for(path: Path, known: _KnownVehicles, fleet: FleetLogs) -> str:
    name = checked_id(_name_of(path))
    alike = known.alike(name)
    if known.find(name) or not alike:
        return known.find(name) or name
    # Spreadsheets drop zeros, and nobody chose the spelling of a plate that came from one.
    if len(alike) == 1 and alike[0] in known.from_records and alike[0] not in fleet.paths:
        fleet.notes.append(SoftpedalError(f"{path} is taken as vehicle {alike[0]} of the fleet's records."))
        return alike[0]
    remedy = Choose("vehicle", ("ID",), "import it by itself")
    raise LogError(f"it is left out, as it may or may not be vehicle {alike[0]}.", remedy)


def _without_doubtful(
    entries: list[Path], known: _KnownVehicles, settings: LogSettings, fleet: FleetLogs, several: bool
) -> list[Path]:
    """Those that are surely a vehicle's. It raises where the whole looks like the logs of one vehicle."""
    folders, files = [path for path in entries if path.is_dir()], [path for path in entries if not path.is_dir()]
    unknown = [path for path in folders if not known.alike(_name_of(path))]
    numbered = [path for path in folders if may_count_periods(path.name)]
    only_years = unknown == folders and all(may_be_year(path.name) for path in folders)
    if numbered and 2 * len(numbered) >= len(folders) and (only_years or _count_periods(numbered, settings)):
        raise _in_doubt(f"Folders such as {numbered[0]} seem to be numbered by date")
    doubtful = [path for path in unknown if _names_no_vehicle(path) or _may_be_a_fleet(path, known, several)]
    if doubtful and 2 * len(doubtful) >= len(folders):
        advice = "" if is_period(doubtful[0].name) else ". If it is a fleet's, import it by itself"
        raise _in_doubt(f"{doubtful[0]} does not look like one vehicle's folder{advice}")
    fleet.failures.extend(_in_doubt(f"{path} is left out, as it does not look like one vehicle's") for path in doubtful)
    folders = [path for path in folders if path not in doubtful]

    beside = {id_key(_name_of(path)) for path in folders}
    named = {path for path in files if id_key(_name_of(path)) in beside or known.alike(_name_of(path))}
    if not folders and (2 * len(named) < len(files) or _are_counted(files)):
        raise _in_doubt(f"{_some(files)} in no vehicle's folder")
    if loose := [path for path in files if path not in named]:
        problem = f"{_some(loose)} in no vehicle's folder"
        logs = len(list(islice((path for path in loose if _starts(path, settings)), len(folders) + len(named) + 1)))
        if logs > len(folders) + len(named):
            raise _in_doubt(problem)
        if logs:
            fleet.failures.append(_in_doubt(f"{problem}, and left out"))
        else:
            fleet.notes.append(SoftpedalError(f"{problem}, and left out."))
    return sorted([*folders, *named])


def _names_no_vehicle(folder: Path) -> bool:
    name = _name_of(folder)
    return is_period(name) or is_general(name) or "=" in name


def _may_be_a_fleet(folder: Path, known: _KnownVehicles, named_by_user: bool) -> bool:
    """Whether it holds known vehicles' folders or, if it may have been meant as a fleet's, any that could be."""
    with suppress(OSError):
        inside = [path for path in entries_of(folder) if path.is_dir() and not may_count_periods(path.name)]
        if named_by_user:
            return not all(map(_names_no_vehicle, inside))
        return 2 * sum(bool(known.find(_name_of(path))) for path in inside) > len(inside)
    return False


def _count_periods(folders: list[Path], settings: LogSettings) -> bool:
    """Whether folders such as 03 and 04 are months, weeks or days. Only their logs tell those from fleet numbers."""
    confirmed = False
    for folder in folders:
        files = find_files([folder])[0]
        starts = [start for file in files[len(files) // 2 :][:2] for start in _starts(file, settings)]
        if starts and not numbers_the_period(folder.name, starts):
            return False
        confirmed = confirmed or bool(starts)
    return confirmed


def _are_counted(files: list[Path]) -> bool:
    """Whether they are 1, 2, 3 and so on, which trips are as often as vehicles."""
    numbers = sorted(int(path.stem) for path in files if path.stem.isdecimal())
    return bool(numbers) and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(files) - 1


def _starts(file: Path, settings: LogSettings) -> list[int]:
    with suppress(LogError):
        return [drive.start for drive in read_drives(file, settings)]
    return []


def _some(files: list[Path]) -> str:
    return f"{files[0]} and {counted(len(files) - 1, 'more file')} are" if files[1:] else f"{files[0]} is"


def _in_doubt(problem: str) -> LogError:
    return LogError(f"{problem}.", _ONE_VEHICLE, _BY_NAME)
