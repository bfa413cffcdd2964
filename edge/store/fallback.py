"""The copy of the database that a software update can go back to. Only the old version ever writes it.

It is kept up with the new version's file. A later format shows itself in this one through views such as `trips_v6`.
"""

import os
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.core.errors import DamagedStoreError, StoreError
from edge.core.files import rename
from edge.core.trip import Profile
from edge.store import erasure, private_trips, rescue, schema
from edge.store.damaged import DamagedFile, Row
from edge.store.sqlite import COLUMNS, plain_errors
from edge.store.store import FILE_NAME, PLACES, Custody, FillRecord, Store, samples_of

# If it is damaged, it is set aside under a name by which salvage and erasure find it.
COPY_NAME = f"before-update-{FILE_NAME}"
FORMAT = max(schema.MIGRATIONS)
# What can change in a closed trip.
_CHANGING = ("private", "driver", "clock", *Custody.__struct_fields__)
# The type of each note that this version could not do with in another shape.
NoteKinds = Mapping[str, object]


def make_copy(store: Store) -> None:
    copy = store.path.with_name(COPY_NAME)
    unfinished = copy.with_suffix(".part")
    with plain_errors(store.path):
        drop_copy(copy.parent)
        unfinished.touch(0o600)
        store.db.execute("VACUUM INTO ?", [str(unfinished)])
        with unfinished.open("ab") as file:
            os.fsync(file.fileno())
        rename(unfinished, copy)


def drop_copy(data: Path) -> None:
    for path in sorted(data.glob(f"{Path(COPY_NAME).stem}.*")):
        path.unlink()


def format_in(data: Path) -> int:
    """The database's version, or 0 if it has none that can be read."""
    if not (data / FILE_NAME).exists():
        return 0
    with plain_errors(data / FILE_NAME), DamagedFile(data / FILE_NAME) as file:
        return file.version()


def sensors_of_last_drive(store: Store, last_s: int) -> tuple[bool, bool]:
    """Whether OBD and GPS gave readings in most of the last moving seconds of the newest drive."""
    trips = "SELECT seq FROM trips WHERE origin = 'live' ORDER BY seq DESC LIMIT 20"
    for (seq,) in store.db.execute(trips).fetchall():
        moving = f"SELECT * FROM {samples_of(seq)} AND (obd_speed_kmh > 0 OR gps_speed_kmh > 5) ORDER BY place DESC"
        query = f"SELECT count(*), count(obd_speed_kmh), count(lat) FROM ({moving} LIMIT ?)"
        seconds, obd, gps = store.db.execute(query, [last_s]).fetchone()
        if seconds:
            return 2 * obd > seconds, 2 * gps > seconds
    return False, False


def catch_up(copy: Store, kinds: NoteKinds) -> bool:
    """Carries into the copy all that has happened since. True if the database holds nothing else."""
    path = copy.path.with_name(FILE_NAME)
    for aside in reversed(rescue.set_aside_files(path)):
        with copy.transaction(write=False):
            done = copy.note(f"salvaged {aside.name}")
        if not done:
            _carry_over(aside, copy, kinds)
            with copy.transaction():
                copy.save_note(f"salvaged {aside.name}", True)
    return not path.exists() or _carry_over(path, copy, kinds)


def restore(data: Path, kinds: NoteKinds) -> None:
    """Makes the copy the database. The other file is set aside, unless all of it was carried over."""
    path, copy_path = data / FILE_NAME, data / COPY_NAME
    if not copy_path.exists() and format_in(data) <= FORMAT:
        return
    try:
        _replace_database(path, copy_path, kinds)
    except DamagedStoreError:
        rescue.set_aside(copy_path)
        _replace_database(path, copy_path, kinds)
    rename(copy_path, path)


def _replace_database(path: Path, copy_path: Path, kinds: NoteKinds) -> None:
    with Store(copy_path) as copy:
        whole = catch_up(copy, kinds)
        if path.exists():
            with plain_errors(path), DamagedFile(path, FORMAT) as later:
                holds_erased = any(later.rows("scrubs_due"))
            aside = rescue.set_aside(path, undone=True)
            with copy.transaction():
                copy.save_note(f"salvaged {aside.name}", True)
                if whole or holds_erased:
                    rescue.discard(copy, aside)
    if Path(f"{copy_path}-wal").exists():
        raise StoreError(f"{copy_path} is in use.")


def _carry_over(path: Path, copy: Store, kinds: NoteKinds) -> bool:
    with plain_errors(path), DamagedFile(path, FORMAT) as later:
        with copy.transaction():
            _follow_erasures(later, copy)
        rows = rescue.trip_rows(later)
        _follow_trips(later, copy, rows)
        with copy.transaction():
            whole = _follow_fills(later, copy, rows) & _follow_memory(later, copy, kinds)
            same_columns = later.columns() == set(copy.db.execute(COLUMNS))
        return whole and same_columns and later.version() == FORMAT and not later.met_damage


def _follow_erasures(later: DamagedFile, copy: Store) -> None:
    known = {row[0] for row in copy.db.execute("SELECT id FROM erased")}
    if erased := {one for row in later.rows("erased") if isinstance(one := row.get("id"), str)} - known:
        erasure.erase(copy, erased, in_damaged_files=False)
        # Those that were still open when they were copied.
        for trip_id in erased & copy.sequence_numbers().keys():
            copy.delete_trip(trip_id)
        copy.note_erased(erased)
        copy.want_scrub()
    if _notes_in(later).get(erasure.VEHICLE_NOTE) not in (None, copy.note(erasure.VEHICLE_NOTE)):
        # What the new version still knows of other vehicles is carried over again.
        erasure.forget_vehicles(copy, {*copy.profiles(), *copy.calibrations(), copy.last_vin()})


def _notes_in(later: DamagedFile) -> Row:
    return {row["key"]: row.get("value") for row in later.rows("notes") if isinstance(row.get("key"), str)}


def _follow_trips(later: DamagedFile, copy: Store, rows: dict[int, Row]) -> None:
    with copy.transaction(write=False):
        query = f"SELECT id, summary IS NULL AS open, {', '.join(_CHANGING)} FROM trips"
        known = {row["id"]: row for row in copy.db.query(query)}
        had_aliases, newest = copy.aliases(), copy.position()[0]
    joined = [row for row in later.rows("aliases") if had_aliases.get(row.get("alias", "")) != row.get("trip")]
    for seq, stored in rows.items():
        # A mark that cannot be read may have been set.
        row = {"private": 1} | stored
        if own := known.get(row.get("id")):
            # No cell of a stored trip is ever emptied on purpose.
            row = own | {name: cell for name, cell in row.items() if cell is not None}
        aliases = [one["alias"] for one in joined if one.get("trip") == row.get("id") and "alias" in one]
        if own is None and not row.get("id") and seq <= newest:
            continue
        if own and not own["open"] and not aliases and all(row[name] == own[name] for name in _CHANGING):
            continue
        with copy.transaction():
            if own is None:
                place = seq if seq > copy.position()[0] else None
                added = rescue.copy_trip(later, copy, seq, row, aliases, place)
                if added and row["private"] and private_trips.NEXT_NOTE not in _notes_in(later):
                    private_trips.mark(copy, private_trips.NEXT, False)
            else:
                added = _update_trip(later, copy, seq, row, aliases)
            for alias in aliases if added else ():
                copy.delete_trip(alias)


def _update_trip(later: DamagedFile, copy: Store, seq: int, row: Row, aliases: list[str]) -> bool:
    """Takes a trip's marks and custody, and what an open or joined one has gained. True if its readings were taken."""
    theirs, custody = rescue.trip_of(row)
    if (own := copy.trip(theirs.id)) is None:
        return False
    if theirs.private:
        private_trips.mark(copy, own.id)
    trip = replace(own, private=own.private or theirs.private, driver=theirs.driver or own.driver)
    if theirs.clock != own.clock and theirs.start:
        trip = replace(trip, clock=theirs.clock, start=theirs.start)
    seconds = copy.count_readings(own.id)
    has_more = any(later.rows("samples", seq * PLACES + seconds, seq * PLACES + seconds))
    grown = bool(aliases) or (own.summary is None and (has_more or theirs.summary is not None))
    if grown := grown and bool(len(readings := rescue.readings_in(later, seq, theirs.summary))):
        first = 0 if aliases else seconds
        copy.add_readings(own.id, first, readings[first:])
        copy.add_aliases(own.id, aliases)
        trip = replace(theirs, private=trip.private, driver=trip.driver)
        if theirs.summary:
            copy.trim_readings(own.id, len(readings))
            rescue.copy_derived(later, copy, seq, own.id, len(readings))
    copy.save_trip(trip)
    copy.save_custody(own.id, replace(custody, offered=custody.offered or copy.custody(own.id).offered))
    return grown


def _follow_fills(later: DamagedFile, copy: Store, trips: dict[int, Row]) -> bool:
    known, places, whole = {fill.id: fill for fill in copy.fills()}, copy.sequence_numbers(), True
    for row in later.rows("fills"):
        try:
            fill = msgspec.convert({"id": None} | row, FillRecord, strict=False)
        except ValueError:
            whole = False
            continue
        if fill.id in known:
            query = "UPDATE fills SET recorded_for = ?1 WHERE id = ?2 AND recorded_for IS NULL AND ?1 NOTNULL"
            copy.db.execute(query, [fill.recorded_for, fill.id])
        elif not copy.is_erased([fill.id]):
            before = trips.get(fill.after_seq or 0, {}).get("id", "")
            copy.add_fill(replace(fill, after_seq=fill.after_seq and places.get(before)))
    return whole


def _follow_memory(later: DamagedFile, copy: Store, kinds: NoteKinds) -> bool:
    whole, profiles = True, copy.profiles()
    for row in later.rows("vehicles"):
        try:
            if (profile := msgspec.json.decode(row["profile"], type=Profile)) != profiles.get(row["id"]):
                copy.save_profile(row["id"], profile)
        except (ValueError, TypeError, KeyError):
            whole = False
    for key, value in _notes_in(later).items():
        try:
            if not key.startswith("salvaged ") and value != copy.note(key):
                copy.save_note(key, msgspec.json.decode(value, type=kinds.get(key, object)))
        except (ValueError, TypeError):
            whole = False
    return whole
