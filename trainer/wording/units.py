"""What was done with units, as text."""

from edge.core.measures import counted
from trainer.hub.stick import Exchanged
from trainer.services.units import Reassigned, Revoked


def lines_of_revoked(result: Revoked) -> list[str]:
    return [f"Revoked {counted(result.units, 'unit')} of {result.vehicle_id}."]


def lines_of_usb(result: Exchanged) -> list[str]:
    taken, served = counted(result.trips, "new trip"), counted(result.releases, "unit")
    return [f"Took {taken}. The stick carries releases for {served}."]


def lines_of_reassigned(result: Reassigned) -> list[str]:
    return [f"Gave {counted(result.trips, 'trip')} to {result.target_id}."]
