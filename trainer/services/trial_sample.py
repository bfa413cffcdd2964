"""What a trial's forecast needs to know of the fleet, from a sample that is small enough for a page."""

from collections.abc import Collection

import numpy as np

from trainer.archive.catalogue import Catalogue
from trainer.archive.conditions import dated_trips, newest_keys
from trainer.savings.trial_length import Driving, driving_of
from trainer.savings.trips import as_arrays

SAMPLED_VEHICLES, SAMPLED_TRIPS = 40, 60


def sampled_driving(catalogue: Catalogue, vehicle_keys: Collection[int]) -> tuple[Driving, float]:
    """How these vehicles drive, and the share of them that measure their fuel. One with no trips is taken to."""
    sampled = sorted(vehicle_keys)[:: -(-len(vehicle_keys) // SAMPLED_VEHICLES)]
    with catalogue.transaction(write=False):
        rows = dated_trips(catalogue, [trip for key in sampled for trip in newest_keys(catalogue, SAMPLED_TRIPS, key)])
    trips, measured = as_arrays(rows)
    metered = {row.vehicle for row in rows if row.conditions.meter}
    unmetered = len(np.unique(trips.vehicle)) - len(metered)
    return driving_of(trips.only(measured)), 1 - unmetered / len(sampled)
