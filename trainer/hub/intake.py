"""Uploaded trips into the archive, each exactly once. A receipt is committed with its trip, never before."""

import re
import time
from typing import Literal

from edge.enrolment import VIN_PATTERN
from edge.errors import SoftpedalError
from edge.logs.log import Drive
from edge.readings import Columns
from edge.sync.packing import MAX_SECONDS, Upload, unpack
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.filing import add_recording
from trainer.hub.erasure import was_erased

Fate = Literal["stored", "held", "erased", "known"]
# No unit recorded anything before this, so an earlier date is a clock that was never set.
EARLIEST_S = 1_577_836_800


def receive(catalogue: Catalogue, vehicle_key: int, data: bytes) -> Fate:
    upload, readings = unpack(data)
    with catalogue.transaction():
        vehicle = catalogue.vehicle_by_key(vehicle_key)
        if catalogue.db.execute(
            "SELECT 1 FROM receipts WHERE vehicle = ? AND trip = ?", [vehicle.key, upload.id]
        ).fetchone():
            return "known"
        vin = _vin(upload)
        fate: Fate = "stored"
        if was_erased(catalogue, upload.recorded_for or vehicle.id, upload):
            fate = "erased"
        elif upload.recorded_for or (vin and vehicle.vin and vin != vehicle.vin):
            fate = "held"
            row = [vehicle.key, upload.id, vin, upload.recorded_for, upload.driver, data]
            catalogue.db.execute("INSERT INTO held VALUES (?, ?, ?, ?, ?, ?)", row)
        else:
            if vin and not vehicle.vin:
                catalogue.save_vehicle(vehicle._replace(vin=vin))
            _store(catalogue, vehicle, upload, readings)
        catalogue.db.execute("INSERT INTO receipts VALUES (?, ?, ?)", [vehicle.key, upload.id, fate == "erased"])
    return fate


def held_trips(catalogue: Catalogue) -> dict[int, dict[str, int]]:
    """For each vehicle's key, how many trips came from each other vehicle, by its earlier name or its VIN."""
    found: dict[int, dict[str, int]] = {}
    for key, source, count in catalogue.db.execute(
        "SELECT vehicle, coalesce(recorded_for, vin), count(*) FROM held GROUP BY 1, 2"
    ):
        found.setdefault(key, {})[source] = count
    return found


def reassign(catalogue: Catalogue, vehicle_id: str, target_id: str, source: str | None) -> int:
    """Moves held trips to a vehicle, which takes their VIN. That may be the vehicle that holds them."""
    with catalogue.transaction():
        vehicle = catalogue.vehicle(vehicle_id)
        sources = held_trips(catalogue).get(vehicle.key, {})
        chosen = [name for name in sources if source is None or name.casefold() == source.strip().casefold()]
        if len(chosen) != 1:
            choices = f" Choose with --from: {', '.join(sources)}." * bool(sources)
            raise SoftpedalError(f"{vehicle.id} holds trips of {len(chosen) or 'no'} such vehicles.{choices}")
        target, where = catalogue.ensure_vehicle(target_id), "vehicle = ? AND coalesce(recorded_for, vin) = ?"
        rows = catalogue.db.execute(
            f"SELECT data FROM held WHERE {where} ORDER BY rowid", [vehicle.key, *chosen]
        ).fetchall()
        for (data,) in rows:
            upload, readings = unpack(data)
            _store(catalogue, target, upload, readings)
            catalogue.db.execute("INSERT OR IGNORE INTO receipts VALUES (?, ?, 0)", [target.key, upload.id])
            if target.key == vehicle.key or not target.vin:
                target = target._replace(vin=_vin(upload) or target.vin)
        catalogue.save_vehicle(target)
        catalogue.db.execute(f"DELETE FROM held WHERE {where}", [vehicle.key, *chosen])
    return len(rows)


def _vin(upload: Upload) -> str | None:
    """A replayed log may carry a name in its place."""
    return upload.vin if re.fullmatch(VIN_PATTERN, upload.vin) else None


def _store(catalogue: Catalogue, vehicle: VehicleRow, upload: Upload, readings: Columns) -> None:
    start, now, dated = upload.start, int(time.time()), upload.clock not in ("system", "file")
    if start > now + 86_400 or (upload.clock == "system" and start < EARLIEST_S):
        # All that is known is that it ended before now, and when no other trip was under way.
        start, dated = now - upload.seconds, False
        query = "SELECT start, start + duration_s FROM trips WHERE vehicle = ? AND start < ? ORDER BY start DESC"
        for began, ended in catalogue.db.execute(query, [vehicle.key, now]):
            if began < start - MAX_SECONDS:
                break
            if began < start + upload.seconds and ended > start:
                start = began - upload.seconds
    # Two trips can have the same readings, so the id stands in for the file that tells logs apart.
    drive = Drive(
        start, readings, upload.specs, upload.vin, dated, upload.id, upload.calibration, upload.id, upload.driver
    )
    add_recording(catalogue, vehicle, drive)
