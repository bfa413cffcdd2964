"""Going through what a unit says that it stores: what it must erase, and which drivers it has renamed."""

import time

from edge.core.names import name_hash, owner_of
from edge.protocol.messages import Hello, Holding
from edge.sensors.clock import boot_id, unbroken_run
from trainer.archive import erasures, held
from trainer.archive.catalogue import Catalogue, VehicleRow
from trainer.archive.erasures import Sighting
from trainer.archive.receipts import add_receipt, receipts_of, received_as, was_received
from trainer.archive.trips import set_driver
from trainer.archive.units import Unit
from trainer.hub.erasure import erase_trips, trips_of_driver


def note_holdings(catalogue: Catalogue, unit: Unit, hello: Hello, by_stick: bool) -> None:
    """Notes which erasures came before and after each trip that the unit names. Call it before taking those trips."""
    vehicle, known = catalogue.vehicle_by_key(unit.vehicle), erasures.all_erasures(catalogue)
    next_number, received = erasures.newest_number(catalogue) + 1, receipts_of(catalogue, vehicle)
    # The erasures whose age is certain, because this computer has run without a break since.
    run = unbroken_run()
    timed = {e.number: e.monotonic_s or 0.0 for e in known if e.clock == run}
    # A hello takes time to arrive, so this makes each trip seem younger than it is, and never older.
    ahead_s = 0.0 if hello.boot == boot_id() else time.monotonic() - hello.monotonic_s

    def sighting(trip_id: str) -> Sighting:
        # Another boot says nothing, as the data folder may have been on another computer then.
        if trip_id not in hello.stored_s:
            return Sighting(unit.erasures_heard, next_number)
        latest_s = hello.stored_s[trip_id] + ahead_s
        earlier = [number for number, at_s in timed.items() if at_s < latest_s and not (by_stick and ahead_s)]
        later = [number for number, at_s in timed.items() if at_s > latest_s]
        return Sighting(max([unit.erasures_heard, *earlier]), min([next_number, *later]))

    for holding in hello.holdings or [Holding(hello.trips)]:
        new = {trip_id: sighting(trip_id) for trip_id in holding.ids if trip_id not in received}
        erasures.note_sightings(catalogue, holding.recorded_for or vehicle.id, new)
        # A trip that arrived under the unit's earlier vehicle need not come again.
        for trip_id in new if holding.recorded_for else ():
            if was_received(catalogue, trip_id):
                add_receipt(catalogue, vehicle, trip_id, holding.driver)


def to_erase(catalogue: Catalogue, vehicle: VehicleRow, hello: Hello | None, by_stick: bool) -> set[str]:
    """The ids that the unit must erase. A stick gets all of the vehicle's, as the unit may have more by then."""
    named = [*hello.holdings, *(Holding([one[0]], "", one[1]) for one in hello.earlier)] if hello else []
    known, receipts = erasures.all_erasures(catalogue), receipts_of(catalogue, vehicle)
    for holding in hello.holdings if hello else ():
        renamed = _follow_renames(catalogue, vehicle, holding, receipts)
        owner = owner_of(holding.vehicle_id, holding.recorded_for, vehicle.id)
        covering = [erasure for erasure in known if erasure.covers(owner, holding.driver)]
        # The trainer knows better which vehicle drove a trip that it has, so only the driver's erasure counts there.
        of_driver = [e for e in covering if holding.driver and e.mark == name_hash("driver", holding.driver)]
        gone = {
            trip_id
            for trip_id in (holding.ids if covering else ())
            if erasures.verdict_on(
                catalogue, trip_id, holding.recorded_for or vehicle.id, of_driver if trip_id in receipts else covering
            )
            == "erased"
        }
        erasures.note_erased(catalogue, gone, vehicle.id)
        erasures.note_erased(catalogue, gone, owner.name)
        if holding.driver and gone & renamed:
            erase_trips(catalogue, trips_of_driver(catalogue, holding.driver).only(gone), for_all_vehicles=True)
    erased = erasures.erased_ids(catalogue, vehicle.id)
    if hello and not by_stick:
        erased &= {*hello.trips, *(trip_id for holding in named for trip_id in holding.ids)}
    for name in {holding.recorded_for for holding in named} - {None}:
        theirs = {trip_id for holding in named if holding.recorded_for == name for trip_id in holding.ids}
        erased |= theirs & erasures.erased_ids(catalogue, name or "")
    return erased


def _follow_renames(
    catalogue: Catalogue, vehicle: VehicleRow, holding: Holding, receipts: dict[str, str | None]
) -> set[str]:
    """Takes up a name that the unit gave a trip after sending it, unless the operator has named another since."""
    if not holding.driver:
        return set()
    mark = name_hash("driver", holding.driver)
    renamed = {trip_id for trip_id in holding.ids if receipts.get(trip_id, mark) != mark}
    for trip_id in renamed:
        add_receipt(catalogue, vehicle, trip_id, holding.driver)
        for keeper, trip in received_as(catalogue, vehicle, trip_id):
            if receipts[trip_id] == (name_hash("driver", trip.driver) if trip.driver else ""):
                set_driver(catalogue, keeper, [trip.id], holding.driver)
        held.rename_driver(catalogue, trip_id, holding.driver)
    return renamed
