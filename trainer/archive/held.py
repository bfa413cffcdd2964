"""Trips that a unit recorded in another vehicle than its own. They wait, as uploaded, for the operator's word."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from edge.protocol.messages import decode, encode
from edge.protocol.packing import Upload
from trainer.archive.catalogue import Catalogue, VehicleRow


class HeldTrip(NamedTuple):
    vehicle: int
    """The key of the vehicle whose unit sent it."""
    trip: str
    vin: str | None
    recorded_for: str | None
    driver: str | None

    @property
    def source(self) -> str:
        """The name or VIN of the vehicle that drove it."""
        return self.recorded_for or self.vin or ""


def hold(catalogue: Catalogue, trip: HeldTrip, upload: bytes) -> None:
    query = f"INSERT OR REPLACE INTO held ({', '.join(HeldTrip._fields)}, data) VALUES (?, ?, ?, ?, ?, ?)"
    catalogue.db.execute(query, [*trip, upload])


def held_trips(catalogue: Catalogue, vehicle: VehicleRow | None = None) -> list[HeldTrip]:
    """The trips that one vehicle or any holds, in the order of their arrival."""
    query = f"SELECT {', '.join(HeldTrip._fields)} FROM held WHERE vehicle = coalesce(?, vehicle) ORDER BY rowid"
    return [HeldTrip(*row) for row in catalogue.db.execute(query, [vehicle and vehicle.key])]


def held_counts(catalogue: Catalogue) -> dict[int, dict[str, int]]:
    """For each vehicle's key, how many trips came from each other vehicle, by its earlier name or its VIN."""
    found: dict[int, dict[str, int]] = {}
    for (key, source), count in Counter((trip.vehicle, trip.source) for trip in held_trips(catalogue)).items():
        found.setdefault(key, {})[source] = count
    return found


def release(catalogue: Catalogue, trip: HeldTrip) -> bytes:
    """Takes the trip out, and gives its upload."""
    where = "FROM held WHERE vehicle = ? AND trip = ?"
    upload = bytes(catalogue.db.execute(f"SELECT data {where}", trip[:2]).fetchone()[0])
    catalogue.db.execute(f"DELETE {where}", trip[:2])
    return upload


def rename_driver(catalogue: Catalogue, trip_id: str, driver: str) -> None:
    for key, data in catalogue.db.execute("SELECT vehicle, data FROM held WHERE trip = ?", [trip_id]).fetchall():
        renamed = encode(replace(decode(data, Upload), driver=driver))
        query = "UPDATE held SET driver = ?, data = ? WHERE vehicle = ? AND trip = ?"
        catalogue.db.execute(query, [driver, renamed, key, trip_id])
